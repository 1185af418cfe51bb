"""`stilltrue status`: the age, verdict and fixture of each entry."""

import json
from datetime import timedelta

import pytest
from helpers.claims import claim
from helpers.clock import NOW, stopped_at
from helpers.paths import ROOT


def day(offset=0):
    return (NOW + timedelta(days=offset)).date().isoformat()


@pytest.fixture
def notes(project):
    for entry in ("KB1", "KB2", "KB7"):
        project.write(f"fixtures/{entry.lower()}.yaml", {"entry": entry, "tests": [claim("one")]})
    return project.write(
        "fixtures/known-behaviours.md",
        f"""
        Entries end with **Ref**: or **Verified**: markers.
        ## KB1: a
        **Ref**: a page
        **Last-validated**: {day(-10)} | **Verdict**: regressed on mellea 0.6.0 (model m)
        ## KB2: b
        **Verified:** in the source. Status: empirically observed. Last-validated: {day(-40)}
        ## KB3: c
        `Ref: in code`
        ## KB4: d
        Last-validated: 03/04/2026
        ## KB5: e
        Last-validated: {day(30)}
        """,
    )


def status_rows(project, *arguments, exit=0):
    lines = project.run("status", *arguments, exit=exit, env=stopped_at() | {"PATH": ""}).stdout.splitlines()
    return [" ".join(line.split()) for line in lines]


def test_status_shows_each_entry_without_running_python(project, notes):
    assert status_rows(project) == [
        "Entry Citation Last validated Age Last verdict Fixture",
        f"KB1 Ref {day(-10)} 10 days regressed on 0.6.0 kb1.yaml",
        f"KB2 Verified, empirically observed {day(-40)} 40 days - kb2.yaml",
        "KB3 - never - - none",
        "KB4 - 03/04/2026 unknown - none",
        f"KB5 - {day(30)} in the future - none",
        "",
        "5 entries in fixtures/known-behaviours.md",
        "Entries without a fixture: KB3, KB4, KB5",
        "Fixtures without an entry: kb7.yaml",
        "Dates that name no certain day (write YYYY-MM-DD): KB4",
    ]


def test_max_age_fails_on_old_missing_and_doubtful_dates(project, notes):
    assert status_rows(project, "--max-age", 39, exit=100)[-1].endswith("days): KB2, KB3, KB4, KB5")
    status = json.loads(project.run("status", "--max-age", 40, "--json", exit=100, env=stopped_at()).stdout)
    assert [entry["id"] for entry in status["entries"] if entry["stale"]] == ["KB3", "KB4", "KB5"]
    project.write("fresh.md", f"KB1: a\nLast-validated: {day()}\n")
    project.run("status", "--kb", "fresh.md", "--max-age", 0, env=stopped_at())


def test_status_takes_the_last_verdict_from_runs_with_that_document(project, checker, notes):
    checker.run("--filter", "KB1", "--accept", env=stopped_at())
    assert "verified on 0.7.0 kb1.yaml" in status_rows(project)[1]
    project.write("copy.md", notes.read_text())
    assert "regressed on 0.6.0" in status_rows(project, "--kb", "copy.md")[1]
    notes.write_text(notes.read_text().replace("a page", "another page"))
    assert "verified on 0.7.0, edited since" in status_rows(project)[1]


def test_status_says_what_it_needs(project, notes):
    assert "--max-age takes a whole number of days, not '3w'" in project.run("status", "--max-age=3w", exit=1).stderr
    notes.unlink()
    assert "name it with --kb FILE" in project.run("status", exit=1).stderr


def test_every_entry_of_the_shipped_document_has_a_fixture_and_a_citation(project):
    entries = json.loads(project.run("status", ROOT / "fixtures", "--json").stdout)["entries"]
    assert len(entries) > 10
    assert [entry["id"] for entry in entries if not (entry["fixture"] and entry["citations"])] == []
