"""`matrix`, `bisect` and `history`, on real releases of mellea."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from claims import claim

MESSAGE = """
from mellea import generative
def reserved(context: str) -> str: ...
try:
    generative(reserved)
except ValueError as error:
    word = str(error).split()[4]
word
"""


def is_version(*versions):
    return f"from importlib.metadata import version; version('mellea') in {versions}"


@pytest.fixture
def suite(project):
    tests = [
        claim("steady"),
        claim("says-slot", MESSAGE, "slot"),
        claim("comes-and-goes", is_version("0.5.0"), False),
        claim("only-new", mellea=">=0.7"),
    ]
    project.write("fixtures/kb.yaml", {"entry": "KB6", "tests": tests})


def test_matrix_puts_changed_rows_first_and_loses_only_the_column_that_will_not_run(project, suite, mellea_python):
    done = project.run("matrix", "0.4.2", "missing.whl", sys.executable, mellea_python, "-o", "m.json", exit=101)
    report = project.json("m.json")
    assert [column["mellea"] for column in report["columns"]] == ["0.4.2", None, None, "0.7.0"]
    assert [bool(column["problem"]) for column in report["columns"]] == [False, True, True, False]
    rows = [(row["id"], row["changed"], [cell and cell["outcome"] for cell in row["cells"]]) for row in report["rows"]]
    assert rows == [
        ("says-slot", True, ["holds", None, None, "fails"]),
        ("steady", False, ["holds", None, None, "holds"]),
        ("comes-and-goes", False, ["holds", None, None, "holds"]),
        ("only-new", False, ["skipped", None, None, "holds"]),
    ]
    assert "stub" in report["rows"][0]["cells"][3]["observed"]
    assert "'missing.whl' names no mellea" in done.stdout
    assert json.loads(project.run("history", "--json").stdout)["runs"] == 2


def test_bisect_finds_the_release_that_renamed_slots(project, suite):
    lines = project.run("bisect", "--good", "0.4.2", "--bad", "0.7.0", "-o", "m.json").stdout.splitlines()
    assert lines[0] == 'KB6/says-slot@mellea:ollama changed in 0.5.0: holds -> fails ("stub")'
    assert "1 of 4 claims changed from 0.4.2 to 0.7.0. Tried 3 of 4 releases." in lines
    assert "--every" in lines[-1]
    assert [column["mellea"] for column in project.json("m.json")["columns"]] == ["0.4.2", "0.5.0", "0.7.0"]


@pytest.mark.once
def test_every_finds_a_change_that_was_undone(project, suite):
    out = project.run("bisect", "--good", "0.4.2", "--bad", "0.6.0", "--every", "--filter", "comes-and-goes").stdout
    assert "changed in 0.5.0: holds -> fails (true); again in 0.6.0: fails -> holds" in out
    assert "unseen" not in out


@pytest.mark.once
def test_bisect_asks_the_users_index(project, suite, mellea_python):
    """An empty folder as the only index has no release before 0.7.0."""
    project.run("matrix", "0.4.2", "--filter", "steady")  # installs it from the usual index
    (project.path / "index").mkdir()
    env = {"UV_DEFAULT_INDEX": (project.path / "index").as_uri()}
    done = project.run("bisect", "--good", "0.4.2", "--bad", mellea_python, "--filter", "steady", env=env, exit=1)
    assert "cannot list the releases of mellea before 0.7.0" in done.stderr


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
    done = subprocess.run(["git", "-C", folder, *identity, *arguments], check=True, capture_output=True, text=True)
    return done.stdout.strip()


def commit(folder, subject):
    git(folder, "add", "--all")
    git(folder, "commit", "--allow-empty", "--message", subject)
    return git(folder, "rev-parse", "--short", "HEAD")


def replace_in(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.once
def test_bisect_between_commits_steps_around_a_broken_one_and_leaves_the_clone_alone(project, tmp_path):
    download = ["download", "--quiet", "--no-deps", "--no-binary", "mellea", "mellea==0.7.0", "--dest", tmp_path]
    subprocess.run([sys.executable, "-m", "pip", *download], check=True)
    clone = tmp_path / "my clone"
    clone.mkdir()
    subprocess.run(["tar", "xzf", tmp_path / "mellea-0.7.0.tar.gz", "-C", clone, "--strip-components=1"], check=True)
    source = clone / "mellea/stdlib/components/genstub.py"
    git(clone, "init")
    commit(clone, "Release")
    git(clone, "tag", "v0.7.0")
    replace_in(clone / "pyproject.toml", "[build-system]", "[build-system")
    broken = commit(clone, "Break the build")
    replace_in(clone / "pyproject.toml", "[build-system", "[build-system]")
    replace_in(source, "\nclass GenerativeStub(", "\nMENDED = True\n\n\nclass GenerativeStub(")
    mended = commit(clone, "Mend the build")
    replace_in(source, "create a generative stub", "create a generative function")
    reworded = commit(clone, "Reword the message")
    replace_in(source, "create a generative function", "create a generative stub")  # never committed
    before = git(clone, "status", "--porcelain"), git(clone, "reflog"), source.read_bytes()

    # These environments are of no use to later tests.
    Path(project.env["XDG_CACHE_HOME"], "stilltrue/environments").unlink()
    has_mark = "from mellea.stdlib.components import genstub; hasattr(genstub, 'MENDED')"
    tests = [claim("says-stub", MESSAGE, "stub"), claim("unmarked", has_mark, False)]
    project.write("fixtures/kb.yaml", {"entry": "KB6", "tests": tests})
    done = project.run("bisect", "--good", "0.7.0", "--bad", "HEAD", "--repo", clone, exit=101)
    assert f'says-stub@mellea:ollama changed in {reworded} "Reword the message": holds -> fails' in done.stdout
    assert f"unmarked@mellea:ollama changed in one of {broken} (no outcome), {mended}: holds -> fails" in done.stdout
    assert f"stepping around {broken}" in done.stderr
    assert (git(clone, "status", "--porcelain"), git(clone, "reflog"), source.read_bytes()) == before


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("matrix", "name the versions of mellea to compare"),
        ("matrix 0.7.0 --filter nothing", "no claim matches the filter 'nothing'"),
        ("matrix 0.7.0 --mode record", "each version would replace the recordings"),
        ("bisect --good 0.6.0", "bisect needs both --good and --bad"),
        ("bisect --good 0.7.0 --bad 0.6.0", "--good (mellea 0.7.0) does not come before --bad (mellea 0.6.0)"),
        ("bisect --good nothing --bad 0.6.0", "'nothing' names no mellea"),
        ("bisect --good a --bad b --repo missing", "cannot read the clone missing"),
        ("bisect --good=--all --bad HEAD --repo .", "has no commit '--all'"),
        ("bisect --good HEAD --bad HEAD~ --repo .", "--good HEAD does not come before --bad HEAD~"),
        ("history KB7", "'KB7' is not a file or a folder, nor an entry of the fixtures in fixtures"),
    ],
)
def test_bad_usage_is_refused_before_anything_is_installed(project, suite, command, message):
    git(project.path, "init")
    commit(project.path, "One")
    commit(project.path, "Two")
    assert message in project.run(*command.split(), exit=1).stderr


def test_history_shows_what_differed_and_which_claims_are_flaky(project, checker):
    checker.fixture("KB1", claim("moody", "import os; os.environ['MOOD']", "good"))
    checker.fixture("KB2", claim("edited"))
    assert "No runs of the fixtures in fixtures yet" in project.run("history").stdout
    checker.run(env={"MOOD": "good"})
    checker.fixture("KB2", claim("edited", "2"))
    when = checker.run(env={"MOOD": "bad"}, exit=100).report["started"][:16].replace("T", " ")

    rows = [" ".join(line.split()) for line in project.run("history").stdout.splitlines()]
    assert rows[1:3] == [
        f"KB1 disputed {when} 0.7.0 1 verified nothing",
        f"KB2 disputed {when} 0.7.0 1 verified the fixture",
    ]
    flaky = rows.index("Flaky claims, which flip with nothing else changed")
    assert f"KB2/edited@mellea:ollama {when} holds -> fails the fixture" in rows[:flaky]
    assert rows[flaky + 2 : flaky + 4] == [f"KB1/moody@mellea:ollama {when} holds -> fails 1 none", ""]
    assert "pydantic" in rows[-2]

    one = json.loads(project.run("history", "kb2", "--json").stdout)
    assert [period["verdict"] for period in one["verdicts"]["KB2"]] == ["verified", "disputed"]
    assert one["flips"] == []

    project.write("other/kb.yaml", {"entry": "KB1", "tests": [claim("moody")]})
    assert "No runs" in project.run("history", "other").stdout


def test_a_damaged_ledger_costs_no_run(project, checker):
    checker.fixture("KB1", claim("one"))
    ledger = Path(json.loads(project.run("history", "--json").stdout)["ledger"])
    ledger.parent.mkdir(parents=True)
    ledger.write_text("not a database, but long enough to be taken for the start of one" * 10)
    assert "warning: cannot use the history" in checker.run().stderr
    assert "move the file away" in project.run("history", exit=1).stderr
    assert "warning: cannot use the history" in project.run("status", "--kb", project.write("kb.md", "KB1: a")).stderr
