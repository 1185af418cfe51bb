"""The shipped fixtures notice edits to real mellea that change an entry's behaviour, and no others."""

import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from conftest import ROOT
from mutations import HARMLESS_EDITS, MUTATIONS

pytestmark = pytest.mark.once

FIXTURES = ROOT / "fixtures"


@pytest.fixture(scope="session")
def installed_mellea(mellea_python):
    locate = "import importlib.util; print(importlib.util.find_spec('mellea').origin)"
    return Path(subprocess.check_output([mellea_python, "-c", locate], text=True).strip()).parent


@pytest.fixture
def check_edited(project, mellea_python, installed_mellea):
    """Runs `check` on an edited copy of mellea, which shadows the installed one, and returns the report's entries."""

    def check(edits, fixtures, exit):
        package = shutil.copytree(installed_mellea, project.path / "edited/mellea")
        for edit in edits:
            source = (package / edit.file).read_text()
            assert edit.old in source, f"{edit.file} does not hold {edit.old!r}"
            (package / edit.file).write_text(source.replace(edit.old, edit.new))
        arguments = ("check", fixtures, "--python", mellea_python, "-o", "report.json")
        project.run(*arguments, env={"PYTHONPATH": str(package.parent)}, exit=exit)
        return project.json("report.json")["entries"]

    return check


def fixture_of(entry):
    return FIXTURES / f"kb_{int(entry.removeprefix('KB')):02}.yaml"


def test_every_entry_has_two_mutations():
    counts = Counter(fixture_of(mutation.entry) for mutation in MUTATIONS)
    assert [path.name for path in FIXTURES.glob("kb_*.yaml") if counts[path] < 2] == []


@pytest.mark.parametrize("mutation", MUTATIONS, ids=lambda mutation: f"{mutation.entry}: {mutation.name}")
def test_a_changed_behaviour_changes_its_entry(check_edited, mutation):
    entries = check_edited([mutation.edit], fixture_of(mutation.entry), exit=100)
    [entry] = [entry for entry in entries if entry["id"] == mutation.entry]
    assert entry["verdict"] == mutation.verdict
    # An edit that merely broke mellea would fail every claim.
    assert "holds" in {claim["outcome"] for claim in entry["claims"]}


def test_harmless_edits_change_nothing(check_edited):
    entries = check_edited(HARMLESS_EDITS, FIXTURES, exit=None)
    claims = [claim for entry in entries for claim in entry["claims"] if claim["evidence"] != "replayed"]
    assert claims
    assert [claim["id"] for claim in claims if claim["outcome"] != claim["baseline"]] == []
