"""`check --project`, against real mellea."""

import pytest
from helpers.claims import claim
from helpers.lint_samples import FLAGGED, HEADER, TWINS

pytestmark = pytest.mark.usefixtures("shared_index")


def test_check_lists_the_places_that_depend_on_a_changed_entry(checker):
    project = checker.project
    project.write("src/<b>.py", FLAGGED)
    project.write("src/careful.py", HEADER + TWINS["field"][2] + "\n" + TWINS["reserved"][1])
    project.write("src/broken.py", "def (:")
    for entry in ("KB1", "KB5", "KB6"):
        checker.fixture(entry, claim("same"))
    checker.run("--accept")
    for entry in ("KB1", "KB5"):
        checker.fixture(entry, claim("same", "2"))
    done = checker.run("--project", "src", "-o", "out.md", "-o", "out.html", exit=100)

    first, fifth, sixth = done.report["entries"]
    assert [(each["kind"], each["file"], each["line"]) for each in first["places"]] == [
        ("finding", "src/<b>.py", 2),
        ("use", "src/careful.py", 12),
    ]
    assert fifth["places"] == []
    assert "places" not in sixth
    for text in (done.stdout, project.read("out.md"), project.read("out.html").replace("&lt;b&gt;", "<b>")):
        for shown in ("src/<b>.py:2:12", "src/careful.py:12:26", "src/broken.py:1:5", "no place that depends on it"):
            assert shown in text
        assert "careful.py:14" not in text
    assert "src/<b>" not in project.read("out.html")
