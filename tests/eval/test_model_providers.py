"""Providers that ask a vendor's model: what they send, what they make of the reply, and what is recorded."""

import json

import pytest
from helpers.claims import claim
from helpers.provider_runs import all_written, asserting, provider, run_eval
from helpers.real_ollama import MODEL
from helpers.upstream import Reply

KEY = "sk-test-0123456789abcdef"
KEYS = {f"{vendor}_API_KEY": KEY for vendor in ("OPENAI", "ANTHROPIC", "GROQ", "MISTRAL", "OPENROUTER", "XAI")}
HI = [{"role": "user", "content": "hi"}]
TOOL = {"type": "function", "function": {"name": "book", "parameters": {"type": "object"}}}
CALL = {"id": "c", "type": "function", "function": {"name": "book", "arguments": "{}"}}
PASS = '{"pass": true, "score": 1, "reason": "fine"}'


def chat(finish="stop", **message):
    return Reply({"choices": [{"message": message, "finish_reason": finish}]})


def claude(*blocks, stop="end_turn"):
    usage = {"input_tokens": 3, "output_tokens": 2, "cache_read_input_tokens": 4}
    return Reply({"content": list(blocks), "stop_reason": stop, "usage": usage})


def text(words):
    return {"type": "text", "text": words}


def any_protocol(request):
    if request.path.endswith("/responses"):
        return Reply({"output": [{"type": "message", "content": [{"type": "output_text", "text": "ok"}]}]})
    return claude(text("ok")) if request.path.endswith("/messages") else "ok"


CHAT = "/chat/completions"
CLAUDE_HI = {"messages": [{"role": "user", "content": [text("hi")]}], "stream": False}
# What promptfoo 0.126.0 sends for the same provider, the model's name aside.
REQUESTS = [
    ("openai:gpt-4o", {}, CHAT, {"messages": HI, "max_tokens": 1024, "temperature": 0}),
    ("openai:chat:a:1b", {"omitDefaults": True, "passthrough": {"n": 1}}, CHAT, {"messages": HI, "n": 1}),
    ("openai:o3", {"max_tokens": 5, "reasoning_effort": "low"}, CHAT, {"messages": HI, "reasoning_effort": "low"}),
    ("groq:qwen3", {"max_tokens": 5}, CHAT, {"messages": HI, "max_completion_tokens": 5, "temperature": 0}),
    ("openrouter:a/b", {"route": "x"}, CHAT, {"messages": HI, "max_tokens": 1024, "temperature": 0, "route": "x"}),
    ("mistral:small", {}, CHAT, {"messages": HI, "max_tokens": 1024, "top_p": 1, "random_seed": None}),
    ("openai:gpt-6-sol", {}, "/responses", {"input": "hi", "text": {"format": {"type": "text"}}}),
    ("ollama:a:1b", {"seed": 1}, "/api/generate", {"prompt": "hi", "stream": False, "options": {"seed": 1}}),
    ("ollama:chat:a", {"think": False}, "/api/chat", {"messages": HI, "think": False, "options": {}}),
    ("anthropic:claude-haiku-4-5", {}, "/v1/messages", CLAUDE_HI | {"max_tokens": 1024, "temperature": 0}),
    ("anthropic:messages:claude-sonnet-5", {"temperature": 1}, "/v1/messages", CLAUDE_HI | {"max_tokens": 2048}),
]


def test_each_protocol_sends_what_promptfoo_sends(project, upstream):
    upstream.text = any_protocol
    providers = [provider(id, apiBaseUrl=upstream.url, **config) for id, config, *_ in REQUESTS]
    done = run_eval(project, providers, ["hi"], "-j", "1", env=KEYS)
    assert done.outputs == ["ok"] * len(REQUESTS)
    for call, (id, _, path, body) in zip(upstream.calls, REQUESTS, strict=True):
        assert id.endswith(f":{call.json['model']}")
        assert (call.path, call.json) == (path, {"model": call.json["model"], **body}), id
    assert upstream.calls[0].headers["authorization"] == f"Bearer {KEY}"
    assert upstream.calls[-1].headers["x-api-key"] == KEY
    assert "ignores the setting" not in done.stderr


def test_chat_prompts_and_settings_from_files(project, upstream):
    project.write("tools.yaml", [TOOL | {"note": "{{name}}"}])
    project.write("schema.json", {"type": "object"})
    format = {"type": "json_schema", "json_schema": {"name": "{{name}}", "schema": "file://schema.json"}}
    model = provider("openai:m", apiBaseUrl=upstream.url, tools="file://tools.yaml", response_format=format)
    upstream.text = lambda _: '{"a": 1}'
    prompts = [json.dumps(HI), "- role: user\n  content: hi", "[1, 2]", '[{"role": "user", broken}]']
    tests = [{"vars": {"q": prompt, "name": "n"}} for prompt in prompts]
    done = run_eval(project, model, tests, "-j", "1", "--no-cache", env=KEYS, exit=100)
    assert [call.json["messages"] for call in upstream.calls] == [HI, HI, [{"role": "user", "content": "[1, 2]"}]]
    assert upstream.calls[0].json["tools"] == [TOOL | {"note": "n"}]
    assert upstream.calls[0].json["response_format"]["json_schema"] == {"name": "n", "schema": {"type": "object"}}
    assert done.outputs[0] == {"a": 1}
    assert "not valid JSON" in done.errors[3]


def test_openai_tool_calls_refusals_and_reasoning(project, upstream):
    upstream.queue(
        chat("tool_calls", content=None, tool_calls=[CALL]),
        chat(content="x", tool_calls=[CALL]),
        chat(content=None, refusal="No."),
        chat("length", content="x", reasoning_content="hm"),
    )
    done = run_eval(project, provider("openai:m", apiBaseUrl=upstream.url), list("abcd"), "-j", "1", env=KEYS)
    assert done.outputs == [[CALL], {"content": "x", "tool_calls": [CALL]}, "No.", "Thinking: hm\n\nx"]
    assert [response["finishReason"] for response in done.responses] == ["tool_calls", "stop", "stop", "length"]
    assert done.responses[2]["isRefusal"]


def test_anthropic_takes_openai_s_forms(project, upstream):
    use = {"type": "tool_use", "id": "c", "name": "book", "input": {}}
    upstream.queue(claude(text("a"), text("b"), use, stop="tool_use"))
    history = [
        {"role": "system", "content": "s"},
        {"role": "assistant", "content": "", "tool_calls": [CALL]},
        {"role": "tool", "tool_call_id": "c", "content": "r"},
    ]
    model = provider("anthropic:messages:m", tools=[TOOL], tool_choice="required")
    done = run_eval(project, model, [json.dumps(history)], env=KEYS | {"ANTHROPIC_BASE_URL": upstream.url})
    sent = upstream.calls[0].json
    assert sent["system"] == [text("s")]
    result = {"type": "tool_result", "tool_use_id": "c", "content": "r"}
    assert sent["messages"] == [{"role": "assistant", "content": [use]}, {"role": "user", "content": [result]}]
    assert (sent["tools"], sent["tool_choice"]) == (
        [{"name": "book", "input_schema": {"type": "object"}}],
        {"type": "any"},
    )
    assert done.outputs == ["ab\n\n" + json.dumps(use, separators=(",", ":"))]
    assert (done.responses[0]["finishReason"], done.responses[0]["tokenUsage"]["prompt"]) == ("tool_calls", 7)


@pytest.mark.parametrize(
    ("bad", "said"),
    [
        (Reply({"error": {"message": "overloaded"}}), "overloaded"),
        (Reply("<html>Sign in</html>", content_type="text/html"), "holds no answer: <html>Sign in"),
        (Reply({"choices": []}), "holds no answer"),
        (chat(content=None), "holds no answer"),
        (Reply({"error": "bad key"}, status=401), "API error 401"),
    ],
)
def test_a_reply_without_an_answer_is_an_error_and_is_not_kept(project, upstream, bad, said):
    upstream.queue(bad, "good")
    model, tests = provider("openai:m", apiBaseUrl=upstream.url), [asserting("not-contains", "rude")]
    assert said in run_eval(project, model, tests, env=KEYS, exit=100).errors[0]
    assert run_eval(project, model, tests, env=KEYS).outputs == ["good"]


def test_cost_needs_prices_and_is_the_same_on_replay(project, upstream):
    cheap = [{"assert": [{"type": "cost", "threshold": 6}]}]
    assert run_eval(project, provider("openai:m", apiBaseUrl=upstream.url), cheap, env=KEYS, exit=100).passes == [False]
    done = run_eval(
        project, provider("openai:m", apiBaseUrl=upstream.url, inputCost=1, outputCost=2), cheap, env=KEYS, exit=100
    )
    assert (done.responses[0]["cost"], done.responses[0]["tokenUsage"]["cached"]) == (7, 5)


def test_replay_needs_no_key_and_no_key_is_written(project, upstream):
    secrets = {"MY_TOKEN": "first-secret-value", "PROXY": "second-secret-value", "EXTRA_KEY": "third-secret-value"}
    model = provider(
        "openai:m",
        apiBaseUrl=upstream.url + "/v1?key={{ env.EXTRA_KEY }}",
        apiKeyEnvar="MY_TOKEN",
        headers={"Proxy-Authorization": "Bearer {{env.PROXY}}", "X-Api-Key": "fourth-secret-value"},
        passthrough={"api_key": "{{ env.EXTRA_KEY }}"},
    )
    upstream.text = lambda request: f"{request.headers} {request.body}"
    upstream.queue(Reply({"error": "first-secret-value is wrong"}, status=401))
    refused = run_eval(project, model, ["hi"], env=secrets, exit=100)
    recorded = run_eval(project, model, ["hi"], "-o", "out.html", "--mode", "fill", env=secrets)
    assert upstream.calls[1].path == "/v1/chat/completions?key=third-secret-value"
    assert upstream.calls[1].json["api_key"] == "third-secret-value"
    assert b"secret-value" not in all_written(project, refused, recorded)
    assert run_eval(project, model, ["hi"], "--mode", "replay").outputs == recorded.outputs
    assert "set MY_TOKEN" in run_eval(project, model, ["new"], "--mode", "fill", exit=100).errors[0]
    assert len(upstream.calls) == 2


def test_an_empty_key_does_not_borrow_the_vendor_s(project, upstream):
    model = provider("openai:m", apiBaseUrl=upstream.url, apiKey="{{ env.UNSET }}")
    assert "apiKey is empty" in run_eval(project, model, ["hi"], env=KEYS, exit=100).errors[0]
    assert not upstream.calls


def test_a_header_tells_recordings_apart(project, upstream):
    upstream.text = lambda request: request.headers["x-route"]
    models = [provider("openai:m", apiBaseUrl=upstream.url, headers={"X-Route": route}) for route in "ab"]
    assert run_eval(project, models, ["hi"], "-j", "1", env=KEYS).outputs == ["a", "b"]


@pytest.mark.parametrize(
    ("description", "said"),
    [
        ("bedrock:claude", "provider 'bedrock:claude' is not supported"),
        ("openai:image:dall-e-3", "provider 'openai:image:dall-e-3' is not supported"),
        ("openai:chat", "names no model"),
        ("openai:embedding:m", "gives embeddings, not text"),
        (provider("openai:m", mcp={"enabled": True}), "the setting 'mcp' of provider 'openai:m' is not supported"),
        (provider("openai:m", apiBaseUrl="{{ env.UNSET }}"), "apiBaseUrl is empty"),
        (provider("openai:m", headers="x"), "headers must be a map"),
        (provider("openai:m", tools="file://gone.json"), "gone.json"),
        (provider("openai:m", tools="file://tools.py:get"), "a setting that a script computes"),
    ],
)
def test_what_is_not_supported_is_named(project, description, said):
    assert said in run_eval(project, description, ["hi"], "--mode", "replay", exit=1).stderr


def test_a_setting_that_does_nothing_is_pointed_out(project, upstream):
    done = run_eval(project, provider("ollama:m", temprature=0), ["hi"], env={"OLLAMA_BASE_URL": upstream.url})
    assert "ignores the setting 'temprature'\n  hint: did you mean 'temperature'?" in done.stderr


def test_the_default_grader_follows_the_keys_and_replays_without_them(project, upstream):
    upstream.text = lambda _: claude(text(PASS))
    urls = dict.fromkeys(("ANTHROPIC_BASE_URL", "OPENAI_BASE_URL", "MISTRAL_API_BASE_URL"), upstream.url)
    tests = [asserting("llm-rubric", "is polite")]
    run_eval(project, "echo", tests, "--mode", "fill", env=urls | {"ANTHROPIC_API_KEY": KEY})
    run_eval(project, "echo", tests, "--mode", "fill", env=urls)
    run_eval(project, "echo", tests, "--mode", "replay", env=urls | {"OPENAI_API_KEY": KEY})
    assert [call.path for call in upstream.calls] == ["/v1/messages"]
    assert (
        "set OPENAI_API_KEY"
        in run_eval(project, "echo", [asserting("llm-rubric", "new")], env=urls, exit=100).errors[0]
    )


def test_embeddings_come_from_a_model_or_a_script(project, upstream):
    project.write("embed.py", "def call_embedding_api(text, options):\n    return {'embedding': [1, len(text)]}\n")
    sources = [provider(f"{id}:embedding:m", apiBaseUrl=upstream.url) for id in ("openai", "ollama")]
    tests = [asserting("similar", "ho", provider=source) for source in [*sources, "file://embed.py", "echo"]]
    done = run_eval(project, "echo", tests, env=KEYS, exit=100)
    assert done.passes == [True, True, True, False]
    assert "provider 'echo' gives no embeddings" in done.errors[3]


def test_a_fixture_is_graded_by_its_own_model_and_replays(checker, upstream):
    upstream.text = lambda _: PASS
    checker.fixture(
        "KB1",
        claim("graded", "'hello'", replies=[], providers=[provider("mellea:ollama", model="judge")])
        | asserting("llm-rubric", "greets"),
    )
    assert "--mode fill" in checker.run(exit=101).stdout
    checker.run("--mode", "fill", "--upstream", upstream.url)
    assert [(call.path, call.json["model"]) for call in upstream.calls] == [("/v1/chat/completions", "judge")]
    assert checker.run().outcomes == {"graded": "holds"}


@pytest.mark.once
def test_real_ollama_in_each_protocol_that_it_speaks(project, ollama):
    own = {"apiBaseUrl": ollama.url, "num_predict": 3, "temperature": 0}
    providers = [
        provider(f"ollama:chat:{MODEL}", **own),
        provider(f"ollama:completion:{MODEL}", **own),
        provider(f"openai:chat:{MODEL}", apiBaseUrl=f"{ollama.url}/v1", max_tokens=3),
        provider(f"openai:completion:{MODEL}", apiBaseUrl=f"{ollama.url}/v1", max_tokens=3),
        provider(f"openai:responses:{MODEL}", apiBaseUrl=f"{ollama.url}/v1", max_output_tokens=3),
        provider(f"anthropic:messages:{MODEL}", apiBaseUrl=ollama.url, max_tokens=3),
    ]
    live = run_eval(project, providers, ["hi"], "--mode", "fill", env=KEYS)
    assert [response["tokenUsage"]["completion"] for response in live.responses] == [3] * 6
    assert live.responses[0]["finishReason"] == live.responses[5]["finishReason"] == "length"
    assert live.outputs[0] == live.outputs[2] == live.outputs[5] != ""
    missing = run_eval(project, provider("ollama:chat:absent", **own), ["hi"], exit=100)
    assert "API error 404" in missing.errors[0]
    ollama.stop()
    assert run_eval(project, providers, ["hi"], "--mode", "replay").outputs == live.outputs


def gemini(*parts, finish="STOP"):
    usage = {"promptTokenCount": 10, "candidatesTokenCount": 2, "thoughtsTokenCount": 8, "totalTokenCount": 20}
    return Reply({"candidates": [{"content": {"parts": list(parts)}, "finishReason": finish}], "usageMetadata": usage})


def test_gemini_is_sent_roles_media_and_settings(project, upstream):
    upstream.handler = lambda _: gemini({"text": "o"}, {"text": "k"})
    turns = [("system", "terse"), ("user", "see\ndata:image/png;base64,AAAA"), ("assistant", "a cat")]
    prompt = json.dumps([{"role": role, "content": content} for role, content in turns])
    model = provider("google:gemini-2.5-flash", apiBaseUrl=upstream.url, temperature=0, responseSchema='{"a": 1}')
    done = run_eval(project, model, [prompt], env={"GEMINI_API_KEY": KEY})
    (request,) = upstream.requests
    assert (request.path, request.headers["x-goog-api-key"]) == ("/v1beta/models/gemini-2.5-flash:generateContent", KEY)
    assert request.json == {
        "system_instruction": {"parts": [{"text": "terse"}]},
        "contents": [
            {"role": "user", "parts": [{"text": "see"}, {"inlineData": {"mimeType": "image/png", "data": "AAAA"}}]},
            {"role": "model", "parts": [{"text": "a cat"}]},
        ],
        "generationConfig": {"temperature": 0, "response_schema": {"a": 1}, "response_mime_type": "application/json"},
    }
    assert done.outputs == ["ok"]
    assert done.responses[0]["cost"] == pytest.approx((10 * 0.3 + 10 * 2.5) / 1e6)
    assert KEY.encode() not in all_written(project, done)


def test_a_blocked_or_empty_gemini_reply_never_passes(project, upstream):
    call = {"functionCall": {"name": "book", "args": {}}}
    replies = iter([gemini({"text": "a"}, finish="SAFETY"), gemini({"text": ""}), Reply({}), gemini(call)])
    upstream.handler = lambda _: next(replies)
    model = provider("google:m", apiBaseUrl=upstream.url, apiKey=KEY)
    done = run_eval(project, model, list("abcd"), "-j", "1", exit=100)
    assert (done.passes, done.outputs[-1]) == ([False, False, False, True], [call])


def test_azure_has_its_own_path_key_and_defaults(project, upstream):
    upstream.handler = lambda _: chat(content='{"a": 1}')
    form = {"response_format": {"type": "json_object"}}
    done = run_eval(project, provider("azure:chat:d", apiHost=upstream.url + "/", apiKey=KEY, **form), ["hi"])
    (request,) = upstream.requests
    assert request.path == "/openai/deployments/d/chat/completions?api-version=2024-12-01-preview"
    assert request.headers["api-key"] == KEY
    sampling = {"max_tokens": 1024, "temperature": 0, "top_p": 1, "presence_penalty": 0, "frequency_penalty": 0}
    assert request.json == {"model": "d", "messages": HI} | sampling | form
    assert done.outputs == [{"a": 1}]
    assert KEY.encode() not in all_written(project, done)
    assert "needs `apiHost`" in run_eval(project, "azure:chat:d", ["hi"], exit=1).stderr


def test_list_prices_are_used_only_where_they_cannot_be_too_low(project, upstream):
    def answer(request):
        usage = {"prompt_tokens": int(request.json["messages"][0]["content"]), "completion_tokens": 50}
        return Reply({"choices": [{"message": {"content": "ok"}}], "usage": usage})

    upstream.handler = answer
    models = [("gpt-4o", {}), ("gpt-4o", {"service_tier": "priority"}), ("4o", {})]
    providers = [provider(f"openai:{name}", apiBaseUrl=upstream.url, **config) for name, config in models]
    tests = [{"vars": {"q": size}, "assert": [{"type": "cost", "threshold": 9}]} for size in ("100", "200000")]
    done = run_eval(project, providers, tests, env=KEYS, exit=100)
    assert done.passes == [True] + [False] * 5
    assert done.responses[0]["cost"] == pytest.approx(0.00075)


@pytest.mark.parametrize("name", ["openai:local", "judge"])
def test_a_grader_named_like_a_provider_has_its_settings(project, upstream, name):
    upstream.text = lambda _: PASS
    model = provider("openai:local", apiBaseUrl=upstream.url, apiKey=KEY) | {"label": "judge"}
    run_eval(project, model, [asserting("llm-rubric", "polite", provider=name)])
    assert [call.headers["authorization"] for call in upstream.calls] == [f"Bearer {KEY}"] * 2


def test_a_function_call_is_checked_against_the_functions(project, upstream):
    def answer(request):
        name, arguments = request.json["messages"][0]["content"].split(" ", 1)
        return chat(content=None, function_call={"name": name, "arguments": arguments})

    upstream.handler = answer
    functions = [{"name": "book", "parameters": {"required": ["day"]}}]
    model = provider("openai:m", apiBaseUrl=upstream.url, apiKey=KEY, functions=functions)
    calls = ['book {"day": 1}', "book {}", "book {", 'other {"day": 1}']
    tests = [{"vars": {"q": call}, "assert": [{"type": "is-valid-openai-function-call"}]} for call in calls]
    assert run_eval(project, model, tests, exit=100).passes == [True, False, False, False]


@pytest.mark.once
def test_a_real_model_that_babbles_is_no_grader(project, ollama):
    judge = provider(f"ollama:chat:{MODEL}", apiBaseUrl=ollama.url, num_predict=20, temperature=0)
    types = ["llm-rubric", "g-eval", "factuality", "model-graded-closedqa", "context-recall"]
    tests = [asserting(prefix + type, "polite", provider=judge) for type in types for prefix in ("", "not-")]
    live = run_eval(project, "echo", tests, "--mode", "fill", exit=100)
    assert all("no clear verdict" in error for error in live.errors)
    ollama.stop()
    assert run_eval(project, "echo", tests, "--mode", "replay", exit=100).errors == live.errors


def test_a_secret_that_a_script_repeats_reaches_no_grader_s_recording(project, upstream):
    project.write(
        "p.py",
        "def call_api(prompt, options, context):\n    key = options['config']['apiKey']\n"
        "    return {'output': key, 'metadata': {key: 1}}\n",
    )
    upstream.text = lambda _: PASS
    judge = provider("openai:m", apiBaseUrl=upstream.url, apiKeyRequired=False)
    test = asserting("llm-rubric", "polite", provider=judge)
    runs = [run_eval(project, provider("file://p.py", apiKey=KEY), [test], *mode) for mode in ([], ["--mode", "fill"])]
    assert KEY in upstream.calls[0].body.decode()
    assert KEY.encode() not in all_written(project, *runs)
