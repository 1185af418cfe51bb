"""No secret is written, under whatever name it travels; and hiding one changes no recording's identity."""

import base64
import json
import shutil
from pathlib import Path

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

    rotated = env | {
        "APP_PASSWORD": "",
        "TENANT": "r0tated81LmNoPq7",
        "DATABASE_URL": "postgres://app:0ther1@db/orders",
    }
    assert run_eval(project, model, tests, "--mode", "replay", env=rotated, exit=100).outputs == done.outputs


def test_prompts_that_differ_only_in_a_secret_do_not_share_a_recording(project, upstream):
    env = {"A_TOKEN": "first-0123456789ab", "B_TOKEN": "other-ba9876543210", "A_PASS": "hunter2", "B_PASS": "hunter3"}
    model = provider("openai:m", apiBaseUrl=upstream.url, apiKeyRequired=False)
    tests = [f"check {secret}" for secret in env.values()]
    for mode in ["fill", "replay"]:
        done = run_eval(project, model, tests, "--mode", mode, "-j", "1", env=env)
        assert done.outputs == ["reply 1", "reply 2", "reply 3", "reply 4"]
    assert not any(secret.encode() in all_written(project, done) for secret in env.values())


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
