"""A model decides an entry only if the KB's owners recorded and accepted it."""

import re
import shlex
import shutil
import sqlite3
from datetime import UTC, datetime

import pytest
from helpers.claims import claim
from helpers.documents import document, why
from helpers.paths import ROOT
from helpers.upstream import MODEL

SHIPPED = ROOT / "fixtures"
EXPERIMENT = "free-text-json-is-sometimes-wrapped"


def test_every_shipped_recording_is_known_as_ours():
    source = (ROOT / "runner/claims/examples.c").read_text()
    known = dict(re.findall(r'\.digest = "(\w+)", \.recorded = "([\d-]+)"', source))
    paths = list(SHIPPED.rglob("*.sqlite"))
    assert paths
    for path in paths:
        database = sqlite3.connect(f"file:{path}?mode=ro", uri=True)
        for digest, time in database.execute("SELECT digest, max(recorded) FROM recordings GROUP BY digest"):
            assert datetime.fromtimestamp(time, UTC).date().isoformat() <= known[digest], path
        database.close()


@pytest.mark.once
def test_shipped_recordings_are_examples_until_the_owners_record(project, checker, upstream):
    project.write("kb.md", document(KB12="JSON may come fenced."))
    only = ("--kb", "kb.md", "--filter", EXPERIMENT)
    first = checker.run(*only)
    assert (first.verdicts, first.claims[EXPERIMENT]["example"]) == ({"KB12": "inconclusive"}, "holds")

    init, record = (shlex.split(part)[1:] for part in first.stdout.splitlines()[-1].split("&&"))
    project.run(*init)
    home = project.path / "tests/promptfoo"
    assert not list(home.rglob("*.sqlite"))
    for path in home.glob("samples/*.csv"):
        path.write_text("".join(path.read_text().splitlines(keepends=True)[:3]))

    # As an earlier release's init left it, and with a request that the recordings lack.
    shutil.copy(SHIPPED / "cassettes/kb_12.sqlite", home / "cassettes")
    assert checker.run(*only, "--accept").verdicts == {"KB12": "inconclusive"}
    assert EXPERIMENT not in (home / "baseline.json").read_text()
    assert checker.run(*only, "--model", "unrecorded").claims[EXPERIMENT]["example"] == "inconclusive"

    upstream.text = lambda request: 'Here it is: {"name": "Ada"}'
    project.run(*record, "--accept", env={"OLLAMA_HOST": upstream.url})
    done = checker.run("--kb", "kb.md")
    assert (done.verdicts, done.claims[EXPERIMENT]["model"]["name"]) == ({"KB12": "verified"}, "granite4.1:3b")

    (home / "cassettes/kb_12.sqlite").unlink()
    assert "it was accepted on granite4.1:3b" in checker.run(*only, exit=101).claims[EXPERIMENT]["problem"]


def test_another_model_decides_nothing_and_a_new_build_is_compared(checker, upstream):
    def expects(id, words, **keys):
        return {"id": id, "probe": "m.instruct('Hi.').value", "assert": [{"type": "contains", "value": words}], **keys}

    checker.project.write("fixtures/known-behaviours.md", document(KB1="It greets.", KB2="It answers.", KB3="Polite."))
    corrected = {"watch": True, "says": "it swears", "correction": {"text": "It is polite.", "says": "polite"}}
    checker.fixture("KB3", expects("swears", "Damn", **corrected), claim("scripted"))
    checker.fixture("KB1", expects("greets", "Hello", quirk=True))
    checker.fixture("KB2", expects("answers", "."))
    live = ("--mode", "live", "--upstream", upstream.url, "--model")
    upstream.text = lambda request: "Hello."
    assert set(checker.run(*live, MODEL, "--accept").verdicts.values()) == {"verified"}

    upstream.text = lambda request: "Go away."
    done = checker.run(*live, "another")
    assert set(done.verdicts.values()) == {"inconclusive"}
    assert "a model that --accept has not accepted" in why(done, "KB2")

    path = checker.project.path / "fixtures/baseline.json"
    path.write_text(path.read_text().replace(done.claims["greets"]["before"]["model"]["digest"], "0" * 64))
    assert checker.run(*live, MODEL, exit=100).verdicts == done.verdicts | {"KB1": "regressed"}
