"""The four modes, the model's identity, and what an upstream or a disk can do to a recording run."""

import http.client
import random
import resource
import sqlite3
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta

import pytest
from helpers.claims import claim
from helpers.clock import NOW, stopped_at
from helpers.driven_gateway import chat, query
from helpers.real_ollama import MODEL as REAL_MODEL
from helpers.upstream import MODEL, Reply, Upstream

LINE = b'{"message": {"content": "a"}, "done": false}\n'
LINES = "application/x-ndjson"
EVENTS = "text/event-stream"


def test_modes(gateways):
    assert gateways("live").ask("a") == ["reply 1"]
    assert not gateways.cassette.exists()
    assert gateways("fill").ask("a") == ["reply 2"]
    assert gateways("fill").ask("a", "b") == ["reply 2", "reply 3"]
    assert gateways("live").ask("a") == ["reply 4"]
    assert gateways("record").ask("b") == ["reply 5"]
    assert gateways("replay").ask("a", "b", "c") == ["reply 2", "reply 5", 502]


def test_record_then_replay_is_the_identity(gateways, upstream):
    generator = random.Random(7)
    pairs = [(generator.randbytes(size), generator.randbytes(size * 3)) for size in range(40)]
    pairs += [(b"a\0b", b"\0"), (b"a\0c", b"\xff\xfe"), (b'{"a":"\xff"}', b"1"), (b'{"a":"\xfe"}', b"2")]
    upstream.queue(*[Reply(reply, content_type="application/octet-stream") for _, reply in pairs])
    recorder, url = gateways("record").route(), upstream.url + "/any"
    live = [recorder.send(url, request) for request, _ in pairs]
    player = gateways().route()
    replayed = [player.send(url, request) for request, _ in pairs]
    assert [(call.body, reply.body) for call, reply in zip(upstream.calls, live, strict=True)] == pairs
    assert [vars(reply) for reply in replayed] == [vars(reply) | {"replayed": True} for reply in live]
    assert len({call.port for call in upstream.calls}) == 1


@pytest.mark.parametrize("seed", range(3))
def test_served_calls_replay_as_recorded_in_any_order_of_cases(gateways, upstream, seed):
    chance = random.Random(seed)
    upstream.text = lambda request: f"{request.number} " + "".join(chance.choices('a é🚢"\\\n\r\0', k=20))

    def call():
        body = chat(chance.choice(["a", "b", "é\n"]), stream=chance.random() < 0.5)
        return body, chance.choice(["/api/chat", "/v1/chat/completions"])

    def run(gateway, order):
        seen = {}
        for number in order:
            route = gateway.route(repeat=number % 2)
            seen[number] = [route.post(*each).body for each in cases[number]], route.close()
        assert not any(log.problem for _, log in seen.values())
        return {number: (bodies, log.calls, log.model) for number, (bodies, log) in seen.items()}

    cases = [[call() for _ in range(chance.randint(1, 6))] for _ in range(8)]
    recorded = run(gateways("record"), range(8))
    upstream.stop()
    assert run(gateways("replay"), chance.sample(range(8), 8)) == recorded


def test_large_reply_with_broken_text_is_served_byte_for_byte(gateways, upstream):
    body = b'{"response": "\xff\0' + b"word " * 2_000_000 + b'"}'
    upstream.queue(Reply(body))
    assert all(gateways(mode).route().post(chat()).body == body for mode in ["record", "replay"])


@pytest.mark.once
def test_reply_past_the_limit_is_refused(gateways, upstream):
    upstream.queue(Reply(chunks=[bytes(1 << 20)] * 129))
    assert "larger than the limit of 128 MiB" in gateways("live").route().send(upstream.url).problem


def test_cases_that_send_one_request_at_once_see_what_replay_will_give(gateways, upstream):
    go_on = threading.Event()
    upstream.queue(Reply(chunks=[go_on, b'{"response": "the only one"}']))
    gateway = gateways("record")
    connections = [gateway.route().begin(chat()) for _ in range(3)]
    upstream.wait_for_calls(1)
    go_on.set()
    assert {each.getresponse().read() for each in connections} == {gateways().route().post(chat()).body}
    assert len(upstream.calls) == 1


def test_waiting_case_takes_over_from_one_that_ends(gateways, upstream):
    never = threading.Event()
    upstream.queue(Reply(chunks=[never]))
    gateway = gateways("record")
    first, second = gateway.route(), gateway.route()
    with closing(first.begin(chat())):
        upstream.wait_for_calls(1)
        waiting = second.begin(chat())
        assert "the case ended while the model was still answering /api/chat" in first.close().problem
    assert b"reply 2" in waiting.getresponse().read()
    never.set()


def test_miss_says_when_only_the_count_or_the_headers_differ(gateways, upstream):
    recorder = gateways("record").route()
    recorder.send(upstream.url)
    gateway = gateways()
    route = gateway.route()
    assert route.send(upstream.url).replayed
    assert "the same request was recorded, but not its occurrence number 2" in route.send(upstream.url).problem
    assert "not its repeat number 3" in gateway.route(repeat=2).send(upstream.url).problem
    assert "the same body, but had other headers" in route.send(upstream.url, variant="X-Tenant: b").problem
    assert "differs from the nearest one in the URL" in route.send(upstream.url + "/other").problem


def test_served_recording_replays_whatever_the_upstream_is(gateways):
    gateways("record").ask("a")
    assert gateways("fill").ask("a", upstream=None) == ["reply 1"]
    route = gateways("fill").route(upstream=None)
    assert route.ask("b") == 502
    assert "name one with --upstream" in route.close().problem


def test_cache_forgets_and_deletes_what_has_expired(gateways, upstream):
    route = gateways("fill", env=stopped_at(NOW)).route()
    route.send(upstream.url, "asked again")
    route.send(upstream.url, "never asked again")
    later = stopped_at(NOW + timedelta(seconds=2))
    assert gateways("fill", env=later).route(max_age_s=1000).send(upstream.url, "asked again").replayed
    assert not gateways("fill", env=later).route(max_age_s=1).send(upstream.url, "asked again").replayed
    assert query(gateways.cassette, "SELECT request FROM recordings") == [(b"asked again",)]


# The model's identity


def test_identity_is_confirmed_after_each_reply_and_replayed(gateways, upstream):
    upstream.models = ["other:1b", "short:latest"]
    expected = {"name": "short", "digest": "a" * 64, "server": "0.24.0"}
    for mode, evidence in [("record", "live"), ("replay", "replayed")]:
        gateway = gateways(mode)
        for prompt in "ab":
            route = gateway.route()
            route.post(chat(prompt, model="short"), "/v1/chat/completions")
            log = route.close()
            assert len(log.model.pop("recorded")) == len("YYYY-MM-DD")
            assert (log.model, log.evidence) == (expected, evidence)
    asked = [request.path.rpartition("/")[2] for request in upstream.requests]
    assert asked == ["tags", "version", "completions", "tags", "completions", "tags"]


@pytest.mark.parametrize("mode", ["record", "fill", "live"])
def test_reply_of_a_model_that_was_swapped_during_the_run_is_not_used(gateways, upstream, mode):
    gateway = gateways(mode)
    assert gateway.ask("before") == ["reply 1"]
    upstream.digest = "b" * 64
    for prompt in ["answered by the new weights", "not even sent"]:
        route = gateway.route()
        assert route.ask(prompt) == 502
        assert f"its {MODEL} during the run, from digest {'a' * 12} to {'b' * 12}" in route.close().problem
    assert len(upstream.calls) == 2
    if mode != "live":
        assert query(gateways.cassette, "SELECT digest FROM recordings") == [("a" * 64,)]


def test_other_servers_have_no_digest(gateways, upstream):
    upstream.digest = None
    route = gateways("record").route()
    assert route.ask() == "reply 1"
    assert route.close().model["digest"] is None


def test_fill_does_not_mix_two_builds_but_resumes_recording_afresh(gateways, upstream):
    gateways("record").ask("a", "b")
    upstream.digest = "b" * 64
    route = gateways("fill").route()
    assert [route.ask("a"), route.ask("c")] == ["reply 1", 502]
    assert f"{MODEL} (digest bbbbbbbbbbbb) is not the one recorded" in route.close().problem

    assert gateways("record").ask("a") == ["reply 3"]
    route = gateways().route()
    assert [route.ask("a"), route.ask("b")] == ["reply 3", "reply 2"]
    assert "two builds of" in route.close().problem
    assert gateways("fill").ask("a", "b") == ["reply 3", "reply 4"]


# Faults of the upstream


def test_busy_upstream_is_tried_again_when_it_says(gateways, upstream):
    upstream.queue(Reply(status=503, headers={"Retry-After": "1"}), Reply("{", cut=True))
    started = time.monotonic()
    assert gateways("record").ask("a") == ["reply 3"]
    assert time.monotonic() - started >= 1.5


def test_reset_connection_is_tried_again(gateways, upstream):
    upstream.queue(Reply(reset=True), Reply(reset=True))
    assert gateways("record").ask("a") == ["reply 3"]


def test_refused_connection_is_tried_again_but_a_dead_server_is_waited_for_once(gateways, upstream):
    upstream.stop()
    gateway = gateways("live")
    assert gateway.ask("a") == [502]
    started = time.monotonic()
    assert gateway.ask(*"bcdefghijk") == [502] * 10
    assert time.monotonic() - started < 10 * 1.75, "each case sat out the pauses"

    with Upstream() as late:
        pass
    with closing(gateway.route(upstream=late.url).begin(chat())) as early:
        # One loop serves both, so once this later request has been refused, so has the first attempt of the early one.
        assert gateway.ask("l") == [502]
        with Upstream(late.server_port):
            assert b"reply 1" in early.getresponse().read()
    with Upstream(upstream.server_port):
        assert gateway.ask("m") == ["reply 1"]


def test_retries_are_bounded_and_the_provider_gets_the_last_failure(gateways, upstream):
    upstream.queue(
        *[Reply(f"down {i}", status=500) for i in range(4)], Reply(status=429, headers={"Retry-After": "999"})
    )
    route = gateways("record").route()
    reply = route.send(upstream.url)
    assert (reply.problem, reply.status, reply.body) == (None, 500, b"down 3")
    assert (route.send(upstream.url).status, len(upstream.calls)) == (429, 5)
    assert not gateways.cassette.exists()


def test_dead_slow_or_invalid_upstream_is_a_problem(gateways, upstream, project):
    never = threading.Event()
    upstream.queue(Reply(chunks=[never]))
    route = gateways("record").route()
    assert "did not answer in time" in route.send(upstream.url, timeout_ms=50).problem
    never.set()
    assert "not a valid HTTP or HTTPS address" in route.send(project.write("a.txt", "text").as_uri()).problem
    assert "a header holds a line break" in route.send(upstream.url, headers=["A: b\r\nC: d"]).problem
    assert route.send(upstream.url, unsendable="no key").problem == "no key"
    upstream.stop()
    route = gateways("record").route(upstream=upstream.url.replace("//", "//me:pw@"))
    assert route.ask() == 502
    assert f"the upstream {upstream.url}/api/chat could not be reached" in route.close().problem


def test_cut_stream_is_passed_on_as_cut_and_not_stored(gateways, upstream):
    upstream.queue(Reply(content_type=LINES, chunks=[LINE], cut=True))
    route = gateways("record").route()
    with pytest.raises(http.client.IncompleteRead) as cut:
        route.post(chat(stream=True))
    assert cut.value.partial == LINE
    assert "cut its reply short" in route.close().problem
    assert (len(upstream.calls), gateways.cassette.exists()) == (1, False)


@pytest.mark.parametrize(
    ("content_type", "chunks", "stored"),
    [
        (LINES, [LINE, b'{"error": "the runner crashed"}\n'], False),
        (EVENTS, [b'data: {"object": "chat.completion.chunk", "model": "", "choices": []}\n\n'], False),
        (LINES, [LINE, b'{"message": {"con'], False),
        (LINES, [], False),
        (LINES, [LINE, LINE], True),  # a model that loops is stopped like this
        (EVENTS, [b'data: {"object": "", "model": "", "choices": []}\n\n', b"data: [DONE]\n\n"], True),
    ],
)
def test_stream_is_stored_unless_it_reports_a_crash(gateways, upstream, content_type, chunks, stored):
    upstream.queue(Reply(content_type=content_type, chunks=chunks))
    route = gateways("record").route()
    assert route.post(chat(stream=True)).body == b"".join(chunks)
    assert (route.close().problem is None, gateways.cassette.exists()) == (stored, stored)


# Faults of the client


def test_client_that_leaves_in_mid_stream_still_gets_a_recording(gateways, upstream):
    go_on = threading.Event()
    upstream.queue(Reply(content_type=LINES, chunks=[LINE, go_on, *[LINE] * 200]))
    gateway = gateways("record")
    with closing(gateway.route().begin(chat(stream=True))) as connection:
        assert connection.getresponse().readline() == LINE
    go_on.set()
    assert gateway.route().post(chat(stream=True)).body == LINE * 201
    assert len(upstream.calls) == 1


def test_client_that_stops_waiting_is_a_problem(gateways, upstream):
    go_on = threading.Event()
    upstream.queue(Reply(chunks=[go_on, LINE]))
    gateway = gateways("record")
    impatient = gateway.route()
    with closing(impatient.begin(chat())):
        upstream.wait_for_calls(1)
    go_on.set()
    assert gateway.ask("Hello") == ["a"]
    assert "the client stopped waiting" in impatient.close().problem


def test_stream_is_stored_before_its_last_line_is_sent(gateways, upstream):
    go_on = threading.Event()
    upstream.queue(Reply(content_type=EVENTS, chunks=[b'data: {"id": 1}\n\ndata: [DONE]\n\n', go_on]))
    with closing(gateways("record").route().begin(chat(stream=True), "/v1/chat/completions")) as connection:
        response = connection.getresponse()
        assert response.read1() == b'data: {"id": 1}\n\n'
        go_on.set()
        assert response.readline() == b"data: [DONE]\n"
        assert query(gateways.cassette, "SELECT count(*) FROM recordings") == [(1,)]


# Faults of the recorder


def test_kill_keeps_what_was_delivered_and_what_was_being_replaced(gateways, upstream):
    gateways("record").ask("a", "b")
    never = threading.Event()
    upstream.queue("new a", Reply(chunks=[b"{", never]))
    recorder = gateways("record")
    assert recorder.ask("a") == ["new a"]
    with closing(recorder.route().begin(chat("b"))):
        upstream.wait_for_calls(4)
        recorder.kill()
    never.set()
    assert gateways().ask("a", "b") == ["new a", "reply 2"]


DIE_IN_A_COMMIT = """
import os, sqlite3, sys
database = sqlite3.connect(sys.argv[1])
database.execute("PRAGMA cache_size = 1")
database.execute("UPDATE recordings SET reply = zeroblob(500000)")
os._exit(0)
"""


def test_replay_reads_past_a_hot_journal_and_changes_nothing(gateways):
    gateways("record").ask("a")
    subprocess.run([sys.executable, "-c", DIE_IN_A_COMMIT, gateways.cassette], check=True)
    with (
        pytest.raises(sqlite3.OperationalError),
        closing(sqlite3.connect(f"file:{gateways.cassette}?mode=ro", uri=True)) as plain,
    ):
        plain.execute("SELECT * FROM recordings")
    before = {path: path.read_bytes() for path in gateways.cassette.parent.iterdir()}
    assert gateways().ask("a") == ["reply 1"]
    assert {path: path.read_bytes() for path in gateways.cassette.parent.iterdir()} == before
    assert gateways("fill").ask("a", "b") == ["reply 1", "reply 2"]
    assert list(gateways.cassette.parent.iterdir()) == [gateways.cassette]


def with_room_for(size):
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))}


def test_full_disk_is_a_problem_and_loses_nothing(gateways, upstream):
    assert gateways("record", **with_room_for(100)).ask("a") == [502]
    assert list(gateways.cassette.parent.iterdir()) == []

    upstream.queue("old", "small", "large " * 50_000)
    gateways("record").ask("a")
    route = gateways("record", **with_room_for(100_000)).route()
    assert [route.ask("b"), route.ask("a"), route.ask("not even sent")] == ["small", 502, 502]
    assert "cannot write the cassette cassettes/calls.sqlite" in route.close().problem
    assert (gateways().ask("a", "b"), len(upstream.calls)) == (["old", "small"], 4)


def test_recorders_at_once_lose_nothing(gateways, upstream):
    upstream.text = lambda request: request.prompt
    work = [(gateways("record"), [f"{name} {i}" for i in range(15)]) for name in "abc"]
    with ThreadPoolExecutor() as pool:
        seen = list(pool.map(lambda job: job[0].ask(*job[1]), work))
    assert seen == [prompts for _, prompts in work] == [gateways().ask(*prompts) for _, prompts in work]


@pytest.mark.once
def test_real_ollama_replays_as_it_was_recorded(gateways, ollama):
    limits = {"model": REAL_MODEL, "max_tokens": 8, "options": {"num_predict": 8}}
    requests = [
        (chat(stream=stream, **limits) if "chat" in path else {"prompt": "Hi", "stream": stream, **limits}, path)
        for path in ["/api/chat", "/api/generate", "/v1/chat/completions", "/v1/completions"]
        for stream in [False, True]
    ]
    runs = []
    for mode in ["record", "replay"]:
        route = gateways(mode).route(upstream=ollama.url)
        runs.append(([route.post(*request).body for request in requests], vars(route.close()) | {"evidence": None}))
    log = runs[0][1]
    assert runs[0] == runs[1]
    assert log["problem"] is None
    assert all(call["text"] for call in log["calls"])
    assert log["model"]["digest"] == ollama.request("/api/tags")["models"][0]["digest"]


def test_miss_is_an_error_whatever_the_probe_saw(checker):
    checker.fixture("KB1", claim("swallows", "try:\n    m.instruct('Hi')\nexcept Exception:\n    pass\n1"))
    problem = checker.run(exit=101).claims["swallows"]["problem"]
    assert "no recording of POST /api/chat" in problem
    assert "stilltrue check fixtures/kb1.yaml --filter KB1/swallows" in problem
