"""Stamps never go back."""

import pytest
from helpers.claims import claim
from helpers.documents import document

MOODY = claim("moody", "import os; os.environ['MOOD']", "good")


def test_an_older_report_does_not_replace_a_newer_verdict(project, checker):
    checker.fixture("KB1", MOODY)
    path = project.write("fixtures/known-behaviours.md", document(KB1="Words."))

    def run(mood, *arguments):
        checker.run(*arguments, env={"MOOD": mood}, exit=0 if mood == "good" else 100)

    def is_left_alone(report, **options):
        before = path.read_text()
        said = project.run("report", report, "--stamp", exit=None, **options).stdout
        return path.read_text() == before and "left alone KB1" in said

    elsewhere = {"env": {"XDG_STATE_HOME": str(project.path / "no-history")}}
    run("good", "--accept", "-o", "first.json")
    run("bad", "--stamp", "-o", "second.json")
    assert "2026-01-01 | **Verdict**: regressed" in path.read_text()
    assert is_left_alone("first.json", **elsewhere), "the newer verdict carries no date"

    run("good", "-o", "third.json")
    run("bad", "--stamp", "-o", "fourth.json")
    assert is_left_alone("third.json"), "the newer run found its verdict already there"

    assert not is_left_alone("third.json", **elsewhere)
    assert is_left_alone("second.json"), "both are of one day"
    assert not is_left_alone("fourth.json") and "regressed" in path.read_text()


@pytest.mark.once
def test_an_older_mellea_replaces_no_verdict_and_lowers_no_version(project, checker):
    checker.fixture("KB1", claim("a"))

    def text(header, verdict):
        stamp = f"2026-01-01 | **Verdict**: {verdict}" if verdict else "2026-01-01"
        return f"tested against mellea {header}\n\n" + document(KB1="Words.").replace("2026-01-01", stamp)

    path = project.write("kb.md", text("0.4", None))
    checker.run("--kb", "kb.md", "--accept")
    for header, verdict, new_header, is_dated in [
        ("0.4", "regressed on mellea 0.10.0", "0.4", False),
        ("0.4", "unreviewed on mellea 0.7.1.dev0+g1 (model a, recorded 2026-01-01)", "0.4", False),
        ("0.4", "unreviewed on mellea 0.7.0rc1", "0.7.0", True),
        ("0.9.x", None, "0.9.x", True),
        ("0.7.x", None, "0.7.0", True),
    ]:
        path.write_text(text(header, verdict))
        said = project.run("report", "out.json", "--stamp").stdout
        assert path.read_text().startswith(f"tested against mellea {new_header}\n")
        assert ("verified on mellea 0.7.0" in path.read_text()) == is_dated
        assert ("a newer mellea" in said) == (header == new_header)
