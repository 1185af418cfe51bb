"""Where a provider's request goes, and that it carries nothing of anyone else's."""

import json

import pytest
from helpers.provider_runs import asserting, provider, run_eval
from helpers.upstream import Reply

AZURE = {"AZURE_API_KEY": "k", "AZURE_DEPLOYMENT_NAME": "d", "AZURE_OPENAI_DEPLOYMENT_NAME": "judge"}
AZURE_PATH = "/openai/deployments/m/chat/completions"


def paths(upstream):
    return [call.path.partition("?")[0] for call in upstream.calls]


def test_addresses_come_from_the_vendors_variables_and_settings(project, upstream):
    url = upstream.url
    cases = [
        ("fireworks:m", {}, {"FIREWORKS_API_BASE_URL": f"{url}/f"}, "/f/chat/completions"),
        ("xai:responses:m", {}, {"XAI_API_BASE_URL": f"{url}/x"}, "/x/responses"),
        ("google:m", {}, {"PALM_API_HOST": url}, "/v1beta/models/m:generateContent"),
        ("azure:chat:m", {}, {"AZURE_OPENAI_API_HOST": url}, AZURE_PATH),
        ("azure:chat:m", {}, {"AZURE_API_HOST": url, "AZURE_API_BASE_URL": f"{url}/b"}, f"/b{AZURE_PATH}"),
        ("openai:chat:m", {}, {"OPENAI_BASE_URL": f"{url}/own"}, "/own/chat/completions"),
        ("openai:chat:m", {}, {}, "/config/chat/completions"),
        ("anthropic:m", {"apiHost": url}, {}, "/v1/messages"),
        ("ollama:chat:m", {"apiHost": url}, {}, "/api/chat"),
        ("ollama:chat:m", {}, {"OLLAMA_BASE_URL": f"{url}/v1/"}, "/api/chat"),
    ]
    models = [provider(id, apiKey="k", **config) | {"env": env} for id, config, env, _ in cases]
    config = {"env": {"OPENAI_BASE_URL": f"{url}/config"}}
    run_eval(project, models, ["hi"], "-j", 1, "--no-cache", config=config, env={"OPENAI_API_HOST": url}, exit=None)
    assert paths(upstream) == [path for *_, path in cases]


def test_anthropics_headers_are_sent_and_a_replay_does_without_them(project, upstream):
    upstream.handler = lambda _: Reply({"content": [{"type": "text", "text": "a"}]})
    claude = provider("anthropic:m", apiKey="k", apiBaseUrl=upstream.url)
    run_eval(project, claude, ["hi"], "--mode", "fill", env={"ANTHROPIC_CUSTOM_HEADERS": "X-Team: a\nX-Route: b:c"})
    assert [upstream.calls[0].headers[name] for name in ("x-team", "x-route")] == ["a", "b:c"]
    assert run_eval(project, claude, ["hi"], "--mode", "replay").outputs == ["a"]


@pytest.mark.parametrize(
    ("keys", "type", "expected"),
    [
        (AZURE | {"ANTHROPIC_API_KEY": "k", "GOOGLE_API_KEY": "k"}, "llm-rubric", ["azure"]),
        (AZURE | {"OPENAI_API_KEY": "k"}, "llm-rubric", ["openai"]),
        ({"AZURE_API_KEY": "k", "ANTHROPIC_API_KEY": "k"}, "llm-rubric", ["anthropic"]),
        (AZURE | {"AZURE_OPENAI_EMBEDDING_DEPLOYMENT_NAME": "e", "MISTRAL_API_KEY": "k"}, "similar", ["azure"]),
        ({"ANTHROPIC_API_KEY": "k", "MISTRAL_API_KEY": "k"}, "similar", []),
        ({"MISTRAL_API_KEY": "k"}, "llm-rubric", ["mistral"]),
        ({"MISTRAL_API_KEY": "k", "GOOGLE_APPLICATION_CREDENTIALS": "account.json"}, "llm-rubric", []),
    ],
)
def test_the_default_grader_is_the_one_that_promptfoo_would_ask(project, upstream, keys, type, expected):
    urls = {
        f"{name}_API_BASE_URL": f"{upstream.url}/{name.lower()}" for name in ("OPENAI", "AZURE", "GOOGLE", "MISTRAL")
    }
    urls["ANTHROPIC_BASE_URL"] = f"{upstream.url}/anthropic"
    run_eval(project, "echo", [asserting(type, "polite")], env=urls | keys | {"HOME": str(project.path)}, exit=None)
    assert sorted({path.split("/")[1] for path in paths(upstream)}) == expected


def test_a_tests_own_options_are_no_settings_of_the_provider(project, upstream):
    grader = provider("openai:chat:judge", apiBaseUrl=upstream.url, apiKey="graders-own-key")
    models = [provider(id, apiBaseUrl=upstream.url, apiKey="k") for id in ("openrouter:m", "ollama:completion:m")]
    models[0]["config"]["provider"] = {"order": ["acme"]}
    run_eval(project, models, [{"options": {"provider": grader, "suffix": "!", "seed": 7}}], "-j", 1)
    routed, completed = (call.json for call in upstream.calls)
    assert (routed["provider"], routed["seed"]) == ({"order": ["acme"]}, 7)
    assert completed["prompt"] == "hi!"
    assert "suffix" not in completed


def test_a_command_is_not_given_a_graders_key(project, upstream):
    upstream.text = lambda _: '{"pass": true}'
    grader = provider("openai:chat:judge", apiBaseUrl=upstream.url, apiKey="graders-own-key")
    project.write("keep.sh", 'printf %s "$3" > context.json; echo done')
    test = {"options": {"provider": grader}} | asserting("llm-rubric", "polite", provider=grader)
    run_eval(project, "exec:sh keep.sh", [test])
    context = project.json("context.json")
    assert context["test"]["assert"][0]["value"] == "polite"
    assert "graders-own-key" not in json.dumps(context)
