"""Assertions in promptfoo configs.

Each line of data/assertions/rows.jsonl is a test for the echo provider, with the outcome, score and named scores that
promptfoo 0.126.0 gave it. `ours` marks the rows where we differ. The other files there are what those tests refer to.
"""

import json
import shutil

from helpers.paths import DATA


def evaluate(project, tests, exit, provider="echo"):
    config = {"providers": [provider], "prompts": ["{{out}}"], "tests": tests}
    project.write("promptfooconfig.yaml", json.dumps(config, indent=1, ensure_ascii=False))
    done = project.run("eval", "--no-cache", "--no-table", "-o", "out.json", exit=exit)
    done.rows = project.json("out.json")["results"]["results"] if exit != 1 else None
    return done


def summarize(row):
    outcome = "error" if row.get("failureReason") == 2 else "pass" if row["success"] else "fail"
    named = {name: round(score, 6) for name, score in (row.get("namedScores") or {}).items()}
    return [outcome, round(row["score"], 6), *([named] if named else [])]


def one(**assertion):
    return {"vars": {"out": "x"}, "assert": [assertion]}


def test_rows_get_promptfoos_outcomes_and_scores(project):
    shutil.copytree(DATA / "assertions", project.path, dirs_exist_ok=True)
    cases = [json.loads(line) for line in project.read("rows.jsonl").splitlines()]
    rows = evaluate(project, [case["test"] for case in cases], exit=100).rows
    wrong = [
        (case, summarize(row))
        for case, row in zip(cases, rows, strict=True)
        if summarize(row) != case.get("ours", case["promptfoo"])
    ]
    assert wrong == []


def test_what_is_unsupported_is_an_error_that_names_it(project):
    project.write("prompt.js", "module.exports = () => 'x'")
    tests = [
        one(type="not-is-sql"),
        one(type="not-raises"),
        one(type="llm-rubric", value="r", rubricPrompt="file://prompt.js"),
        one(type="g-eval", value="r", rubricPrompt={"steps": "s"}),
        {"vars": {"out": "{ " * 15000}, "assert": [{"type": "not-contains-json"}]},
        {"vars": {"out": "a" * 15000}, "assert": [{"type": "levenshtein", "value": "b" * 15000, "threshold": 15000}]},
    ]
    rows = evaluate(project, tests, exit=100).rows
    assert [summarize(row)[0] for row in rows] == ["error"] * 6
    parts = [
        "'is-sql' is not supported",
        "needs a mellea provider",
        "from a script",
        "for 'g-eval'",
        "gave up",
        "too long",
    ]
    for part, row in zip(parts, rows, strict=True):
        assert part in row["error"]


def test_a_near_miss_of_a_key_is_refused_and_another_warns_once(project):
    assert "did you mean 'threshold'?" in evaluate(project, [one(type="is-json", treshold=1)], exit=1).stderr
    assert "normal form 'NFX'" in evaluate(project, [one(type="equals", normalizeUnicode="NFX")], exit=1).stderr
    done = evaluate(project, [one(type="equals", value="x", owner="me")] * 2, exit=0)
    assert done.stderr.count("ignoring the unknown key 'owner'") == 1


def test_tool_calls_are_checked_against_tools_from_a_file(project):
    parameters = {"properties": {"seats": {"type": "integer"}}}
    project.write("tools.json", [{"type": "function", "function": {"name": "book", "parameters": parameters}}])
    assertion = {"type": "is-valid-openai-tools-call", "transform": "JSON.parse(output)"}
    calls = [("book", '{"seats": 2}'), ("book", '{"seats": "two"}'), ("pay", "{}"), ("book", "{")]
    tests = [
        {"vars": {"out": json.dumps([{"function": {"name": name, "arguments": arguments}}])}, "assert": [assertion]}
        for name, arguments in calls
    ]
    rows = evaluate(project, tests, exit=100, provider={"id": "echo", "config": {"tools": "file://tools.json"}}).rows
    assert rows[0]["success"]
    for part, row in zip(["at .seats", "no tool 'pay'", "not JSON"], rows[1:], strict=True):
        assert part in row["gradingResult"]["reason"]
