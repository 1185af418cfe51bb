"""What every test of the binary shares: a scratch folder to run it in, and real mellea."""

import json
import os
import subprocess
import textwrap
from pathlib import Path

import pytest
from helpers.claims import Checker, using_mellea
from helpers.driven_gateway import gateways  # noqa: F401
from helpers.lint_runs import shared_index  # noqa: F401
from helpers.paths import BINARY
from helpers.real_ollama import ollama  # noqa: F401
from helpers.upstream import upstream  # noqa: F401

SANITIZER_EXIT = 77
# The user's own cache, so that each mellea is installed once and not in every test.
SHARED_CACHE = os.environ.get("XDG_CACHE_HOME") or str(Path.home() / ".cache")
UNSET_PREFIXES = ("GITHUB_", "OLLAMA_", "OPENAI_", "ANTHROPIC_", "AZURE_", "PROMPTFOO_")


class Project:
    """A scratch folder, with its own cache and state beside it."""

    def __init__(self, root):
        self.path = root / "project"
        self.path.mkdir()
        self.env = {key: value for key, value in os.environ.items() if not key.startswith(UNSET_PREFIXES)}
        self.env |= {
            "XDG_CACHE_HOME": str(root / "cache"),
            "XDG_STATE_HOME": str(root / "state"),
            "G_SLICE": "always-malloc",
            "ASAN_OPTIONS": f"exitcode={SANITIZER_EXIT}:verify_asan_link_order=0",  # helpers/clock.py preloads
            "UBSAN_OPTIONS": f"exitcode={SANITIZER_EXIT}:print_stacktrace=1",
        }
        environments = Path(SHARED_CACHE, "stilltrue", "environments")
        environments.mkdir(parents=True, exist_ok=True)
        (root / "cache/stilltrue").mkdir(parents=True)
        (root / "cache/stilltrue/environments").symlink_to(environments)
        self.env.setdefault("UV_CACHE_DIR", f"{SHARED_CACHE}/uv")

    def write(self, name, content):
        """Writes bytes as they are, text dedented, and anything else as JSON, which is YAML too."""
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, bytes):
            text = textwrap.dedent(content).lstrip("\n") if isinstance(content, str) else json.dumps(content, indent=1)
            content = text.encode()
        path.write_bytes(content)
        return path

    def read(self, name):
        return (self.path / name).read_text()

    def json(self, name):
        return json.loads(self.read(name))

    def start(self, *arguments, env=None, **options):
        options = {"cwd": self.path, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        return subprocess.Popen(
            [BINARY, *map(str, arguments)], env=self.env | (env or {}), text=True, errors="replace", **options
        )

    def run(self, *arguments, exit=0, timeout=600, **options):
        """Runs the binary and checks its exit code; `exit=None` accepts any but a crash."""
        with self.start(*arguments, **options) as process:
            try:
                stdout, stderr = process.communicate(timeout=timeout)
            finally:
                process.kill()
        code = process.returncode
        expected = code == exit if exit is not None else code >= 0 and code != SANITIZER_EXIT
        assert expected, f"exit {code}, not {exit}\n{stdout}\n{stderr}"
        return subprocess.CompletedProcess(arguments, code, stdout, stderr)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture(scope="session")
def mellea_python(tmp_path_factory):
    """The interpreter of an environment with real mellea 0.7.0, as `--mellea` installs it."""
    scratch = Project(tmp_path_factory.mktemp("mellea"))
    probe = using_mellea("import sys; sys.executable")
    test = {"id": "where", "probe": probe, "assert": [{"type": "contains", "value": "python"}]}
    scratch.write("where.yaml", {"entry": "KB1", "tests": [test]})
    scratch.run("check", "where.yaml", "--mellea", "0.7.0", "-o", "report.json")
    return scratch.json("report.json")["entries"][0]["claims"][0]["details"]["output"]


@pytest.fixture
def checker(project, mellea_python):
    return Checker(project, mellea_python)
