"""`stilltrue history`, after runs on real mellea."""

import json
from pathlib import Path

from helpers.changing_claims import write_changing_claims
from helpers.claims import claim


def test_history_shows_what_differed_and_which_claims_are_flaky(project, checker):
    checker.fixture("KB1", claim("moody", "import os; os.environ['MOOD']", "good"))
    checker.fixture("KB2", claim("edited"))
    assert "No runs of the fixtures in fixtures yet" in project.run("history").stdout
    checker.run(env={"MOOD": "good"})
    checker.fixture("KB2", claim("edited", "2"))
    when = checker.run(env={"MOOD": "bad"}, exit=100).report["started"][:16].replace("T", " ")

    rows = [" ".join(line.split()) for line in project.run("history").stdout.splitlines()]
    assert rows[1:3] == [
        f"KB1 disputed {when} 0.7.0 1 unreviewed nothing",
        f"KB2 disputed {when} 0.7.0 1 unreviewed the fixture",
    ]
    flaky = rows.index("Flaky claims, which flip with nothing else changed")
    assert f"KB2/edited@mellea:ollama {when} holds -> fails the fixture" in rows[:flaky]
    assert rows[flaky + 2 : flaky + 4] == [f"KB1/moody@mellea:ollama {when} holds -> fails 1 none", ""]
    assert "pydantic" in rows[-2]

    one = json.loads(project.run("history", "kb2", "--json").stdout)
    assert [period["verdict"] for period in one["verdicts"]["KB2"]] == ["unreviewed", "disputed"]
    assert one["flips"] == []

    project.write("other/kb.yaml", {"entry": "KB1", "tests": [claim("moody")]})
    assert "No runs" in project.run("history", "other").stdout


def test_a_damaged_ledger_costs_no_run(project, checker):
    checker.fixture("KB1", claim("one"))
    ledger = Path(json.loads(project.run("history", "--json").stdout)["ledger"])
    ledger.parent.mkdir(parents=True)
    ledger.write_text("not a database, but long enough to be taken for the start of one" * 10)
    assert "warning: cannot use the history" in checker.run().stderr
    assert "move the file away" in project.run("history", exit=1).stderr
    assert "warning: cannot use the history" in project.run("status", "--kb", project.write("kb.md", "KB1: a")).stderr


def test_an_unknown_entry_is_refused(project):
    write_changing_claims(project)
    message = "'KB7' is not a file or a folder, nor an entry of the fixtures in fixtures"
    assert message in project.run("history", "KB7", exit=1).stderr
