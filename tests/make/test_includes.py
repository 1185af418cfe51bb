"""The check of includes that `make lint` runs."""

import subprocess
import sys

import pytest
from helpers.paths import ROOT

TABLE = """
    # Architecture

    ## Folders

    | Folder | Job |
    |---|---|
    | `core/` | first |
    | `runner/engine/` | second |
    | `runner/cli/` | last |

    ## Tests

    | `core/` | another table |
"""
SOUND = {
    "docs/architecture.md": TABLE,
    "core/text.h": "#include <stdio.h>\n",
    "runner/engine/engine.h": '#include "core/text.h"\n#include "runner/engine/queue/queue.h"\n',
    "runner/engine/trial.h": "",
    "runner/engine/queue/queue.h": "",
    "runner/cli/command.h": '#include "runner/engine/engine.h"\n',
    "runner/cli/main.c": '#include "runner/cli/command.h"\n',
    "tests/unit.c": '#include "runner/engine/engine.h"\n',
}


def check(project, files):
    for name, text in (SOUND | files).items():
        project.write(name, text)
    command = [sys.executable, ROOT / "scripts/check_includes.py", project.path]
    done = subprocess.run(command, capture_output=True, text=True)
    return done.returncode, done.stderr


def test_includes_that_run_one_way_pass(project):
    assert check(project, {}) == (0, "")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        (
            "core/a.c",
            '// a\n#include "runner/engine/trial.h"\n',
            "core/a.c:2: includes runner/engine/trial.h, but core/ may not include runner/engine/",
        ),
        ("core/a.c", '# include "../runner/engine/trial.h"\n', "core/ may not include runner/engine/"),
        ("core/deep/a.c", "#include <runner/engine/trial.h>\n", "core/ may not include runner/engine/"),
        ("tests/a.c", '#include "runner/cli/command.h"\n', "tests/ may not include runner/cli/"),
        (
            "runner/engine/queue/a.c",
            '#include "runner/engine/trial.h"\n',
            "\n  runner/engine/queue/a.c:1: includes runner/engine/trial.h",
        ),
        ("runner/new/a.c", "", "runner/new/a.c: its folder is not in the table"),
        ("docs/architecture.md", TABLE.replace("first |", "first |\n    | `gone/` | |"), "there is no folder gone/"),
        ("docs/architecture.md", "# Architecture\n", "no table"),
    ],
    ids=["downward", "relative", "subfolder", "cli", "cycle", "unlisted", "gone", "no-table"],
)
def test_each_kind_of_violation_fails_and_is_named(project, name, text, message):
    code, stderr = check(project, {name: text})
    assert code == 1
    assert message in stderr
