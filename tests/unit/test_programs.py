"""Runs the cmocka programs, so that one command reports on every test."""

import subprocess

import pytest
from helpers.paths import BINARY, ROOT


@pytest.mark.parametrize("name", sorted(path.stem for path in ROOT.glob("tests/unit/test_*.c")))
def test_unit_program(project, name):
    program = BINARY.parent / "tests/unit" / name
    done = subprocess.run([program], cwd=project.path, env=project.env, capture_output=True, errors="replace")
    assert done.returncode == 0, done.stdout + done.stderr
