"""The stand-in, as a client of either protocol sees it and as real mellea does."""

import json
import textwrap

import pytest
from helpers.claims import claim
from helpers.driven_gateway import chat

SCHEMA = {"type": "object", "properties": {"ok": {"type": "boolean"}, "why": {"type": "string"}}, "required": ["ok"]}
GENERATIONS = [
    ("/api/chat", {"messages": []}),
    ("/api/generate", {"prompt": "a"}),
    ("/v1/chat/completions", {"messages": []}),
    ("/v1/completions", {"prompt": "a"}),
]


def stand_in(scenario="agreeable", call_tools=False):
    return {"stand-in": scenario, "call-tools": call_tools}


def tool(name, **properties):
    return {"type": "function", "function": {"name": name, "parameters": {"type": "object", "properties": properties}}}


def called(route, **members):
    message = json.loads(route.post(chat(**members)).body)["message"]
    return [(call["function"]["name"], call["function"]["arguments"]) for call in message.get("tool_calls", [])]


@pytest.mark.parametrize(("scenario", "start"), [("agreeable", "Yes,"), ("refusing", "no"), ("truncated", "Yes,")])
def test_reply_is_the_same_for_any_protocol_prompt_and_model(gateways, scenario, start):
    route = gateways().route(replies=stand_in(scenario))
    for path, body in GENERATIONS:
        for stream in (False, True):
            reply = route.post(body | {"model": f"{path} {stream}", "stream": stream}, path)
            assert (b'"length"' in reply.body) == (scenario == "truncated")
    log = route.close()
    [text] = {call["text"] for call in log.calls}
    assert text.startswith(start)
    assert text.endswith("stand-in.") == (scenario == "agreeable")
    assert (log.evidence, log.model, log.problem, log.uncalled) == ("scripted", None, None, None)


def test_each_prompt_or_input_of_a_list_is_answered(gateways):
    route = gateways().route(replies=stand_in())
    assert len(json.loads(route.post({"prompt": ["a", "b"]}, "/v1/completions").body)["choices"]) == 2
    vectors = json.loads(route.post({"input": ["a", "b"], "dimensions": 3}, "/v1/embeddings").body)["data"]
    assert [item["embedding"] for item in vectors] == [[1, 0, 0]] * 2
    assert len(json.loads(route.post({"input": ["a", "b"]}, "/api/embed").body)["embeddings"]) == 2


def test_schema_is_found_wherever_it_is_put(gateways):
    places = [
        {"format": SCHEMA},
        {"response_format": {"type": "json_schema", "json_schema": {"name": "x", "schema": SCHEMA}}},
        {"guided_json": SCHEMA},
        {"structured_outputs": {"json": SCHEMA}},
    ]
    gateway = gateways()
    yes, no, cut = (gateway.route(replies=stand_in(name)) for name in ("agreeable", "refusing", "truncated"))
    assert {yes.ask(**place) for place in places} == {'{"ok":true,"why":"yes"}'}
    assert no.ask(format=SCHEMA) == '{"ok":false,"why":"no"}'
    assert cut.ask(format=SCHEMA) == '{"ok":true,'
    assert yes.ask(format="json") == yes.ask(response_format={"type": "json_object"}) == '{"answer":"yes"}'


def test_schema_that_nothing_small_fits_still_gets_json(gateways):
    loop = {"$ref": "#"}
    huge = {"type": "array", "minItems": 1e9, "items": {"type": "array", "minItems": 1e9}}
    schemas = [loop, huge, {"type": "string", "minLength": 1e12}, {"type": "integer", "minimum": 2, "maximum": 1}]
    route = gateways().route(replies=stand_in())
    assert {route.ask(format=schema) for schema in schemas} == {'{"answer":"yes"}'}
    for pattern in ["(", "[", "\\", "a{", "(?", "(?<", "\\é", "((a{9999}){9999}){9999}", "(" * 1999]:
        assert isinstance(json.loads(route.ask(format={"type": "string", "pattern": pattern})), str)


def test_tools_are_called_only_when_asked_for(gateways):
    tools = [tool("send", to={"type": "string"}), tool("add", n={"type": "integer"})]
    gateway = gateways()
    route = gateway.route(replies=stand_in())
    assert called(route, tools=tools) == []
    assert route.close().uncalled == ["add", "send"]

    route = gateway.route(replies=stand_in(call_tools=True))
    assert called(route, tools=tools) == [("add", {"n": 1}), ("send", {"to": "yes"})]
    assert called(route, tools=tools, tool_choice={"function": {"name": "add"}}) == [("add", {"n": 1})]
    assert called(route, tools=tools, tool_choice="none") == []
    assert called(route, tools=[*tools, tool("late")], messages=[{"role": "tool", "content": "2"}]) == []
    assert route.close().uncalled == ["late"]


def test_failing_answers_once_and_asks_for_no_retry(gateways):
    route = gateways().route(replies=stand_in("failing"))
    assert route.ask("a").startswith("Yes,")
    reply = route.post(chat("b"), "/v1/chat/completions")
    assert (reply.status, reply.headers["x-should-retry"], route.ask("a")) == (500, "false", 500)
    assert route.close().problem is None


@pytest.mark.parametrize(
    ("replies", "message"),
    [
        ({"stand-in": "refusng"}, "did you mean 'refusing'"),
        ({"stand-in": "recorded"}, "unknown scenario 'recorded'"),
        ({"stand-in": "failing", "call_tools": True}, "did you mean 'call-tools'"),
        ({"stand-in": "failing", "call-tools": "yes"}, "'call-tools' must be"),
        ({"call-tools": True}, "{stand-in: agreeable}"),
    ],
)
def test_mistaken_request_for_the_stand_in_is_named(gateways, replies, message):
    assert message in gateways().open(replies=replies).error


JUDGE = "m.instruct('Go.', requirements=['Be brief.', 'Be kind.'], return_sampling_results=True).success"
REACT = """
    from mellea.backends.tools import MelleaTool
    from mellea.stdlib.context import ChatContext
    from mellea.stdlib.frameworks.react import react

    used = []
    def weather(city: str, days: int) -> str:
        "The weather."
        used.append([city, days])
        return "rain"
    def clock() -> str:
        "The time."
        used.append("clock")
        return "noon"
    tools = [MelleaTool.from_callable(weather), MelleaTool.from_callable(clock)]
    answer, _ = await react("Rain?", ChatContext(), m.backend, tools=tools, loop_budget=2)
    [used, str(answer)[:3]]
"""
# The second call leaves long after the first, yet before any answer.
CONCURRENT = """
    import concurrent.futures, os, time, httpx

    def ask(work_s):
        end = time.thread_time() + work_s
        while time.thread_time() < end:
            pass
        return client.post(os.environ["OLLAMA_HOST"] + "/api/chat", json={"messages": []}).status_code
    client = httpx.Client()
    list(concurrent.futures.ThreadPoolExecutor().map(ask, [0, 0.15])) + [ask(0)]
"""


@pytest.mark.parametrize("version", ["0.4.2", "0.8.0"])
def test_real_mellea_judges_and_ends_its_react_loop(project, version):
    react = textwrap.dedent(REACT)
    tests = [
        claim("passes", JUDGE, True, replies=stand_in()),
        claim("fails", JUDGE, False, replies=stand_in("refusing")),
        claim("calls", react, [["clock", ["yes", 1]], "Yes"], replies=stand_in(call_tools=True)),
        claim("calls-none", react, [[], "Yes"], replies=stand_in()),
        claim("at-once", textwrap.dedent(CONCURRENT), [200, 200, 500], replies=stand_in("failing")),
    ]
    tests[-1]["providers"] = [{"id": "mellea:ollama", "config": {"model": "never-heard-of:1b"}}]
    project.write("kb1.yaml", {"entry": "KB1", "providers": ["mellea:ollama", "mellea:openai"], "tests": tests})
    project.run("check", "kb1.yaml", "--mellea", version, "-o", "out.json")
    claims = project.json("out.json")["entries"][0]["claims"]
    assert [(item["outcome"], item["evidence"]) for item in claims] == [("holds", "scripted")] * 9
