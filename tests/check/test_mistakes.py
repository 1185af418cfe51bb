"""A mistake in a fixture or on the command line is refused before anything runs, with its place and a hint."""

import pytest
from helpers.claims import claim

GOOD = claim("c")


def test_a_mistake_shows_its_line(project):
    project.write(
        "fixtures/a.yaml",
        """
        entry: KB1
        tests:
          - id: c
            probe: "1"
            asserts: [{type: equals, value: 1}]
        """,
    )
    assert project.run("check", exit=1).stderr == (
        "error: unknown key 'asserts'\n"
        "  fixtures/a.yaml:5:5\n"
        "  5 |     asserts: [{type: equals, value: 1}]\n"
        "    |     ^^^^^^^\n"
        "  hint: did you mean 'assert'?\n"
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"entry": " "}, "this fixture has no 'entry'"),
        ({"entry": 3}, "'entry' must be text, not a number"),
        ({"tests": []}, "this fixture has no 'tests'"),
        ({"tests": ["c"]}, "a claim must be a map"),
        ({"tests": [GOOD, GOOD]}, "two claims have the id 'c'"),
        ({"tests": [GOOD | {"id": ""}]}, "this claim has no 'id'"),
        ({"tests": [GOOD | {"id": "a@b"}]}, "an id cannot hold '@'"),
        ({"tests": [GOOD | {"probe": "\n"}]}, "this claim has no 'probe'"),
        ({"tests": [GOOD | {"assert": []}]}, "could never fail"),
        ({"tests": [GOOD | {"assert": [{"type": "contians", "value": "a"}]}]}, "did you mean 'contains'?"),
        ({"tests": [GOOD | {"quirk": "yes"}]}, "'quirk' must be true or false"),
        ({"tests": [GOOD | {"says": []}]}, "'says' is empty"),
        ({"tests": [GOOD | {"says": ["a", " "]}]}, "'says' is empty"),
        ({"tests": [GOOD | {"correction": {"says": "a"}}]}, "this correction has no 'text'"),
        ({"tests": [GOOD | {"timeout": 0}]}, "'timeout' is in seconds"),
        ({"tests": [GOOD | {"mellea": "=>0.5"}]}, "not a range of versions"),
        ({"defaultTest": {"var": {}}}, "did you mean 'vars'?"),
        ({"providers": []}, "nothing would run"),
        ({"providers": ["mellea:olama"]}, "did you mean 'mellea:ollama'?"),
        ({"providers": ["mellea:openai", {"id": "mellea:openai"}]}, "listed twice"),
        ({"providers": [{"config": {}}]}, "this provider has no 'id'"),
    ],
)
def test_a_bad_fixture_is_refused(project, change, message):
    project.write("fixtures/a.yaml", {"entry": "KB1", "tests": [GOOD]} | change)
    stderr = project.run("check", exit=1).stderr
    assert message in stderr
    assert "fixtures/a.yaml:" in stderr


def test_files_that_are_not_one_fixture_an_entry_are_refused(project):
    (project.path / "fixtures").mkdir()
    assert "no fixtures" in project.run("check", exit=1).stderr
    assert "cannot read missing.yaml" in project.run("check", "missing.yaml", exit=1).stderr
    project.write("config.yaml", {"prompts": ["a"]})
    assert "stilltrue eval" in project.run("check", "config.yaml", exit=1).stderr
    for name in "ab":
        project.write(f"fixtures/{name}.yaml", {"entry": "KB1", "tests": [GOOD]})
    assert "KB1 has two fixtures" in project.run("check", exit=1).stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["chekc"], "did you mean 'check'?"),
        (["check", "--acept"], "did you mean '--accept'?"),
        (["check", "--mode", "replya"], "replay"),
        (["check", "-j0"], "-j takes a number"),
        (["check", "--shard", "3/2"], "--shard takes I/N"),
        (["check", "--upstream", "localhost"], "--upstream takes a URL"),
        (["check", "--model", ""], "--model is empty"),
        (["check", "--dry-run"], "--dry-run goes with --stamp"),
        (["check", "--stamp"], "--stamp needs a KB document"),
        (["check", "-o", "fixtures/a.yaml/out.json"], "fixtures/a.yaml/out.json"),
    ],
)
def test_bad_usage_is_refused(project, arguments, message):
    project.write("fixtures/a.yaml", {"entry": "KB1", "tests": [GOOD]})
    assert message in project.run(*arguments, exit=1).stderr
