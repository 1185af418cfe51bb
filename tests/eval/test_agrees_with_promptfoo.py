"""Each folder of data/promptfoo is a config, with what promptfoo 0.126.0 gave for it in expected.json.

scripts/refresh_promptfoo_cases.py writes those files. A row marked "waived" differs on purpose.
"""

import json
import shlex
import shutil

import pytest
from helpers.paths import DATA

CASES = sorted(path.parent for path in DATA.glob("promptfoo/*/expected.json"))
ERROR = 2


def outcome(row, is_error, output):
    return {"success": row["success"], "error": is_error, "output": None if is_error else output}


def scores(row):
    return {"score": row["score"], **row["namedScores"]}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_every_row_agrees(project, case):
    expected = json.loads((case / "expected.json").read_text())
    shutil.copytree(case, project.path, dirs_exist_ok=True)
    arguments = shlex.split(project.read("arguments")) if (case / "arguments").exists() else []
    has_waivers = any("waived" in row for row in expected["rows"])

    code = None if has_waivers else expected["exitCode"]
    project.run("eval", "--no-cache", "--no-table", "-o", "out.json", *arguments, env={"TZ": "UTC"}, exit=code)

    results = project.json("out.json")["results"]
    assert [(row["testIdx"], row["promptIdx"]) for row in results["results"]] == [
        (row["testIdx"], row["promptIdx"]) for row in expected["rows"]
    ]
    for want, got in zip(expected["rows"], results["results"], strict=True):
        if "waived" not in want:
            output = got.get("response", {}).get("output")
            assert outcome(got, got["failureReason"] == ERROR, output) == outcome(
                want, want["error"], want["output"]
            ), (want, got.get("error"))
            assert scores(got) == pytest.approx(scores(want)), want
    if "promptScores" in expected and not has_waivers:
        got_scores = [prompt["metrics"]["namedScores"] for prompt in results["prompts"]]
        assert got_scores == [pytest.approx(named) for named in expected["promptScores"]]
