"""One test for each fault that users of other HTTP recorders report. The git merge is in tests/cassette."""

import gzip
import json
import threading
from contextlib import closing

from helpers.driven_gateway import chat
from helpers.upstream import Reply, model_reply

SECRETS = ["header-secret-1", "cookie-secret-2", "query/secret-3", "password-4", "listed-secret-5", "set-cookie-6"]


def test_secrets_from_headers_cookies_and_urls_are_not_stored(gateways, upstream):
    upstream.handler = lambda request: Reply(
        {"echo": [request.path, request.headers, request.json]}, headers={"Set-Cookie": "id=set-cookie-6"}
    )
    url = upstream.url.replace("//", "//me:password-4@") + "/ask?apiKey=query%2Fsecret-3&sig=abc&monkey=1"
    headers = ["X-Service-Token: header-secret-1", "Cookie: a=b; session=cookie-secret-2"]
    live = gateways("record").route().send(url, {"k": "listed-secret-5"}, headers=headers, secrets=["listed-secret-5"])
    sent = upstream.calls[0]
    assert (sent.headers["x-service-token"], sent.json) == ("header-secret-1", {"k": "listed-secret-5"})
    for secret in [*SECRETS, "query%2Fsecret-3", sent.headers["authorization"].split()[1]]:
        assert secret.encode() not in gateways.cassette.read_bytes() + live.body

    keyless = upstream.url + "/ask?apiKey=&sig=other&monkey=1"
    assert gateways().route().send(keyless, {"k": "[redacted]"}, unsendable="no key").body == live.body
    assert gateways().route().send(keyless.replace("monkey=1", "monkey=2"), {"k": "[redacted]"}).problem


def test_key_echoed_in_an_error_reaches_no_message_or_log(gateways, upstream):
    upstream.queue(Reply({"error": "Incorrect API key: sk-real-key-123"}, status=401))
    route = gateways("record").route(api_key="sk-real-key-123", upstream=upstream.url + "/v1/?token=url-secret")
    reply = route.post(chat(), "/v1/chat/completions", headers={"Authorization": "Bearer from-the-client"})
    log = route.close()
    assert upstream.calls[0].headers["authorization"] == "Bearer sk-real-key-123"
    assert upstream.calls[0].path == "/v1/chat/completions?token=url-secret"
    assert "?token=[redacted] answered with status 401" in log.problem
    assert "Incorrect API key: [redacted]" in log.problem
    assert "sk-real-key-123" not in f"{log} {reply.body}"


def test_error_is_not_cached_and_uses_up_no_occurrence(gateways, upstream):
    upstream.queue(Reply("no", status=400), Reply({"error": "overloaded"}), Reply("<html>"), "fine")
    route = gateways("fill").route()
    assert [route.post(chat()).status for _ in range(4)] == [400, 200, 200, 200]
    assert "answered with status 400: no" in route.close().problem
    replay = gateways().route()
    assert [replay.ask(), replay.ask()] == ["fine", 502]


def test_repeats_of_a_request_get_their_own_replies(gateways):
    for mode in ["record", "replay"]:
        gateway = gateways(mode)
        first, second = gateway.route(), gateway.route(repeat=1)
        assert [first.ask(), first.ask(), second.ask()] == ["reply 1", "reply 2", "reply 3"]


def test_parallel_cases_share_no_count(gateways):
    for mode in ["record", "replay"]:
        gateway = gateways(mode)
        a, b = gateway.route(), gateway.route()
        assert [a.ask(), b.ask(), b.ask(), a.ask()] == ["reply 1", "reply 1", "reply 2", "reply 2"]


def test_late_request_is_not_charged_to_the_next_case(gateways):
    gateway = gateways()
    earlier = gateway.route(replies=["old"])
    earlier.close()
    later = gateway.route(replies=["new"])
    assert [earlier.ask(), later.ask()] == [404, "new"]
    assert len(later.close().calls) == 1


def test_changed_body_model_or_path_misses(gateways):
    gateways("record").route().ask(options={"seed": 2**60})
    route = gateways().route()
    assert route.ask("Hello!", options={"seed": 2**60}) == 502
    assert route.ask(options={"seed": 2**60 + 1}) == 502
    assert route.ask(options={"seed": 2**60}, model="other") == 502
    assert route.post(chat(options={"seed": 2**60}), "/v1/chat/completions").status == 502
    assert route.ask(options={"seed": 2**60}) == "reply 1"


def test_any_case_replays_alone_with_its_model_list(gateways, upstream):
    recorder = gateways("record")
    recorder.route().post(None, "/api/tags", "GET")
    recorder.ask("first", "second")
    upstream.stop()
    route = gateways().route()
    assert b"test-model:1b" in route.post(None, "/api/tags", "GET").body
    assert route.ask("second") == "reply 2"


def test_decoded_body_has_no_gzip_header(gateways, upstream):
    upstream.queue(Reply(gzip.compress(b'{"response": "hi"}'), headers={"Content-Encoding": "gzip"}))
    for mode in ["record", "replay"]:
        reply = gateways(mode).route().post(chat())
        assert (reply.body, reply.headers["Content-Encoding"]) == (b'{"response": "hi"}', None)


def test_blank_lines_of_server_sent_events_are_kept(gateways, upstream):
    chunks = [
        b": ping\n\n",
        b'data: {"choices": [{"del',
        b'ta":\r\ndata: {"content": "a"}}]}\r\n\r\n\n',
        b"data: [DONE]\n\n",
    ]
    upstream.queue(Reply(content_type="text/event-stream; charset=utf-8", chunks=chunks))
    for mode in ["record", "replay"]:
        route = gateways(mode).route()
        assert route.post(chat(stream=True), "/v1/chat/completions").body == b"".join(chunks)
        assert route.close().calls[0]["text"] == "a"


def test_stream_is_passed_on_as_it_arrives(gateways, upstream):
    go_on = threading.Event()

    def hesitate(request):
        reply = model_reply(request, "ab")
        reply.chunks.insert(1, go_on)
        return reply

    upstream.text = hesitate
    route = gateways("record").route()
    with closing(route.begin(chat(stream=True))) as connection:
        connection.sock.settimeout(20)
        response = connection.getresponse()
        assert json.loads(response.readline())["message"]["content"] == "a"
        go_on.set()
        assert len(response.read().splitlines()) == 2
    assert route.close().calls[0]["text"] == "ab"


def test_reply_keeps_its_key_order_and_spelling(gateways, upstream):
    body = b'{ "z": 1.0, "a": 1e+15,\n"m": "\\u00e9", "a": 12345678901234567890 }'
    upstream.queue(Reply(body))
    assert [gateways(mode).route().post(chat()).body for mode in ["record", "replay"]] == [body, body]


def test_envelope_order_does_not_break_a_match_but_schema_order_does(gateways):
    schema = {"properties": {"a": {}, "b": {}}}
    gateways("record").route().ask(options={"seed": 1, "top_k": 2}, format=schema)
    shuffled = {"format": schema, "options": {"top_k": 2, "seed": 1}} | chat()
    shuffled["messages"] = [{"content": "Hello", "role": "user"}]
    assert gateways().route().post(json.dumps(shuffled, indent=2)).status == 200
    route = gateways().route()
    assert route.post(shuffled | {"format": {"properties": {"b": {}, "a": {}}}}).status == 502
    assert "differs from the nearest one in the order of format.properties" in route.close().problem


def test_miss_shows_how_the_request_differs_from_the_nearest(gateways):
    padding = "Some words that are always there. " * 20
    gateways("record").ask(*[f"{padding}Tell me about {topic} today.{padding}" for topic in ["cats", "red owls", "x"]])
    route = gateways().route()
    route.ask(f"{padding}Tell me about red owls tonight.{padding}", options={"seed": 1})
    assert route.close().problem.splitlines() == [
        "no recording of POST /api/chat: it differs from the nearest one in messages[0].content, options",
        "  messages[0].content",
        "    recorded: …ere. Tell me about red owls today.Some words that are always there. Some words …",
        "    sent:     …ere. Tell me about red owls tonight.Some words that are always there. Some …",
        "  options",
        "    recorded: (absent)",
        '    sent:     {"seed":1}',
        "  cassette: cassettes/calls.sqlite",
        "  hint: record it with: the record command",
    ]


def test_missing_cassette_does_not_go_to_the_network(gateways, upstream):
    route = gateways().route()
    reply = route.post(chat())
    assert (reply.status, reply.headers["x-should-retry"]) == (502, "false")
    assert "there is no cassette" in route.close().problem
    assert upstream.requests == []
    assert not gateways.cassette.parent.exists()
