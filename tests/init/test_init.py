"""`stilltrue init`, and the JSON Schema that it ships for editors."""

import json
import re

import jsonschema
import pytest
import yaml
from helpers.claims import claim
from helpers.paths import ROOT

SHIPPED = ROOT / "fixtures"
SCHEMA = json.loads((SHIPPED / "fixture.schema.json").read_text())


def files(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_init_copies_what_a_team_needs_and_not_our_own_document(project):
    project.run("init")
    copied = files(project.path / "tests/promptfoo")
    baseline = json.loads(copied.pop("baseline.json"))
    assert copied.pop("cassettes/.gitattributes") in (ROOT / ".gitattributes").read_bytes()
    ours = ("docs/", "cassettes/", "known-behaviours.md", "baseline.json")
    assert copied == {name: data for name, data in files(SHIPPED).items() if not name.startswith(ours)}
    assert {entry["fixture"] for entry in baseline["entries"].values()} == {n for n in copied if n.endswith(".yaml")}
    assert all(entry.keys() == {"fixture", "claims"} for entry in baseline["entries"].values())
    assert not any("model" in item for entry in baseline["entries"].values() for item in entry["claims"].values())


def test_all_copies_everything_but_the_recordings(project):
    project.run("init", "mine", "--all")
    copied = files(project.path / "mine")
    assert {name for name, data in files(SHIPPED).items() if copied.get(name) != data} == {
        str(path.relative_to(SHIPPED)) for path in SHIPPED.rglob("*.sqlite")
    }


def test_init_overwrites_nothing(project):
    project.write("mine/kb_03.yaml", "mine")
    (project.path / "mine/kb_04.yaml").symlink_to("missing")
    assert "Kept your mine/kb_03.yaml" in project.run("init", "mine").stdout
    assert project.read("mine/kb_03.yaml") == "mine"
    assert not (project.path / "mine/missing").exists()
    assert not {"KB3", "KB4"} & project.json("mine/baseline.json")["entries"].keys()
    before = files(project.path / "mine")
    assert "Copied 0 fixtures and 0 other files" in project.run("init", "mine").stdout
    assert files(project.path / "mine") == before


@pytest.mark.once
def test_the_copy_for_a_document_matches_its_baseline(project, checker):
    project.write("kb.md", "KB9: Nine\n\nNegative constraints: the Purple Elephant Effect\n\nKB99: Theirs\n")
    project.run("init", "--kb", "kb.md")
    done = checker.run("--kb", "kb.md")
    assert done.report["against"]["source"] == "tests/promptfoo/baseline.json"
    assert list(done.verdicts) == ["KB9", "KB10", "KB99"]
    assert all(item["baseline"] == item["outcome"] for item in done.claims.values() if "example" not in item)


def test_a_started_fixture_is_not_verified_until_it_is_filled_in(project, checker):
    project.write("kb.md", '## KB14: A "title": with # marks\n')
    project.run("init", "--entry", "kb14", "--kb", "kb.md")
    text = project.read("tests/promptfoo/kb_14.yaml")
    jsonschema.validate(yaml.safe_load(text), project.json("tests/promptfoo/fixture.schema.json"))
    assert yaml.safe_load(text)["description"] == 'A "title": with # marks'
    done = checker.run("tests/promptfoo", "--kb", "kb.md", "--accept")
    assert done.verdicts == {"KB14": "disputed"}
    assert "write this probe" in done.claims["first-statement"]["observed"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--entry", "../x"], "--entry takes an entry's number, such as KB14, not '../x'"),
        (["--entry", "KB1", "mine"], "KB1 already has a fixture: mine/first.yaml"),
        (["--entry", "KB2", "mine"], "mine/kb_02.yaml is already there"),
        (["--entry", "KB5", "--kb", "kb.md"], "kb.md has no entry KB5"),
        (["--all", "--kb", "kb.md"], "--all goes with neither"),
        (["one", "two"], "init takes one folder"),
        (["kb.md"], "cannot make the folder kb.md"),
    ],
)
def test_init_refuses(project, arguments, message):
    project.write("kb.md", "KB1: a\n")
    project.write("mine/first.yaml", {"entry": "KB1", "tests": [claim("a")]})
    project.write("mine/kb_02.yaml", {"entry": "KB3", "tests": [claim("a")]})
    before = files(project.path)
    assert message in project.run("init", *arguments, exit=1).stderr
    assert files(project.path) == before


def test_the_schema_accepts_every_shipped_fixture():
    jsonschema.Draft7Validator.check_schema(SCHEMA)
    paths = list(SHIPPED.rglob("*.yaml"))
    assert len(paths) > 10
    for path in paths:
        jsonschema.Draft7Validator(SCHEMA).validate(yaml.safe_load(path.read_text()))


def load(project, fixture):
    project.write("kb.md", "KB1: a\n")
    return project.run("status", project.write("f.yaml", fixture), "--kb", "kb.md", exit=None)


def with_claim(**keys):
    return {"entry": "KB1", "tests": [{key: item for key, item in (claim("a") | keys).items() if item is not None}]}


SAMPLES = [{"n": 1}, {"n": 2}]
ARMS = {"treatment": {"vars": {"x": 1}}, "control": {"probe": "2"}}
SOUND = [
    with_claim(quirk=True, watch=False, timeout=0.5, vars={}, mellea=">=0.5, <0.8.0rc1", **{"x-note": 1}),
    with_claim(says=["a", "b"], correction={"text": "t", "says": "c"}, options={"rubricPrompt": "p"}),
    with_claim(replies=["a", {"status": 500, "times": "any"}, {"tool": "t", "when": ["x"]}, {"embedding": [1]}]),
    with_claim(providers=["mellea:openai", {"id": "mellea:ollama", "config": {"model": "m"}}]),
    with_claim(samples=SAMPLES, arms=ARMS, rehearse=False),
    with_claim(samples=SAMPLES, rate={"min": 0.5}),
    with_claim(samples=SAMPLES, rate="at-least-once"),
    {"entry": "KB1", "heading": "h", "setup": "", "defaultTest": claim("a"), "tests": [{"id": "b"}]},
]
UNSOUND = [
    {"tests": [claim("a")]},
    {"entry": "KB1", "tests": []},
    {"entry": 1, "tests": [claim("a")]},
    *(with_claim(**{key: None}) for key in ("id", "probe", "assert")),
    *(with_claim(**{"assert": items}) for items in ([], [{}], [{"type": "is-json", "weight": "1"}])),
    *(with_claim(replies=[reply]) for reply in (1, {}, {"status": 200}, {"text": "a", "body": "b"})),
    *(with_claim(providers=items) for items in ([], ["openai"], [{"config": {}}])),
    *(with_claim(samples=SAMPLES, rate=rate) for rate in ({}, {"min": 1}, "often")),
    with_claim(id="a@b"),
    with_claim(quirk="yes"),
    with_claim(timeout=0),
    with_claim(mellea="~=0.5"),
    with_claim(says=[]),
    with_claim(correction={"says": "c"}),
    with_claim(samples=SAMPLES),
    with_claim(arms=ARMS),
    with_claim(samples=SAMPLES, arms={"control": {}}),
    with_claim(samples=SAMPLES, arms=ARMS, replies=[]),
    with_claim(samples=SAMPLES, arms=ARMS, rate="at-least-once"),
]


def test_the_schema_and_the_loader_agree(project):
    for sound, fixtures in ((True, SOUND), (False, UNSOUND)):
        for fixture in fixtures:
            assert jsonschema.Draft7Validator(SCHEMA).is_valid(fixture) == sound, fixture
            assert (load(project, fixture).returncode == 0) == sound, fixture


def keys_in_source(path, start):
    """The strings that follow `start` in a C file, up to the end of that list or line."""
    return set(
        re.findall(r'"(\w+)"', re.search(re.escape(start) + r"(.*?)(NULL|\n\n)", (ROOT / path).read_text(), re.S)[1])
    )


def test_the_schema_has_every_key_that_the_loader_knows():
    definitions = SCHEMA["definitions"]
    claim_keys = keys_in_source("runner/claims/fixture.c", "test_keys[]")
    experiment_keys = keys_in_source("runner/claims/experiment.h", "#define EXPERIMENT_KEYS")
    assert set(SCHEMA["properties"]) == keys_in_source("runner/claims/fixture.c", "fixture_keys[]")
    assert set(definitions["claim"]["properties"]) == claim_keys | experiment_keys
    assert set(definitions["reply"]["oneOf"][1]["properties"]) == keys_in_source("runner/gateway/script.c", " keys[]")
