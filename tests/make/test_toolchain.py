"""What `make` says of a compiler that is too old."""

import os
import subprocess

from helpers.paths import ROOT


def test_an_old_compiler_is_refused_by_name_before_it_compiles(tmp_path):
    old = "cc -U__clang_major__ -U__GNUC__ -D__GNUC__=15"
    command = ["make", f"BUILD={tmp_path}", f"CC={old}"]
    done = subprocess.run(command, cwd=ROOT, env={"PATH": os.environ["PATH"]}, capture_output=True, text=True)
    assert done.returncode == 2
    assert f"needs GCC 16 or Clang 22, or newer, and '{old}' is not" in done.stderr
    assert list(tmp_path.rglob("*.o")) == []
