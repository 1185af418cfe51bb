"""`stilltrue check` beside the same probes under pytest and promptfoo, all on one installation of real mellea."""

import dataclasses
import functools
import json
import shutil

import eval_rows
import model_server
import yaml
from measure import Command, expect, expect_counts
from row import Contest, Peer
from tools import BINARY, HERE, ROOT, mellea_python, pytest_argv, pytest_environment

CLAIMS = 150
MODEL = model_server.MODEL
PYTEST_CLAIMS = f"""\
import pytest
from mellea import start_session

@pytest.mark.vcr
@pytest.mark.parametrize("number", range({CLAIMS}))
def test_claim(number):
    assert f"topic {{number}}." in str(start_session("ollama", "{MODEL}").instruct(f"Explain topic {{number}}."))
"""
PROMPTFOO_PROVIDER = f"""\
from mellea import start_session

def call_api(prompt, options, context):
    return {{"output": str(start_session("ollama", "{MODEL}").instruct(prompt))}}
"""


def claims_in(report):
    return [(entry, claim) for entry in json.loads(report.read_text())["entries"] for claim in entry["claims"]]


def check(place, judge, *arguments, **options):
    def read_report(_):
        judge([claim for _, claim in claims_in(place.folder / "report.json")])

    argv = [BINARY, "check", "--python", mellea_python(), "-o", "report.json", *arguments]
    return Command(argv, place.folder, read_report, **options)


def under_pytest(place, count, *flags, env):
    def all_passed(output):
        expect_counts(output, passed=count, failed=0, error=0)

    return Command(pytest_argv(*flags), place.folder, all_passed, env=pytest_environment() | env)


def one_call_claims(place):
    def all_hold(claims):
        expect("outcomes", [claim["outcome"] for claim in claims], ["holds"] * CLAIMS)

    @functools.cache
    def record():
        under_pytest(place, CLAIMS, "--record-mode=once", "-n", "2", env=host).run()

    def replaying(*flags, **env):
        record()
        return under_pytest(place, CLAIMS, *flags, env=host | env)

    def promptfoo():
        def all_passed(output):
            expect_counts(output, passed=CLAIMS, failed=0, error=0)

        provider = {"id": "file://provider.py", "config": {"pythonExecutable": mellea_python(), "workers": 2}}
        tests = [{"vars": {"number": number}, "assert": assertions[number]} for number in range(CLAIMS)]
        config = {"prompts": ["Explain topic {{number}}."], "providers": [provider], "tests": tests}
        place.write("promptfooconfig.yaml", json.dumps(config))
        place.write("provider.py", PROMPTFOO_PROVIDER)
        command = eval_rows.promptfoo(place, CLAIMS, "--no-cache", env=host)
        return dataclasses.replace(command, check=all_passed, exit=0)

    host = {"OLLAMA_HOST": f"{place.url}/delay/0"}
    assertions = [[{"type": "contains", "value": f"topic {number}."}] for number in range(CLAIMS)]
    tests = [
        {"id": f"claim-{number}", "probe": f"m.instruct('Explain topic {number}.')", "assert": assertions[number]}
        for number in range(CLAIMS)
    ]
    place.write("fixtures/kb_01.yaml", json.dumps({"entry": "KB1", "tests": tests}))
    place.write("test_claims.py", PYTEST_CLAIMS)
    check(place, all_hold, "--mode", "record", "--upstream", host["OLLAMA_HOST"]).run()
    peers = [
        Peer("pytest", replaying, 3),
        Peer("pytest-xdist, 2 workers", lambda: replaying("-n", "2"), 2),
        Peer("pytest, loading no certificates", lambda: replaying(SSL_CERT_DIR="/etc/ssl/certs")),
        Peer("promptfoo, 2 Python workers", promptfoo, 4),
    ]
    yield Contest(f"`check`, {CLAIMS} one-call claims, replayed", check(place, all_hold), peers)


def cases_of(entry, claim):
    """A job for the worker's run_probe() for each probe that the claim ran, with the calls that it made."""
    fixture = yaml.safe_load((ROOT / entry["fixture"]).read_bytes())
    test = next(test for test in fixture["tests"] if test["id"] == claim["id"])
    variables = fixture.get("defaultTest", {}).get("vars", {}) | test.get("vars", {})
    backend = claim["provider"].split(":")[1]
    job = {"backend": backend, "setup": fixture.get("setup"), "probe": test.get("probe"), "vars": variables}
    if "experiment" not in claim:
        calls = claim["details"]["calls"]
        providers = test.get("providers") or fixture.get("providers", [])
        models = [each["config"]["model"] for each in providers if "config" in each and backend in each["id"]]
        yield job | {"model": (*models, MODEL)[0], "calls": calls, "evidence": claim["details"]}
    for sample in claim.get("samples") or []:
        arm = test.get("arms", {}).get(sample["arm"]) or {}
        path = "api/chat" if backend == "ollama" else "v1/chat/completions"
        replies = [model_server.completion(path, text) for text in sample["replies"]]
        yield job | {
            "model": claim["model"]["name"],
            "probe": arm.get("probe", job["probe"]),
            "vars": variables | sample["vars"] | arm.get("vars", {}),
            "seed": sample["seed"],
            "calls": [{"path": f"/{path}", "request": None, "status": 200, "response": reply} for reply in replies],
            "evidence": {},
        }


def shipped_claims(place, *selection):
    def as_in_baseline(claims):
        expect("changed claims", [claim["id"] for claim in claims if claim["outcome"] != claim["baseline"]], [])

    def same_probes():
        cases = [case for found in claims_in(place.folder / "report.json") for case in cases_of(*found)]
        listed = place.write("cases.json", json.dumps(cases))
        shutil.copy(HERE / "probes_under_pytest.py", place.folder / "test_probes.py")
        with model_server.running(listed) as url:
            under_pytest(place, len(cases), "--record-mode=once", "-n", "2", env={"MODEL_SERVER": url}).run()
        return under_pytest(place, len(cases), env={"MODEL_SERVER": url})

    ours = check(place, as_in_baseline, ROOT / "fixtures", *selection)
    yield Contest("`check`, the shipped claims and experiments", ours, [Peer("pytest", same_probes, 2)])


ROWS = {"claims": one_call_claims, "shipped": shipped_claims}
