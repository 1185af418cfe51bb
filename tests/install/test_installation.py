"""What a user gets from the .deb and from `make install`, and the ready workflows, run step by step."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
import yaml
from helpers.claims import claim
from helpers.paths import ROOT

pytestmark = pytest.mark.once

# A make that runs the tests must not hand its own flags to these.
ENV = {key: value for key, value in os.environ.items() if not key.startswith(("MAKE", "MFLAGS"))}
GIT = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
KB = "# Notes\n\n" + "".join(f"## KB{n}: Title\n\nText.\n\n**Last-validated**: 2020-01-01\n\n" for n in (1, 2))


def sh(*command, **options):
    done = subprocess.run(command, **{"env": ENV} | options, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def commit_all(folder):
    for command in (["init", "-qb", "main"], ["add", "."], ["commit", "-qm", "All"]):
        sh(*GIT, *command, cwd=folder)


@pytest.fixture
def public_folder():
    """Unlike pytest's folders, one that another user can enter."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


def as_ordinary_user(folder, program, *arguments):
    """Runs in an empty folder, with an empty home, and as `nobody` if the tests run as root."""
    home = folder / "home"
    (home / "empty").mkdir(parents=True, exist_ok=True)
    user = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
    for path in (home, home / "empty") if user else ():
        os.chown(path, 65534, 65534)
    env = {key: value for key, value in ENV.items() if not key.startswith("XDG_") and "CACHE" not in key}
    env |= {"HOME": str(home), "PATH": os.defpath}
    return subprocess.run([program, *arguments], cwd=home / "empty", env=env, capture_output=True, text=True, **user)


def test_the_deb_works_for_an_ordinary_user(public_folder):
    sh("make", "-s", "deb", cwd=ROOT)
    (package,) = ROOT.glob("build/stilltrue_*.deb")
    assert "libcurl4" in sh("dpkg-deb", "--field", package, "Depends")
    sh("dpkg-deb", "--extract", package, public_folder / "root")
    prefix = public_folder / "root/usr"
    program = prefix / "bin/stilltrue"

    done = as_ordinary_user(public_folder, program, "check", "--mellea", "baseline", "--filter", "KB4", "-o", "r.html")
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.search(r"KB4 +verified", done.stdout)
    for flag in ("--accept", "--stamp"):
        refused = as_ordinary_user(public_folder, program, "check", "--mellea", "baseline", flag)
        assert (refused.returncode, "installed" in refused.stderr) == (1, True)

    page = sh("zcat", prefix / "share/man/man1/stilltrue.1.gz")
    assert all(text in page for text in (r"\-\-against=SPEC", "stilltrue eval", "stilltrue cassette"))
    completion = prefix / "share/bash-completion/completions/stilltrue"
    script = f'. {completion}; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _stilltrue "$1" "${{@: -1}}" "${{@: -2:1}}"'
    for words, expected in [(["che"], "check"), (["check", "--aga"], "--against"), (["eval", "--mode", "f"], "fill")]:
        assert sh("bash", "-c", script + '; echo "${COMPREPLY[@]}"', "bash", program, *words) == expected + "\n"
    assert (prefix / "share/zsh/vendor-completions/_stilltrue").exists()


def test_uninstall_removes_what_install_made(tmp_path):
    where = [f"DESTDIR={tmp_path}/with space", "PREFIX=/opt/tools"]
    sh("make", "-s", "install", *where, cwd=ROOT)
    prefix = tmp_path / "with space/opt/tools"
    example = next(ROOT.glob("assertions/example/*.c"))
    sh("cc", "-shared", "-fPIC", "-I", prefix / "include", "-o", tmp_path / "example.so", example)
    listed = sh(prefix / "bin/stilltrue", "assertions", "--plugin", tmp_path / "example.so")
    assert len(listed) > len(sh(prefix / "bin/stilltrue", "assertions"))
    sh("make", "-s", "uninstall", *where, cwd=ROOT)
    assert [path for path in prefix.rglob("*") if path.is_file()] == []


class Runner:
    """Runs a workflow's `run` steps in the user's repository as Actions would. Artifacts simply stay in place."""

    def __init__(self, project, name, **env):
        self.project = project
        self.workflow = yaml.safe_load((ROOT / "packaging/github" / name).read_text())
        self.temp = project.path.parent
        self.env = {key: project.env[key] for key in project.env if key in ENV or key not in os.environ}
        self.env |= self.workflow["env"] | env
        self.env |= {
            "RUNNER_TEMP": str(self.temp),
            "GITHUB_PATH": str(self.temp / "path"),
            "GITHUB_STEP_SUMMARY": str(self.temp / "summary"),
            "PATH": f"{self.temp}/stilltrue/bin:{self.temp}/tools:{ENV['PATH']}",
        }

    def job(self, name, **matrix):
        """Returns each step's exit code. stilltrue is installed once, and its checkout then deleted."""
        job = self.workflow["jobs"][name]
        env = self.env | {key: str(matrix.get(key, value)) for key, value in job.get("env", {}).items()}
        codes = {}
        for step in job["steps"]:
            skipped = "matrix.target == 'release'" in step.get("if", "") and matrix["TARGET"] != "release"
            if "run" not in step or skipped or (step["name"] == "Install stilltrue" and (self.temp / "path").exists()):
                continue
            codes[step["name"]] = subprocess.run(
                ["bash", "-ec", step["run"]], cwd=self.project.path, env=env
            ).returncode
            shutil.rmtree(self.temp / "source", ignore_errors=True)
        return codes


def test_the_workflows_from_a_clone_that_is_then_gone(project, mellea_python):
    temp = project.path.parent
    shutil.copytree(ROOT, temp / "origin", ignore=shutil.ignore_patterns(".*", "build", "tests"))
    commit_all(temp / "origin")
    # Only GitHub itself is stood in for.
    project.write("../tools/gh", f'#!/bin/sh\necho "$*" >> {temp}/gh.log\n').chmod(0o755)
    has_call = claim("call", "hasattr(m.instruct('Hi.'), '_call')", True, replies=["Hello."])
    project.write("tests/promptfoo/kb_01.yaml", {"entry": "KB1", "tests": [has_call]})
    project.write("tests/promptfoo/kb_02.yaml", {"entry": "KB2", "tests": [claim("steady")]})
    project.write("known-behaviours.md", KB)
    project.run("check", "tests/promptfoo", "--kb", "known-behaviours.md", "--python", mellea_python, "--accept")
    commit_all(project.path)
    sh("git", "init", "-q", "--bare", temp / "remote.git")
    sh("git", "remote", "add", "origin", temp / "remote.git", cwd=project.path)
    shared = {"STILLTRUE_GIT": (temp / "origin").as_uri(), "OPT": "-O0"}

    site = next(Path(mellea_python).parents[1].glob("lib/*/site-packages"))
    link = (
        f"rm -r .venv; {mellea_python} -m venv --without-pip .venv; cd .venv/lib/*/site-packages; echo {site} > a.pth"
    )
    gate = Runner(project, "mellea-upgrade.yml", INSTALL_PROJECT=link, **shared)
    assert set(gate.job("qualify").values()) == {0}
    assert "0.7.0" in (temp / "summary").read_text()
    installed = sh(
        temp / "stilltrue/bin/stilltrue",
        "check",
        "--mellea",
        "baseline",
        "--filter",
        "KB4",
        env=project.env,
        cwd=temp / "tools",
    )
    assert re.search(r"KB4 +verified", installed)

    nightly = Runner(project, "mellea-nightly.yml", MELLEA_RELEASE="0.6.0", MELLEA_MAIN="0.7.0", **shared)
    for target, merged in (("main", 0), ("release", 100)):
        for shard in (1, 2):
            assert nightly.job("check", TARGET=target, SHARD=shard) == {"Check one shard": 0}
        codes = nightly.job("report", TARGET=target)
        assert codes.pop("Merge the shards") == merged
        assert set(codes.values()) == {0}
    stamped = sh("git", "show", "stilltrue/stamps:known-behaviours.md", cwd=temp / "remote.git")
    assert re.findall(r"(\w+) on mellea 0.6.0", stamped) == ["regressed", "verified"]
    assert stamped.count("2020-01-01") == 1
    assert "pr create --head stilltrue/stamps" in (temp / "gh.log").read_text()
