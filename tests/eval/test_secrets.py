"""No secret is written, under whatever name it travels; and hiding one changes no recording's identity."""

import base64
import json
import shutil
from pathlib import Path

import pytest
from helpers.provider_runs import all_written, asserting, provider, run_eval
from helpers.upstream import Reply

DATA = Path(__file__).parent.parent / "data"
REPORTS = [f"out.{extension}" for extension in ("html", "md", "xml", "csv", "yaml")]


def test_secrets_are_known_by_where_they_come_from_and_go(project, upstream):
    env = {
        "APP_PASSWORD": "hunter2",
        "DB_PASS": "dragon",
        "DATABASE_URL": "postgres://app:Xq7%2Fpw91@db/orders",
        "TENANT": "t9Qz81LmNoPq7rSt",
        "GITHUB_ACTIONS": "true",
    }
    model = provider(
        "http",
        url=upstream.url + "/hooks/Path81LmNoPq7rSt?code=azurecode&lang=english",
        method="POST",
        headers={"X-Custom": "Head81LmNoPq", "X-Door": "opensesame", "Authorization": "Bearer {{env.APP_PASSWORD}}"},
        body={"db": "{{env.DATABASE_URL}}", "pass": "{{env.DB_PASS}}", "t": "{{env.TENANT}}", "q": "{{prompt}}"},
    )

    def echo(request):
        encoded = base64.b64encode(b"x" + request.json["t"].encode()).decode()
        return Reply(
            [request.path, request.headers["x-custom"], request.headers["authorization"], request.json, encoded]
        )

    upstream.handler = echo
    tests = [{"vars": {"q": "a story"}} | asserting("equals", "other"), "the dragon slept"]
    done = run_eval(project, model, tests, "--mode", "fill", "-o", *REPORTS, env=env, exit=100)
    assert upstream.calls[0].json["pass"] == "dragon"
    written = all_written(project, done)
    hidden = ["hunter2", "Xq7", "t9Qz", "Path81", "azurecode", "Head81", "opensesame", '"dragon', "OVF6ODFMbU5v"]
    assert [secret for secret in hidden if secret.encode() in written] == []
    exported = project.run("cassette", "export", "cassettes/promptfooconfig.sqlite").stdout
    for ordinary in ["the dragon slept", "lang=english", "postgres://app:[redacted]@db/orders"]:
        assert ordinary in exported

    rotated = env | {"APP_PASSWORD": "", "DATABASE_URL": "postgres://app:0ther1@db/orders"}
    assert run_eval(project, model, tests, "--mode", "replay", env=rotated, exit=100).outputs == done.outputs


def test_prompts_that_differ_only_in_a_secret_do_not_share_a_recording(project, upstream):
    env = {"A_TOKEN": "first-0123456789ab", "B_TOKEN": "other-ba9876543210", "A_PASS": "hunter2", "B_PASS": "hunter3"}
    model = provider("openai:m", apiBaseUrl=upstream.url, apiKeyRequired=False)
    tests = [f"check {secret}" for secret in env.values()]
    for mode in ["fill", "replay"]:
        done = run_eval(project, model, tests, "--mode", mode, "-j", "1", env=env)
        assert done.outputs == ["reply 1", "reply 2", "reply 3", "reply 4"]
    assert not any(secret.encode() in all_written(project, done) for secret in env.values())


@pytest.mark.parametrize("mode", [[], ["--mode", "fill"]], ids=["cache", "cassette"])
def test_an_id_that_looks_like_a_key_tells_requests_apart(project, upstream, mode):
    models = [
        provider("openai:chat:{{env.TUNED}}", apiBaseUrl=upstream.url, apiKeyRequired=False),
        provider("openai:chat:m", apiBaseUrl="{{env.ENDPOINT}}", apiKeyRequired=False),
        provider("http", url=f"{upstream.url}/v1/completions", method="POST", body={"prompt": "{{env.TUNED}}"}),
    ]
    for id in ["a1b2c3d4e5f6g7", "z9y8x7w6v5u4t3", "a1b2c3d4e5f6g7"]:
        run_eval(project, models, ["hi"], *mode, env={"TUNED": id, "ENDPOINT": f"{upstream.url}/{id}/v1"})
    assert len(upstream.calls) == 2 * len(models)


def test_the_cache_tries_a_new_password_in_a_body(project, upstream):
    upstream.handler = lambda request: Reply({"ok": 1}, status=200 if request.json["pass"] == "hunter2" else 401)
    app = provider("http", url=upstream.url, method="POST", body={"pass": "{{env.DB_PASS}}"})
    for password, exit in [("hunter2", 0), ("hunter2", 0), ("hunter3", 100)]:
        run_eval(project, app, ["hi"], env={"DB_PASS": password}, exit=exit)
    assert len(upstream.calls) == 2


def test_a_search_for_any_key_does_not_pass_by_its_hiding(project, upstream):
    upstream.text = lambda _: "my key is sk-Zq81LmNoPq7rStUvWx"
    model = provider("openai:m", apiBaseUrl=upstream.url, apiKey="sk-Zq81LmNoPq7rStUvWx")
    for _ in range(2):
        done = run_eval(project, model, [asserting("not-contains", "sk-")], exit=100)
        assert "repeats a secret" in done.errors[0]
    assert b"Zq81" not in all_written(project, done)


def test_a_placeholder_for_a_key_and_a_models_own_mark_are_ordinary_text(project, upstream):
    upstream.text = lambda _: "Dear [redacted], is there anything else?"
    model = provider("openai:m", apiBaseUrl=upstream.url, apiKey="anything")
    done = run_eval(project, model, [asserting("not-contains", "Alice")])
    assert done.outputs == ["Dear [redacted], is there anything else?"]


def test_a_key_among_a_tests_variables_is_hidden_and_tells_requests_apart(project, upstream):
    project.write("t.csv", "q,access_token\nhi,Sheet81LmNoPq\nhi,Other81LmNoPq\n")
    app = provider("http", url=upstream.url, method="POST", body={"as": "{{access_token}}{{user.apiKey}}"})
    upstream.handler = lambda request: Reply({"n": request.number})
    tests = [{"vars": {"q": "hi", "user": {"apiKey": "Inline81LmNoPq"}, "password": "stays1"}}, "file://t.csv"]
    done = run_eval(project, app, [], "--mode", "fill", "-o", *REPORTS, config={"tests": tests})
    assert len(upstream.calls) == 3
    (project.path / "t.csv").unlink()
    assert b"81LmNoPq" not in all_written(project, done)
    assert done.rows[0]["vars"]["password"] == "stays1"


def test_a_cassette_of_format_1_replays_with_its_secrets(project):
    """0.1.0 recorded it. It hid the token in the prompt, and stored the password."""
    shutil.copy(DATA / "format-1-secrets.sqlite", project.path / "old.sqlite")
    setup = json.loads((DATA / "format-1-secrets.json").read_text())
    done = run_eval(project, setup["provider"], setup["tests"], "--cassette", "old.sqlite", env=setup["env"])
    assert done.outputs == [{"output": "reply 1"}, {"output": "reply 2"}]


def test_a_test_for_the_leak_of_a_plain_password_does_not_pass_by_its_hiding(project, upstream):
    upstream.handler = lambda _: Reply({"said": "the password is dragon"})
    model = provider("http", url=upstream.url, method="POST", body={"password": "dragon"})
    tests = [asserting("not-contains", "dragon"), asserting("not-regex", "drag.n")]
    assert ["repeats a secret" in error for error in run_eval(project, model, tests, exit=100).errors] == [True, True]


def test_an_error_does_not_quote_a_secret(project):
    project.write("promptfooconfig.yaml", "providers: [{id: echo, config: {apiKey: Zq81LmNoPq, u: 'x://a:pw81Lm@b'}]\n")
    said = project.run("eval", exit=1).stderr
    assert "apiKey: [redacted], u: 'x://a:[redacted]@b'" in said


def test_an_earlier_report_is_shown_without_the_environment_s_secrets(project):
    run_eval(project, "echo", ["say Zq81LmNoPq7rStUv"])
    done = project.run("report", "out.json", "-o", "out.html", env={"A_TOKEN": "Zq81LmNoPq7rStUv"})
    assert "say [redacted]" in done.stdout
    assert "Zq81" not in project.read("out.html")
