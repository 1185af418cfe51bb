"""`stilltrue matrix`, on real releases of mellea."""

import json
import sys

import pytest
from helpers.changing_claims import write_changing_claims


def test_matrix_puts_changed_rows_first_and_loses_only_the_column_that_will_not_run(project, mellea_python):
    write_changing_claims(project)
    done = project.run("matrix", "0.4.2", "missing.whl", sys.executable, mellea_python, "-o", "m.json", exit=101)
    report = project.json("m.json")
    assert [column["mellea"] for column in report["columns"]] == ["0.4.2", None, None, "0.7.0"]
    assert [bool(column["problem"]) for column in report["columns"]] == [False, True, True, False]
    rows = [(row["id"], row["changed"], [cell and cell["outcome"] for cell in row["cells"]]) for row in report["rows"]]
    assert rows == [
        ("says-slot", True, ["holds", None, None, "fails"]),
        ("steady", False, ["holds", None, None, "holds"]),
        ("comes-and-goes", False, ["holds", None, None, "holds"]),
        ("only-new", False, ["skipped", None, None, "holds"]),
    ]
    assert "stub" in report["rows"][0]["cells"][3]["observed"]
    assert "'missing.whl' names no mellea" in done.stdout
    assert json.loads(project.run("history", "--json").stdout)["runs"] == 2


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("matrix", "name the versions of mellea to compare"),
        ("matrix 0.7.0 --filter nothing", "no claim matches the filter 'nothing'"),
        ("matrix 0.7.0 --mode record", "each version would replace the recordings"),
    ],
)
def test_bad_usage_is_refused_before_anything_is_installed(project, command, message):
    write_changing_claims(project)
    assert message in project.run(*command.split(), exit=1).stderr
