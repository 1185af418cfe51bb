"""What release 0.1.0 stored opens whole. It wrote all in data/release-0.1.0/ but the fixtures and the document."""

import json
import shutil
from pathlib import Path

import pytest
from helpers.paths import ROOT

RELEASED = ROOT / "tests/data/release-0.1.0"


@pytest.fixture(autouse=True)
def released(project):
    shutil.copytree(RELEASED, project.path, dirs_exist_ok=True)


def test_baseline_1_is_compared_and_its_entries_wait_for_one_accept(project, checker):
    old = project.json("fixtures/baseline.json")
    assert old["format"] == 1
    done = checker.run()
    assert done.verdicts == {"KB1": "unreviewed", "KB2": "disputed"}
    assert [(item["baseline"], item["change"]) for item in done.claims.values()] == [("holds", None), ("fails", None)]

    assert checker.run("--accept", "--filter", "KB1").verdicts == {"KB1": "verified"}
    new = project.json("fixtures/baseline.json")
    assert (new["format"], new["entries"]["KB2"]) == (2, old["entries"]["KB2"])


def test_history_1_reads_as_it_did(project):
    ledger = Path(json.loads(project.run("history", "--json").stdout)["ledger"])
    ledger.parent.mkdir(parents=True)
    shutil.copy(RELEASED / "history.sqlite", ledger)
    expected = project.json("history.json")
    assert expected["runs"] == 2
    assert json.loads(project.run("history", "--json").stdout) == expected | {"ledger": str(ledger)}


def test_report_1_loses_nothing(project):
    said = project.run("report", "report.json", "-o", "again.json", "-o", "again.html").stdout
    assert project.json("again.json") == project.json("report.json")
    assert "2 entries: 1 verified, 1 disputed" in said
    assert "The text is left as it is." in project.read("again.html")


def test_report_1_earns_no_date(project):
    before = project.read("fixtures/known-behaviours.md")
    assert "from stilltrue 0.1.0" in project.run("report", "report.json", "--stamp", exit=1).stderr
    assert project.read("fixtures/known-behaviours.md") == before
