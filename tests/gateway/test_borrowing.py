"""Replies that a replay borrows for changed requests, and a model that stands for the program's own."""

import json

import pytest
from helpers.driven_gateway import chat
from helpers.upstream import MODEL, Reply

OPENAI = "/v1/chat/completions"


def record(gateways, *requests, path="/api/chat", **options):
    """The calls of a run that records these requests."""
    gateway = gateways("fill")
    route = gateway.route(**options)
    assert [route.post(request, path).status for request in requests] == [200] * len(requests)
    calls = route.close().calls
    gateway.stop()
    return calls


def test_changed_requests_borrow_by_content_and_each_reply_once(gateways, upstream):
    lender = record(gateways, chat("Is the text brief?"), chat("Is the text kind?"), chat("Write a poem."))
    route = gateways().route(lender=lender)
    assert route.ask("Write a poem.") == "reply 3"
    assert route.ask("Judge: is the text kind?", model="newer") == "reply 2"
    assert route.ask("Judge: is the text brief?") == "reply 1"
    assert route.ask("Write a poem, please.") == 502
    log = route.close()
    assert [call.get("borrowed") for call in log.calls] == [None, True, True, None]
    assert log.problem.startswith("no recording of POST /api/chat")
    assert (log.evidence, len(upstream.calls)) == ("replayed", 3)


def test_nothing_is_borrowed_where_a_model_can_be_asked(gateways):
    lender = record(gateways, chat("old"))
    route = gateways("fill").route(lender=lender)
    assert route.ask("new") == "reply 2"
    assert "borrowed" not in route.close().calls[0]


@pytest.mark.parametrize("path", ["/api/chat", OPENAI])
@pytest.mark.parametrize("before", [False, True])
def test_reply_comes_in_the_form_that_is_now_asked_for(gateways, path, before):
    lender = record(gateways, chat("old", stream=before), path=path)
    gateway = gateways()
    for stream in (False, True):
        route = gateway.route(lender=lender)
        assert route.post(chat("new", stream=stream), path).body.endswith(b"[DONE]\n\n") == (stream and path == OPENAI)
        [call] = route.close().calls
        assert (call["text"], isinstance(call["response"], list), call["borrowed"]) == ("reply 1", stream, True)
        assert (call["response"] == lender[0]["response"]) == (stream == before)


def test_tool_calls_thinking_and_a_cut_survive_conversion(gateways, upstream):
    def part(index, **function):
        return {"tool_calls": [{"index": index, "function": function}]}

    deltas = [{"reasoning": "H"}, {"reasoning": "m"}, part(0, name="add", arguments='{"n"'), part(1, name="now")]
    chunks = [{"choices": [{"index": 0, "delta": delta}]} for delta in [*deltas, part(0, arguments=": 2}")]]
    events = [f"data: {json.dumps(chunk)}\n\n".encode() for chunk in chunks] + [b"data: [DONE]\n\n"]
    cut = {"choices": [{"message": {"content": "Once up"}, "finish_reason": "length"}]}
    upstream.queue(Reply(content_type="text/event-stream", chunks=events), Reply(cut))
    route = gateways().route(lender=record(gateways, chat("use tools", stream=True), chat("a tale"), path=OPENAI))

    message = json.loads(route.post(chat("use tools!"), OPENAI).body)["choices"][0]["message"]
    functions = [call["function"] for call in message["tool_calls"]]
    assert functions == [{"name": "add", "arguments": '{"n":2}'}, {"name": "now", "arguments": "{}"}]
    assert message["reasoning_content"] == "Hm"
    assert b'"finish_reason":"length"' in route.post(chat("a tale", stream=True), OPENAI).body


def test_text_is_not_lent_for_an_embedding_or_a_longer_batch(gateways):
    route = gateways().route(lender=record(gateways, {"model": MODEL, "prompt": "a"}, path="/v1/completions"))
    assert route.post({"model": MODEL, "input": "a"}, "/v1/embeddings").status == 502
    assert route.post({"model": MODEL, "prompt": ["a", "b"]}, "/v1/completions").status == 502


def test_override_is_asked_and_recorded_while_the_log_keeps_the_programs_model(gateways, upstream):
    lender = record(gateways, chat(model="old-default"), model_override=MODEL)
    assert [call.json["model"] for call in upstream.calls] == [MODEL]
    assert lender[0]["request"] == chat(model="old-default")

    route = gateways().route(model_override=MODEL, lender=lender)
    assert [route.ask(model="new-default"), route.ask("more")] == ["reply 1", 502]
    log = route.close()
    assert (log.calls[0]["request"], log.model["name"]) == (chat(model="new-default"), MODEL)
    assert "borrowed" not in log.calls[0]
    assert gateways().route().ask() == "reply 1"


@pytest.mark.parametrize("mode", ["replay", "fill"])
def test_any_model_is_pulled_without_a_download(gateways, upstream, mode):
    reply = gateways(mode).route(model=None).post({"model": "never-heard-of:70b"}, "/api/pull")
    assert (json.loads(reply.body), upstream.requests) == ({"status": "success"}, [])
