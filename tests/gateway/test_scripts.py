"""Scripted replies, and what the gateway answers or refuses by itself."""

import json

import pytest
from helpers.claims import claim
from helpers.driven_gateway import Route, chat


def test_replies_come_in_order_until_they_run_out(gateways):
    route = gateways().route(replies=["one", {"text": "two", "times": 2}])
    assert [route.ask() for _ in range(4)] == ["one", "two", "two", 500]
    log = route.close()
    assert (log.evidence, log.overrun, log.problem, log.model) == ("scripted", True, None, None)
    assert [call["text"] for call in log.calls] == ["one", "two", "two", ""]


def test_when_matches_decoded_text_and_goes_before_plain_replies(gateways):
    replies = [
        "plain",
        {"text": "both", "when": ['say "é"\n', "please"]},
        {"text": "x", "when": "x-ray", "times": "any"},
    ]
    route = gateways().route(replies=replies)
    prompts = ['please say "é"\n', "x-ray", "x-ray", 'say "é"\n', 'please say "é"\n']
    assert [route.ask(prompt) for prompt in prompts] == ["both", "x", "x", "plain", 500]


def test_scripted_failure_is_not_to_be_retried_and_is_no_problem(gateways):
    route = gateways().route(replies=[{"status": 503, "body": "busy"}])
    reply = route.post(chat(), "/v1/chat/completions")
    assert (reply.status, reply.body, reply.headers["x-should-retry"]) == (503, b"busy", "false")
    log = route.close()
    assert (log.problem, log.overrun, log.calls[0]["response"]) == (None, False, "busy")


def test_batch_takes_a_reply_for_each_prompt(gateways):
    route = gateways().route(replies=["first", {"text": "second", "when": "a"}])
    reply = route.post({"model": "m", "prompt": ["a", "b"]}, "/v1/completions")
    assert [choice["text"] for choice in json.loads(reply.body)["choices"]] == ["second", "first"]


@pytest.mark.parametrize(
    ("reply", "path", "problem"),
    [
        ("text", "/api/embed", "an embedding was asked for"),
        ({"embedding": [1]}, "/api/chat", "reply is an embedding"),
        ({"tool": "f"}, "/api/generate", "only a chat request"),
    ],
)
def test_reply_of_the_wrong_kind_is_a_problem(gateways, reply, path, problem):
    route = gateways().route(replies=[reply])
    assert route.post({"model": "m"}, path).status == 500
    assert problem in route.close().problem


def test_mistakes_in_replies_are_named(gateways):
    gateway = gateways()
    for replies, message in [
        ("text", "replies must be a list, not text"),
        ([42], "a reply must be text, not a number"),
        ([{"txet": "a"}], "did you mean 'text'?"),
        ([{"name": "Ada"}], "JSON text needs quotes"),
        ([{"text": "a", "tool": "f"}], "exactly one of text, tool, status and embedding"),
        ([{"text": "a", "body": "b"}], "'body' goes only with 'status'"),
        ([{"status": 200}], "from 400 to 599"),
        ([{"text": "a", "times": 0}], "a whole number from 1, or 'any'"),
        ([{"text": "a", "when": []}], "when must not be empty"),
        ([{"text": "a", "when": [1]}], "when must be text"),
        ([{"tool": "f", "arguments": []}], "arguments must be a map"),
        ([{"embedding": ["a"]}], "each item of an embedding must be a number"),
    ]:
        assert message in gateway.open(replies=replies).error


def test_questions_about_models_are_answered_here_and_nothing_is_downloaded(gateways, upstream):
    route = gateways("record").route()
    assert json.loads(route.post(None, "/api/tags", "GET").body)["models"][0]["name"] == "test-model:1b"
    assert json.loads(route.post(None, "/v1/models", "GET").body)["data"][0]["id"] == "test-model:1b"
    assert json.loads(route.post({"model": "other"}, "/api/pull").body) == {"status": "success"}
    assert [route.post(None, path, "GET").status for path in ["/api/ps", "/api/version", "/version"]] == [200, 200, 404]
    log = route.close()
    assert (log.calls, log.evidence, log.problem) == ([], "none", None)
    assert {request.path for request in upstream.requests} == {"/version", "/api/version"}


@pytest.mark.parametrize(
    ("method", "path", "body", "problem"),
    [
        ("DELETE", "/api/delete", {}, "refused DELETE /api/delete: only chat, completion and embedding"),
        ("POST", "/api/chat/../create", {}, "refused POST /api/chat/../create"),
        ("POST", "/api/chat", "[1", "the request is not a JSON object"),
        pytest.param("POST", "/api/chat", None, "larger than the limit of 64 MiB", marks=pytest.mark.once),
    ],
)
def test_other_requests_are_refused_and_never_forwarded(gateways, upstream, method, path, body, problem):
    route = gateways("live").route()
    assert route.post(bytes((64 << 20) + 1) if body is None else body, path, method).status >= 400
    assert problem in route.close().problem
    assert upstream.requests == []


def test_each_case_has_its_own_unguessable_loopback_address(gateways):
    gateway = gateways()
    route, other = gateway.route(replies=["one"]), gateways().route(replies=[])
    assert route.url.hostname == "127.0.0.1"
    assert len(route.url.path) == len("/t/") + 32
    assert Route(gateway, 0, f"http://{route.url.netloc}{other.url.path}").ask() == 404
    assert route.close().calls == []


CLIENTS = """
import ollama, openai
o, ai, hi = ollama.Client(), openai.OpenAI(), [{"role": "user", "content": "Hi"}]
chat = lambda **more: ai.chat.completions.create(model="m", messages=hi, **more)
"""
PROBES = {
    "a b c": [
        "''.join(c.message.content for c in o.chat('m', hi, stream=True))",
        "o.generate('m', 'Hi').response",
        "''.join(c.response for c in o.generate('m', 'Hi', stream=True))",
        "''.join(c.choices[0].delta.content for c in chat(stream=True))",
        "''.join(c.choices[0].text for c in ai.completions.create(model='m', prompt='Hi', stream=True))",
    ],
    "length": ["o.chat('m', hi).done_reason", "chat().choices[0].finish_reason"],
}


@pytest.mark.once
def test_real_clients_understand_every_kind_of_reply(checker):
    text, tool = {"text": "a b c", "truncated": True}, {"tool": "f", "arguments": {"x": 1}}
    cases = [(text, probe, expected) for expected, probes in PROBES.items() for probe in probes] + [
        (tool, "o.chat('m', hi).message.tool_calls[0].function.arguments", {"x": 1}),
        (tool, "chat().choices[0].message.tool_calls[0].function.arguments", '{"x":1}'),
        (tool, "next(chat(stream=True)).choices[0].delta.tool_calls[0].function.name", "f"),
        (text, "list(chat(stream=True, stream_options={'include_usage': True}))[-1].usage.total_tokens", 2),
        ({"embedding": [0.5]}, "o.embed('m', 'Hi').embeddings", [[0.5]]),
        ({"embedding": [0.5]}, "o.embeddings('m', 'Hi').embedding", [0.5]),
        ({"embedding": [0.5]}, "ai.embeddings.create(model='m', input='Hi').data[0].embedding", [0.5]),
    ]
    claims = [claim(f"c{i}", probe, expected, replies=[reply]) for i, (reply, probe, expected) in enumerate(cases)]
    claims.append(
        claim("pull", "o.pull('other').status + o.show('m').capabilities[0]", "successcompletion", replies=[])
    )
    checker.fixture("KB1", *claims, setup=CLIENTS)
    done = checker.run()
    assert list(done.outcomes.values()) == ["holds"] * len(claims)
    streamed = done.claims["c3"]["details"]["calls"][0]
    assert (streamed["text"], len(streamed["response"])) == ("a b c", 4)
