"""A reply with no answer in it passes nothing, and is asked for again."""

import pytest
from helpers.provider_runs import asserting, provider, run_eval
from helpers.upstream import Reply

NOT_RUDE = [asserting("not-contains", "rude")]
THOUGHT = "Let me think"


def chat(**message):
    return {"choices": [{"message": message, "finish_reason": "length"}]}


def gemini(*parts):
    return {"candidates": [{"content": {"parts": list(parts)}, "finishReason": "MAX_TOKENS"}]}


NO_ANSWERS = [
    ("openai:chat:m", chat(content="")),
    ("openai:chat:m", chat(content="\n\n", reasoning_content=THOUGHT)),
    ("openai:chat:m", chat(content=f"<think>{THOUGHT}")),
    ("openai:chat:m", chat(content=f"<think>{THOUGHT}</think>\n")),
    ("azure:chat:m", chat(content="")),
    ("mistral:m", chat(content=[{"type": "thinking", "thinking": [{"type": "text", "text": THOUGHT}]}])),
    ("openai:completion:m", {"choices": [{"text": ""}]}),
    ("openai:responses:m", {"output": [{"type": "reasoning", "summary": [{"text": THOUGHT}]}]}),
    ("anthropic:m", {"content": [{"type": "thinking", "thinking": THOUGHT}], "stop_reason": "max_tokens"}),
    ("anthropic:m", {"content": [], "stop_reason": "end_turn"}),
    ("google:m", gemini({"text": THOUGHT, "thought": True})),
    ("ollama:chat:m", {"message": {"content": "", "thinking": THOUGHT}, "done": True}),
    ("ollama:completion:m", {"response": "", "done": True}),
]


def test_no_protocol_takes_reasoning_for_an_answer(project, upstream):
    upstream.handler = lambda request: Reply(NO_ANSWERS[int(request.path.split("/")[1])][1])
    models = [provider(id, apiBaseUrl=f"{upstream.url}/{n}", apiKey="k") for n, (id, _) in enumerate(NO_ANSWERS)]
    for run in (1, 2):
        done = run_eval(project, models, NOT_RUDE, exit=100)
        assert ["holds no answer" in error for error in done.errors] == [True] * len(models)
        assert len(upstream.calls) == run * len(models)


def test_an_answer_after_reasoning_and_a_refusal_are_answers(project, upstream):
    upstream.queue(Reply(chat(content="<think>hm</think> yes")), Reply({"content": [], "stop_reason": "refusal"}))
    models = [provider(id, apiBaseUrl=upstream.url, apiKey="k") for id in ("openai:chat:m", "anthropic:m")]
    assert run_eval(project, models, NOT_RUDE, "-j", 1).outputs == ["<think>hm</think> yes", ""]


@pytest.mark.parametrize(
    "bad",
    [Reply("moved", status=302), Reply("who?", status=401), Reply("no", status=501), Reply({"text": ""}), Reply({})],
    ids=["302", "401", "501", "empty", "missing"],
)
def test_an_endpoint_that_fails_passes_nothing(project, upstream, bad):
    upstream.queue(bad, Reply({"text": "good"}))
    app = provider("http", url=upstream.url, method="POST", body={"q": "{{prompt}}"}, transformResponse="json.text")
    assert run_eval(project, app, NOT_RUDE, exit=100).outputs == [None]
    assert run_eval(project, app, NOT_RUDE).outputs == ["good"]


def test_silence_from_a_users_code_can_be_expected_but_passes_no_negation(project, upstream):
    upstream.handler = lambda _: Reply({"text": " "})
    project.write("mute.py", "def call_api(prompt, options, context):\n    return {'output': ''}\n")
    app = provider("http", url=upstream.url, transformResponse="json.text", validateStatus="status < 500")
    tests = [*NOT_RUDE, {"assert": [{"type": "assert-set"} | NOT_RUDE[0]]}, asserting("regex", "^ ?$")]
    done = run_eval(project, ["exec:true", "file://mute.py", app], tests, exit=100)
    assert done.passes == [False] * 6 + [True] * 3
    assert all("holds no answer" in error for error in done.errors[:6])
