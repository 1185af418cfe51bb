"""Runs the cmocka programs, so that one command reports on every test."""

import subprocess

import pytest
from helpers.clock import stopped_at
from helpers.paths import BINARY, ROOT


@pytest.mark.parametrize("name", sorted(path.stem for path in ROOT.glob("tests/unit/test_*.c")))
def test_unit_program(project, name):
    program = BINARY.parent / "tests/unit" / name
    env = project.env | stopped_at()
    done = subprocess.run([program], cwd=project.path, env=env, capture_output=True, errors="replace")
    assert done.returncode == 0, done.stdout + done.stderr
