"""Assertion types from shared objects, built against the public header and nothing else."""

import shutil
import subprocess

import pytest
from helpers.claims import using_mellea
from helpers.paths import ROOT

EXAMPLE = (ROOT / "assertions/example/balanced.c").read_text()
DECISION = 'stilltrue_decide(check, matched && depth == 0, "close every bracket that it opens");'


@pytest.fixture
def build(project, tmp_path):
    header = tmp_path / "include/stilltrue/plugin.h"
    header.parent.mkdir(parents=True)
    shutil.copy(ROOT / "assertions/stilltrue_plugin.h", header)

    def build(name="balanced.so", old="", new=""):
        """Builds the example, with one edit."""
        assert old in EXAMPLE
        source = project.write("plugin.c", EXAMPLE.replace(old, new))
        flags = ["-std=c99", "-pedantic-errors", "-shared", "-fPIC", "-I", header.parents[1]]
        (project.path / name).parent.mkdir(exist_ok=True)
        subprocess.run(["cc", *flags, "-o", project.path / name, source], check=True)
        return name

    return build


def claim(id, text, **assertion):
    return {"id": id, "probe": using_mellea(repr(text)), "assert": [assertion]}


def test_a_fixture_uses_the_example_plugin(checker, build):
    build("fixtures/balanced.so")
    checker.fixture(
        "KB1",
        claim("closed", "f(a[0])", type="balanced"),
        claim("crossed", "f(a[0)]", type="balanced"),
        claim("negated", "f(", type="not-balanced"),
        claim("own-brackets", {"tag": "<a>("}, type="balanced", value="<>", at="output.tag"),
        plugins=["balanced.so"],
    )
    done = checker.run("--plugin", "fixtures/balanced.so", exit=100)
    assert done.outcomes == {"closed": "holds", "crossed": "fails", "negated": "holds", "own-brackets": "holds"}
    assert "Expected output to close every bracket that it opens" in str(done.claims["crossed"])


def test_a_check_that_cannot_tell_or_says_nothing_never_passes(checker, build):
    speak = 'if (depth) { stilltrue_error(check, "lost"); stilltrue_decide(check, false, "x"); }'
    checker.fixture("KB1", claim("silent", "", type="not-balanced"), claim("lost", "(", type="not-balanced"))
    done = checker.run("--plugin", build(old=DECISION, new=speak), exit=101)
    assert done.outcomes == {"silent": "error", "lost": "error"}
    assert "'balanced' gave no verdict" in done.claims["silent"]["observed"]


def test_a_plugin_refuses_a_bad_value_with_its_place(checker, build):
    checker.fixture("KB1", claim("odd", "", type="balanced", value="("))
    done = checker.run("--plugin", build(), exit=1)
    assert "must be pairs of brackets" in done.stderr
    assert "kb1.yaml:" in done.stderr


def test_assertions_lists_built_in_and_loaded_types(project, build):
    plain = project.run("assertions").stdout.splitlines()
    assert {"equals", "raises", "llm-rubric", "assert-set"} <= {line.split()[0] for line in plain}
    loaded = project.run("assertions", "--plugin", build()).stdout.splitlines()
    [added] = set(loaded) - set(plain)
    assert added.split(maxsplit=1) == ["balanced", "the output closes every bracket that it opens, in order"]


def test_the_manual_covers_every_type(project):
    manual = (ROOT / "docs/assertions.md").read_text()
    names = [line.split()[0] for line in project.run("assertions").stdout.splitlines()]
    assert [name for name in names if f"`{name}`" not in manual] == []


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (".abi = STILLTRUE_ABI", ".abi = 99", "was built for ABI 99, but this stilltrue has ABI 1"),
        (".abi = STILLTRUE_ABI,", "", "was built for ABI 0"),
        ("stilltrue_assertion_types[]", "other[]", "does not export stilltrue_assertion_types"),
        ("_types[] = {", "_types[] = {{0},", "defines no assertion types"),
        ('"balanced",', '"contains",', "defines 'contains', which is already an assertion type"),
        ('"balanced",', '"not-x",', "cannot name a type 'not-x'"),
        (".check = check_balanced,", "", "without a name, a summary or a check"),
    ],
)
def test_a_faulty_plugin_is_refused(project, build, old, new, message):
    assert message in project.run("assertions", "--plugin", build(old=old, new=new), exit=1).stderr


def test_two_plugins_cannot_share_a_name(project, build):
    done = project.run("assertions", "--plugin", build("a.so"), "--plugin", build("b.so"), exit=1)
    assert "b.so defines 'balanced', which is already an assertion type" in done.stderr


def test_what_is_no_shared_object_is_refused(project):
    project.write("text.so", "words")
    assert "cannot load the plugin text.so" in project.run("assertions", "--plugin", "text.so", exit=1).stderr
    assert "cannot load the plugin libm.so.6" in project.run("assertions", "--plugin", "libm.so.6", exit=1).stderr
    assert "unexpected argument 'text.so'" in project.run("assertions", "text.so", exit=1).stderr
