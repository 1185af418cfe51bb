"""Across versions, a skip is no pass and an error no success."""

import pytest
from helpers.claims import claim


@pytest.mark.once
def test_a_claim_that_held_and_is_skipped_has_changed(project):
    tests = [claim("removed", mellea="<0.7"), claim("added", mellea=">=0.7")]
    project.write("fixtures/a.yaml", {"entry": "KB1", "tests": [*tests, claim("dies", "import os; os._exit(3)")]})
    done = project.run("matrix", "0.6.0", "0.7.0", "-o", "m.json", exit=101)
    assert [row["id"] for row in project.json("m.json")["rows"] if row["changed"]] == ["removed"]
    assert "holds → skipped in 0.7.0" in done.stdout

    done = project.run("bisect", "--good", "0.6.0", "--bad", "0.7.0", "--filter", "removed")
    assert "changed in 0.7.0: holds -> skipped" in done.stdout
