"""Each fuzz target keeps its promises on its seeds, and on every input that once broke it."""

import runpy
import subprocess

import pytest
from helpers.clock import stopped_at
from helpers.paths import BINARY, ROOT

seeds = runpy.run_path(ROOT / "tests/fuzz/seeds.py")


@pytest.mark.parametrize(
    "target", [path.stem.removeprefix("fuzz_") for path in sorted(ROOT.glob("tests/fuzz/fuzz_*.c"))]
)
def test_target_keeps_its_promises(project, target):
    paths = seeds["write_seeds"](target, project.path)
    program = BINARY.parent / f"tests/fuzz/replay_{target}"
    done = subprocess.run([program, *paths], env=project.env | stopped_at(), capture_output=True, timeout=300)
    assert done.returncode == 0, done.stderr[-4000:].decode(errors="replace")
    assert len(paths) > 20
    assert done.stdout.endswith(b"replayed %d\n" % len(paths))
