"""Each row of the verdict table, each exit code, and --accept. One run judges many entries, to import mellea once."""

import json

from helpers.claims import claim
from helpers.documents import document

HOLDS, FAILS, RAISES, DIES = "1", "2", "1 / 0", "import os; os._exit(3)"
FALSE_STATEMENT = {"says": ["takes two", "(a, b)"], "correction": {"text": "It takes one.", "says": "takes one"}}


def exits(done):
    return {entry["id"]: (entry["verdict"], entry["exit"]) for entry in done.report["entries"]}


def test_verdicts_against_a_baseline(checker):
    # Each entry: its claims as (probe when accepted, probe now, keys), and the verdict and exit code that it earns.
    quirk, watch = {"quirk": True}, {"watch": True}
    # A quirk stops without being edited.
    stops, breaks = (
        (f"import os\n{now} if 'LATER' in os.environ else {HOLDS}",) * 2 + (quirk,) for now in (FAILS, RAISES)
    )
    table = {
        "KB1": ([(HOLDS, HOLDS, {})], "verified", 0),
        "KB2": ([stops, stops, (HOLDS, HOLDS, {})], "resolved", 100),
        "KB3": ([stops, (HOLDS, HOLDS, quirk)], "regressed", 100),
        "KB4": ([breaks], "regressed", 100),
        "KB5": ([stops, (HOLDS, FAILS, {})], "regressed", 100),
        "KB6": ([(FAILS, HOLDS, {})], "regressed", 100),
        "KB7": ([(FAILS, RAISES, {})], "regressed", 100),
        "KB8": ([(RAISES, "[][0]", {})], "regressed", 100),
        "KB9": ([("int('a')", "int('b')", {})], "disputed", 0),
        "KB10": ([(HOLDS, DIES, {}), (FAILS, FAILS, {})], "error", 101),
        "KB11": ([(HOLDS, DIES, {}), (HOLDS, FAILS, {})], "regressed", 100),
        "KB12": ([(HOLDS, HOLDS, {}), (FAILS, FAILS, watch)], "verified", 0),
        "KB13": ([(HOLDS, HOLDS, {}), (HOLDS, FAILS, watch)], "regressed", 100),
        "KB14": ([(HOLDS, HOLDS, watch)], "untested", 0),
        "KB15": ([(HOLDS, HOLDS, {}), (None, FAILS, {})], "disputed", 100),
        "KB16": ([(HOLDS, HOLDS, {}), (None, HOLDS, {})], "unreviewed", 0),
        "KB17": ([(HOLDS, HOLDS, {}), (FAILS, None, {})], "unreviewed", 100),
        "KB18": ([(HOLDS, None, {})], "untested", 100),
        "KB19": ([(HOLDS, DIES, quirk), stops], "regressed", 100),
    }

    def write(when):
        for entry, (claims, _, _) in table.items():
            tests = [claim(f"{entry}-{i}", row[when], **row[2]) for i, row in enumerate(claims) if row[when]]
            checker.fixture(entry, *tests)
            if not tests:
                (checker.project.path / f"fixtures/{entry.lower()}.yaml").unlink()

    write(0)
    checker.run("--accept")
    write(1)
    done = checker.run(exit=100, env={"LATER": "1"})
    assert exits(done) == {entry: row[1:] for entry, row in table.items()}
    changes = {id: done.claims[id]["change"] for id in ("KB6-0", "KB8-0", "KB9-0", "KB10-0", "KB15-1", "KB17-1")}
    assert list(changes.values()) == ["outcome", "reason", "message", None, "new", "gone"]
    assert "--filter KB6/KB6-0@mellea:ollama" in done.stdout


def test_a_failure_disputes_until_the_document_is_corrected(checker):
    texts = {
        "KB1": "It **takes\ntwo** arguments, `(a, b)`.",
        "KB2": "It takes one argument.",
        "KB3": "It wants a pair of arguments.",
        "KB4": "It takes one argument, so write (a, b).",
        "KB5": "It takes one argument.",
        "KB6": "It takes one argument.",
        "KB9": "Nothing tests this.",
    }
    checker.project.write("fixtures/known-behaviours.md", document(**texts))
    for entry in ("KB1", "KB2", "KB3", "KB4", "KB7"):
        checker.fixture(entry, claim(f"{entry}-false", FAILS, **FALSE_STATEMENT), claim("companion"))
    checker.fixture("KB5", claim("without-locators", FAILS), claim("companion"))
    checker.fixture("KB6", claim("without-companion", FAILS, **FALSE_STATEMENT))

    done = checker.run("--accept")
    disputed = dict.fromkeys(("KB1", "KB3", "KB4", "KB5", "KB7"), "disputed")
    assert done.verdicts == disputed | {"KB2": "verified", "KB6": "untested", "KB9": "untested"}
    assert (done.claims["KB1-false"]["line"], done.claims["KB1-false"]["lines"]) == (5, [5, 6])
    assert "also at     fixtures/known-behaviours.md:6" in done.stdout
    assert "lacks       “takes one”" in done.stdout

    assert checker.run().verdicts == done.verdicts, "known disputes do not break a nightly run"
    assert checker.run("--strict", exit=100).verdicts == done.verdicts
    assert checker.run("--strict", "--filter", "KB2").verdicts == {"KB2": "verified"}


def test_part_of_an_entry_verifies_nothing(checker):
    checker.fixture("KB1", claim("picked"), claim("left", FAILS))
    checker.fixture("KB10", claim("other", FAILS, description="Unlike KB1"))
    assert checker.run("--filter", "PICKED").verdicts == {"KB1": "untested"}
    assert list(checker.run("--filter", "kb1", exit=100).verdicts) == ["KB1"]
    assert "no claim matches the filter 'nothing'" in checker.run("--filter", "nothing", exit=1).stderr
    for command in ("check", "matrix"):
        versions = ("0.6.0", "0.7.0") if command == "matrix" else ()
        done = checker.project.run(command, *versions, "--filter", "KB1", "--filter", "KB11", exit=1)
        assert "no claim matches the filter 'KB11'" in done.stderr


def test_a_version_range_skips_a_claim_but_cannot_hide_one(checker):
    checker.fixture("KB1", claim("old", FAILS, mellea="<0.7"), claim("new", mellea=">=0.7, <99"))
    checker.fixture("KB2", claim("never", mellea="0.4.2"))
    checker.fixture("KB3", claim("awkward", FAILS), claim("fine"))
    assert checker.run("--accept").verdicts == {"KB1": "verified", "KB2": "untested", "KB3": "disputed"}

    checker.fixture("KB3", claim("awkward", FAILS, mellea="<0.1"), claim("fine"))
    assert exits(checker.run(exit=100))["KB3"] == ("unreviewed", 100)


def test_accept_merges_and_refuses(checker):
    project = checker.project
    checker.fixture("KB2", claim("b"), claim("a", "object()"))
    checker.fixture("KB1", claim("c"))
    checker.run("--accept")
    first = project.read("fixtures/baseline.json")
    baseline = json.loads(first)
    assert (baseline["format"], baseline["mellea"], list(baseline["entries"])) == (2, "0.7.0", ["KB1", "KB2"])
    assert list(baseline["entries"]["KB2"]["claims"]) == ["a@mellea:ollama", "b@mellea:ollama"]

    checker.fixture("KB1", claim("c", DIES))
    assert "not accepted" in checker.run("--accept", exit=101).stderr
    checker.run("fixtures/kb2.yaml", "--accept")
    assert project.read("fixtures/baseline.json") == first, "an address in a value must not churn the file"

    older = first.replace('"mellea": "0.7.0"', '"mellea": "0.6.0"')
    project.write("fixtures/baseline.json", older)
    assert "accepted whole" in checker.run("fixtures/kb2.yaml", "--accept", exit=1).stderr
    assert project.read("fixtures/baseline.json") == older

    (project.path / "fixtures/kb1.yaml").unlink()
    checker.run("--accept")
    assert list(project.json("fixtures/baseline.json")["entries"]) == ["KB2"]


def test_a_fixture_in_a_subfolder_uses_the_baseline_that_knows_it(checker):
    checker.project.write("fixtures/more/a.yaml", {"entry": "A", "tests": [claim("known", FAILS)]})
    checker.fixture("KB1", claim("c"))
    checker.run("--accept")
    assert checker.run("fixtures/more").claims["known"]["baseline"] == "fails"


def test_a_baseline_that_cannot_be_trusted_is_refused(checker):
    checker.fixture("KB1", claim("c"))
    entry = {"fixture": "kb1.yaml", "claims": {"c@mellea:ollama": {"outcome": "hold"}}}
    for content, message in [
        ("<<<<<<< HEAD\n", "baseline.json:1:1"),
        ("", "restore the baseline"),
        ({"format": 3}, "upgrade stilltrue"),
        ([], "not a stilltrue baseline"),
        ({"format": 1, "mellea": "0.7.0"}, "'entries' must be a map"),
        ({"format": 1, "mellea": "0.7.0", "entries": {"KB1": entry}}, "did you mean 'holds'?"),
    ]:
        checker.project.write("fixtures/baseline.json", content)
        assert message in checker.run("--accept", exit=1).stderr


def test_against_compares_with_another_mellea(project):
    has_call = "hasattr(m.instruct('Hello.'), '_call')"
    project.write("fixtures/a.yaml", {"entry": "KB1", "tests": [claim("c", has_call, True, replies=["Hi."])]})
    project.run("check", "--mellea", "0.7.0", "--against", "0.6.0", "-o", "out.json", exit=100)
    report = project.json("out.json")
    changed = report["entries"][0]["claims"][0]
    assert (report["against"]["mellea"], changed["baseline"], changed["outcome"]) == ("0.6.0", "fails", "holds")
    assert not (project.path / "fixtures/baseline.json").exists()


def test_the_header_waits_for_an_entry_that_no_fixture_names(checker):
    checker.fixture("KB1", claim("a"))
    unnumbered = "## Purple things\n\n**Last-validated**: 2026-01-01\n"
    checker.project.write("kb.md", "tested against mellea 0.4.2\n\n" + document(KB1="First.") + unnumbered)
    checker.fixture("KB2", claim("b"))
    done = checker.run("--kb", "kb.md", "--accept", "--stamp")
    assert (done.verdicts, done.report["whole"]) == ({"KB1": "verified", "KB2": "unreviewed"}, False)
    assert "it has no entry for KB2" in done.stdout
    assert "tested against mellea 0.4.2" in checker.project.read("kb.md")
