"""The shipped fixtures notice edits to real mellea that change an entry's behaviour, and no others."""

import json
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from helpers.mutations import HARMLESS_EDITS, MUTATIONS
from helpers.paths import ROOT

pytestmark = pytest.mark.once

FIXTURES = ROOT / "fixtures"
BASELINE = json.loads((FIXTURES / "baseline.json").read_text())["entries"]


@pytest.fixture(scope="session")
def installed_mellea(mellea_python):
    locate = "import importlib.util; print(importlib.util.find_spec('mellea').origin)"
    return Path(subprocess.check_output([mellea_python, "-c", locate], text=True).strip()).parent


@pytest.fixture
def check_edited(project, mellea_python, installed_mellea):
    """Runs `check` on an edited copy of mellea, which shadows the installed one, and returns the report's entries."""

    def check(edits, *selection, exit):
        package = shutil.copytree(installed_mellea, project.path / "edited/mellea")
        for edit in edits:
            source = (package / edit.file).read_text()
            assert edit.old in source, f"{edit.file} does not hold {edit.old!r}"
            (package / edit.file).write_text(source.replace(edit.old, edit.new))
        arguments = ("check", *selection, "--python", mellea_python, "-o", "report.json")
        project.run(*arguments, env={"PYTHONPATH": str(package.parent)}, exit=exit)
        return project.json("report.json")["entries"]

    return check


def fixture_of(entry):
    return FIXTURES / f"kb_{int(entry.removeprefix('KB')):02}.yaml"


def without_experiments(*entries):
    """Their samples are most of a run, and an edit to a prompt only makes their recordings miss."""
    claims = [(entry, key, claim) for entry in entries for key, claim in BASELINE[entry]["claims"].items()]
    return [f"--filter={entry}/{key}" for entry, key, claim in claims if "model" not in claim]


def test_every_entry_has_two_mutations():
    counts = Counter(fixture_of(mutation.entry) for mutation in MUTATIONS)
    assert [path.name for path in FIXTURES.glob("kb_*.yaml") if counts[path] < 2] == []


@pytest.mark.parametrize("mutation", MUTATIONS, ids=lambda mutation: f"{mutation.entry}: {mutation.name}")
def test_a_changed_behaviour_changes_its_entry(check_edited, mutation):
    # Only an entry that ran whole can be resolved.
    filters = [] if mutation.verdict == "resolved" else without_experiments(mutation.entry)
    entries = check_edited([mutation.edit], fixture_of(mutation.entry), *filters, exit=100)
    [entry] = [entry for entry in entries if entry["id"] == mutation.entry]
    assert entry["verdict"] == mutation.verdict
    # An edit that merely broke mellea would fail every claim.
    assert "holds" in {claim["outcome"] for claim in entry["claims"]}


def test_harmless_edits_change_nothing(check_edited):
    entries = check_edited(HARMLESS_EDITS, FIXTURES, *without_experiments(*BASELINE), exit=0)
    claims = [claim for entry in entries for claim in entry["claims"]]
    assert claims
    assert [claim["id"] for claim in claims if claim["outcome"] != claim["baseline"]] == []
