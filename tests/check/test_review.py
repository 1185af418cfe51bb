"""An entry is verified only with the text and the claims that were accepted together."""

import shutil

from helpers.claims import claim
from helpers.documents import document, why

EQUALS_FILE = [{"type": "equals", "value": "file://../values/want.txt"}]
FILES = {
    "values/want.txt": "1\n",
    "fixtures/helper.py": "from parts.inner import ONE\n",
    "fixtures/parts/__init__.py": "",
    "fixtures/parts/inner.py": "ONE = 1\n",
    "fixtures/computed.py": "ONE = 1\n",
    "fixtures/reader.py": "ONE = bool(open(__file__.replace('reader.py', 'data/my text.txt')).read())\n",
    "fixtures/data/my text.txt": "words",
    "fixtures/checks/judge.py": "def fine(output, context):\n    return True\n",
    "fixtures/steady.py": "ONE = 1\n",
}
# A claim's keys when accepted, and afterwards. It holds both times.
EDITS = {
    "probe": ({}, {"probe": claim("", "2 - 1")["probe"]}),
    "assert": ({}, {"assert": [{"type": "not-equals", "value": 0}]}),
    "vars": ({"vars": {"a": 1}}, {"vars": {"a": 2}}),
    "replies": ({}, {"replies": []}),
    "providers": ({}, {"providers": [{"id": "mellea:ollama", "config": {"model": "other"}}]}),
    "range": ({}, {"mellea": ">=0.1"}),
    "timeout": ({}, {"timeout": 99}),
    "quirk": ({}, {"quirk": True}),
    "says": ({"says": "Words"}, {"says": "other words"}),
    "correction": ({}, {"correction": {"text": "No.", "says": "never"}}),
}
# The claim that uses a file, and that file.
USES = {
    "value": (claim("a", "'1'") | {"assert": EQUALS_FILE}, "values/want.txt"),
    "import of an import": (claim("a", "import helper; helper.ONE"), "fixtures/parts/inner.py"),
    "computed import": (claim("a", "__import__('computed').ONE"), "fixtures/computed.py"),
    "data": (claim("a", "import reader; reader.ONE", True), "fixtures/data/my text.txt"),
    "script": (
        claim("a") | {"assert": [{"type": "python", "value": "file://checks/judge.py:fine"}]},
        "fixtures/checks/judge.py",
    ),
}


def test_every_edit_that_could_matter_awaits_review_and_no_other_does(checker):
    project = checker.project
    names = [*EDITS, *USES, "setup", "added", "watched", "text", "tidied"]
    ids = {name: f"KB{number}" for number, name in enumerate(names, 1)}

    def write(when):
        for name, keys in EDITS.items():
            checker.fixture(ids[name], claim("a") | keys[when])
        for name, (test, _) in USES.items():
            checker.fixture(ids[name], test)
        checker.fixture(ids["setup"], claim("a"), setup=f"x = {when}")
        checker.fixture(ids["added"], *[claim("a"), claim("b")][: when + 1])
        checker.fixture(ids["watched"], claim("a"), claim("b", "2", watch=bool(when)))
        checker.fixture(ids["text"], claim("a"))
        pair = [claim("a", "import steady; steady.ONE", description=f"Take {when}"), claim("b")]
        checker.fixture(ids["tidied"], *(pair[::-1] if when else pair), **{"x-note": when})

    for path, text in FILES.items():
        project.write(path, text)
    text = document(**{id: "Words, and more." if name == "text" else "Words." for name, id in ids.items()})
    project.write("kb.md", text)
    write(0)
    accepted = checker.run("--kb", "kb.md", "--accept").verdicts
    assert [id for id, verdict in accepted.items() if verdict != "verified"] == [ids["watched"]]

    write(1)
    for _, path in USES.values():
        project.write(path, project.read(path) + "\n")
    project.write("fixtures/steady.py", b"ONE = 1\r\n")
    project.write("fixtures/unused.py", "")
    project.write("renamed.md", text.replace("and more", "and less").replace("# Notes", "# Other"))
    project.path = project.path.rename(project.path.with_name("moved"))
    done = checker.run("--kb", "renamed.md", "--stamp")
    assert done.verdicts == dict.fromkeys(ids.values(), "unreviewed") | {ids["tidied"]: "verified"}
    assert "this text was not accepted" in why(done, ids["text"])
    assert "were edited" in why(done, ids["data"])
    assert project.read("renamed.md").count("2026-01-01 | **Verdict**: unreviewed on mellea 0.7.0") == len(ids) - 1
    assert "on mellea 0.7.0? Not confirmed." in done.stdout


def test_acceptance_is_of_one_text_and_does_not_carry_over(checker):
    project = checker.project
    for entry in ("KB1", "KB2", "KB3", "manual"):
        checker.fixture(entry, claim("a"), claim("b"))
    project.write("kb.md", document(KB1="First.", KB2="Second."))
    assert set(checker.run("--kb", "kb.md", "--strict", exit=100).verdicts.values()) == {"unreviewed"}

    done = checker.run("--kb", "kb.md", "--accept", "--filter", "KB1", "--filter", "KB2/a@", "--filter", "KB3")
    assert done.verdicts == {"KB1": "verified", "KB2": "untested", "KB3": "unreviewed"}
    assert "the document has no such entry" in why(done, "KB3")

    done = checker.run("--accept", "--filter", "manual")
    assert done.verdicts == {"manual": "verified"}
    done = checker.run()
    assert "name that with --kb" in why(done, "KB1")
    assert "not accepted yet" in why(done, "KB2")

    shutil.copy(project.path / "kb.md", project.path / "fixtures/known-behaviours.md")
    assert checker.run().verdicts == {"KB1": "verified", "KB2": "unreviewed", "KB3": "unreviewed", "manual": "verified"}


def test_a_statement_that_a_claim_shows_false_is_disputed(checker):
    wrong = {"says": "takes two", "correction": {"text": "It takes one.", "says": "takes one"}}
    inside = {"says": "is not checked", "correction": {"text": "It is checked.", "says": "checked"}}
    table = {
        "KB1": ("It takes two.", claim("watched", "2", watch=True, **wrong), "disputed"),
        "KB2": ("It takes one.", claim("corrected", "2", watch=True, **wrong), "verified"),
        "KB3": ("Nothing of that.", claim("unsaid", "2", watch=True, **wrong), "verified"),
        "KB4": ("It takes one.", claim("true-again", **wrong), "disputed"),
        "KB5": ("It takes one.", claim("watched-and-true-again", watch=True, **wrong), "disputed"),
        "KB6": ("It takes two. It takes one.", claim("half-corrected", **wrong), "disputed"),
        "KB7": ("It takes two.", claim("true", **wrong), "verified"),
        "KB8": ("It is not checked.", claim("within", **inside), "verified"),
        "KB9": ("It takes one.", claim("misspelt", "sesion()", **wrong), "untested"),
        "KB10": ("Nothing of that.", claim("idle", watch=True) | {"probe": "2"}, "untested"),
        "KB11": ("It takes one.", claim("lost", "mellea.gone", **wrong), "verified"),
    }
    checker.project.write("kb.md", document(**{id: row[0] for id, row in table.items()}))
    for id, (_, test, _) in table.items():
        checker.fixture(id, test, claim("companion"))
    done = checker.run("--kb", "kb.md", "--accept")
    assert done.verdicts == {id: row[2] for id, row in table.items()}
    assert done.claims["true-again"]["quote"] == "It takes one."
    assert why(done, "KB9") == "misspelt fails before it tests mellea: mend its probe"
    assert "KB1 watched" in done.stdout and "KB4 true-again" in done.stdout


def test_a_skip_is_no_pass_and_against_hides_nothing(checker):
    project = checker.project
    is_old = "from importlib.metadata import version; version('mellea') == '0.6.0'"
    project.write("fixtures/known-behaviours.md", document(**{f"KB{n}": "It streams." for n in range(1, 8)}))
    old, new = {"mellea": "<0.7"}, {"mellea": ">=0.7"}
    checker.fixture("KB1", claim("a"), claim("lost", says="it streams", **old))
    checker.fixture("KB2", claim("before", says="it streams", **old), claim("after", says="It *streams*", **new))
    checker.fixture("KB3", claim("a"), claim("trap", quirk=True, **old))
    checker.fixture("KB4", claim("a"), claim("deleted"))
    checker.fixture("KB5", claim("a"), claim("drifted", is_old, True, watch=True))
    checker.fixture("KB6", claim("a"), claim("future", mellea=">=99"))
    checker.fixture("KB7", claim("a"), claim("false", "2", **old))
    project.run("check", "--mellea", "0.6.0", "--accept")
    checker.fixture("KB4", claim("a"))

    done = checker.run("--against", "0.7.0", exit=100)
    assert (done.outcomes["deleted"], done.verdicts["KB4"]) == ("gone", "unreviewed")
    assert [id for id, verdict in done.verdicts.items() if verdict == "verified"] == ["KB6"]
    assert "not those of the baseline" in why(done, "KB5")
    assert "not those of the baseline" in why(done, "KB7"), "a dispute does not end by being skipped"

    done = checker.run("--accept")
    assert (done.outcomes["lost"], done.claims["lost"]["change"]) == ("skipped", "outcome")
    assert [done.verdicts[id] for id in ("KB1", "KB2", "KB3")] == ["regressed"] * 3
    assert done.stdout.endswith("  stilltrue compare 0.6.0 0.7.0 YOUR_PROGRAMS\n")

    done = checker.run()
    assert [id for id, verdict in done.verdicts.items() if verdict != "verified"] == ["KB1", "KB3"]
    assert why(done, "KB1") == "no claim for this mellea tests “it streams”"
    assert "stilltrue compare" not in done.stdout


def test_shards_that_read_other_files_are_not_one_run(checker):
    project = checker.project
    project.write("fixtures/helper.py", "ONE = 1\n")
    checker.fixture("KB1", claim("a", "import helper; helper.ONE"))
    checker.fixture("KB2", claim("a"))
    checker.run("--shard", "1/2", "-o", "1.json")
    project.write("fixtures/helper.py", "ONE = 2\n")
    checker.run("--shard", "2/2", "-o", "2.json")
    assert "their input files or options differ" in project.run("report", "1.json", "2.json", exit=1).stderr
