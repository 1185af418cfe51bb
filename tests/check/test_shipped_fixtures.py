"""The shipped fixtures, baseline and KB document agree with each other and with real mellea."""

import csv
import io
import json
import os
import shutil

import pytest
import yaml
from helpers.paths import ROOT

pytestmark = pytest.mark.once

FIXTURES = ROOT / "fixtures"
ENTRIES_WITH_FALSE_STATEMENTS = ["KB1", "KB2", "KB3", "KB6", "KB7"]
THOROUGH = bool(os.environ.get("THOROUGH"))  # make test-isolation
FRESH_CLAIMS = 5
SAMPLES_KEPT = 2


@pytest.fixture(scope="session")
def claims():
    """Every shipped claim, by entry and id."""
    fixtures = [yaml.safe_load(path.read_bytes()) for path in FIXTURES.rglob("*.yaml")]
    return {(fixture["entry"], claim["id"]): claim for fixture in fixtures for claim in fixture["tests"]}


def listed(says):
    return [says] if isinstance(says, str) else says


def entries_in(project):
    return {entry["id"]: entry for entry in project.json("report.json")["entries"]}


def claim_in(entry, id):
    return next(claim for claim in entry["claims"] if claim["id"] == id)


@pytest.mark.parametrize("jobs", [8, 1] if THOROUGH else [8])
def test_the_baseline_is_current_and_the_document_is_true(project, mellea_python, jobs):
    project.run("check", FIXTURES, "--python", mellea_python, "-j", jobs, "-o", "report.json", timeout=3600)
    entries = entries_in(project).values()
    documented = {entry["id"]: entry["verdict"] for entry in entries if entry["line"]}
    assert set(documented) == {entry["id"] for entry in entries if entry["id"].startswith("KB")}
    assert set(documented.values()) <= {"verified", "inconclusive"}, documented
    assert [claim["id"] for entry in entries for claim in entry["claims"] if not claim["baseline"]] == []


def copy_with_few_samples(project):
    """A sample's seed comes from its content, so the recordings still fit."""
    shutil.copytree(FIXTURES, project.path / "fixtures")
    for path in project.path.glob("fixtures/samples/*.csv"):
        rows = list(csv.reader(io.StringIO(path.read_text())))
        with path.open("w", newline="") as file:
            csv.writer(file).writerows(rows[: 1 + SAMPLES_KEPT])


def test_a_claim_does_the_same_alone_and_in_a_fresh_interpreter(project, mellea_python):
    def run(*flags):
        project.run("check", "--python", mellea_python, "-o", "report.json", *flags, exit=None, timeout=3600)
        entries = entries_in(project).values()
        return {
            f"{entry['id']}/{claim['id']}@{claim['provider']}": claim for entry in entries for claim in entry["claims"]
        }

    def conduct(claims):
        return {name: [claims[name].get(key) for key in ("outcome", "reason", "raised", "samples")] for name in chosen}

    copy_with_few_samples(project)
    alone = run("-j", 1)
    names = sorted(alone)
    assert [name for name in names if alone[name]["outcome"] == "error"] == []
    assert [name for name in names if alone[name]["change"] and "experiment" not in alone[name]] == []

    # Importing mellea anew takes over a second, so only a few claims do, spread over the fixtures.
    chosen = names if THOROUGH else names[:: len(names) // FRESH_CLAIMS]
    assert conduct(run("--fresh", *(f"--filter={name}" for name in chosen))) == conduct(alone)


def test_every_statement_that_disputes_can_be_corrected(claims):
    baseline = json.loads((FIXTURES / "baseline.json").read_text())
    failing = {
        (entry, key.split("@")[0])
        for entry, accepted in baseline["entries"].items()
        for key, claim in accepted["claims"].items()
        if claim["outcome"] == "fails"
    }
    disputing = {key for key in failing if not claims[key].get("watch")}
    assert {entry for entry, _ in disputing} >= set(ENTRIES_WITH_FALSE_STATEMENTS)
    assert [key for key in disputing if not {"says", "correction"} <= set(claims[key])] == []


def test_a_correction_holds_its_own_words_and_none_of_the_false_ones(claims):
    for key, claim in claims.items():
        if "correction" in claim:
            text = claim["correction"]["text"].lower()
            assert all(words.lower() in text for words in listed(claim["correction"]["says"])), key
            assert not any(words.lower() in text for words in listed(claim.get("says", []))), key


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ("def check_it(ctx: Context, result: str) -> ValidationResult, or ctx.last_output()", "disputed"),
        ("A raw validator is given the context and then the reply.", "disputed"),
        (None, "unreviewed"),
    ],
    ids=["false statement kept", "reworded", "corrected as advised"],
)
def test_only_the_correction_ends_a_dispute(project, mellea_python, claims, text, verdict):
    advice = claims["KB3", "two-argument-validator-works"]["correction"]["text"]
    project.write("notes.md", f"# Our notes\n\n## KB3: Validators\n\n{text or advice}\n")
    project.run("check", FIXTURES / "kb_03.yaml", "--python", mellea_python, "--kb", "notes.md", "-o", "report.json")
    assert entries_in(project)["KB3"]["verdict"] == verdict


def test_a_failed_check_reaches_the_repair_prompt_from_0_7_0(project):
    id = "failed-check-stays-out-of-the-repair-prompt"
    versions = ("--mellea", "0.7.0", "--against", "0.6.0")
    project.run("check", FIXTURES / "kb_10.yaml", *versions, "--filter", id, "-o", "report.json", exit=100)
    entry = entries_in(project)["KB10"]
    assert entry["verdict"] == "regressed"
    assert (claim_in(entry, id)["baseline"], claim_in(entry, id)["outcome"]) == ("holds", "fails")


def test_the_reserved_name_error_said_slot_in_0_4_2(project):
    versions = ("--mellea", "0.7.0", "--against", "0.4.2")
    project.run("check", FIXTURES / "kb_06.yaml", *versions, "-o", "report.json", exit=100)
    entry = entries_in(project)["KB6"]
    assert entry["verdict"] == "regressed"
    [changed] = [claim for claim in entry["claims"] if claim["baseline"] not in (None, claim["outcome"])]
    assert "generative slot" in changed["before"]["observed"]
    assert "generative stub" in changed["observed"]
