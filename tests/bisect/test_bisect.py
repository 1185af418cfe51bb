"""`stilltrue bisect`, on real releases of mellea."""

import subprocess
import sys
from pathlib import Path

import pytest
from helpers.changing_claims import MESSAGE, write_changing_claims
from helpers.claims import claim


def test_bisect_finds_the_release_that_renamed_slots(project):
    write_changing_claims(project)
    lines = project.run("bisect", "--good", "0.4.2", "--bad", "0.7.0", "-o", "m.json").stdout.splitlines()
    assert lines[0] == 'KB6/says-slot@mellea:ollama changed in 0.5.0: holds -> fails ("stub")'
    assert "1 of 4 claims changed from 0.4.2 to 0.7.0. Tried 3 of 4 releases." in lines
    assert "--every" in lines[-1]
    assert [column["mellea"] for column in project.json("m.json")["columns"]] == ["0.4.2", "0.5.0", "0.7.0"]


@pytest.mark.once
def test_every_finds_a_change_that_was_undone(project):
    write_changing_claims(project)
    out = project.run("bisect", "--good", "0.4.2", "--bad", "0.6.0", "--every", "--filter", "comes-and-goes").stdout
    assert "changed in 0.5.0: holds -> fails (true); again in 0.6.0: fails -> holds" in out
    assert "unseen" not in out


@pytest.mark.once
def test_bisect_asks_the_users_index(project, mellea_python):
    """An empty folder as the only index has no release before 0.7.0."""
    write_changing_claims(project)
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
        ("bisect --good 0.6.0", "bisect needs both --good and --bad"),
        ("bisect --good 0.7.0 --bad 0.6.0", "--good (mellea 0.7.0) does not come before --bad (mellea 0.6.0)"),
        ("bisect --good nothing --bad 0.6.0", "'nothing' names no mellea"),
        ("bisect --good a --bad b --repo missing", "cannot read the clone missing"),
        ("bisect --good=--all --bad HEAD --repo .", "has no commit '--all'"),
        ("bisect --good HEAD --bad HEAD~ --repo .", "--good HEAD does not come before --bad HEAD~"),
    ],
)
def test_bad_usage_is_refused_before_anything_is_installed(project, command, message):
    write_changing_claims(project)
    git(project.path, "init")
    commit(project.path, "One")
    commit(project.path, "Two")
    assert message in project.run(*command.split(), exit=1).stderr
