"""Runs `lint`, and unpacks the sample projects of data/lint."""

import json
import re
from pathlib import Path

import pytest


@pytest.fixture
def shared_index(project, tmp_path_factory):
    """So that mellea is indexed once, and not in every test."""
    folder = tmp_path_factory.getbasetemp() / "indexes"
    folder.mkdir(exist_ok=True)
    Path(project.env["XDG_CACHE_HOME"], "stilltrue/indexes").symlink_to(folder)


def lint(project, python, *paths, exit=100):
    return json.loads(project.run("lint", "--python", python, "--json", *paths, exit=exit).stdout)


def places(report):
    return {(each["file"], each["line"], each["rule"]) for each in report["findings"]}


def unpack(project, archive):
    """Writes each "--- NAME" part as a file, without its "#! RULE" marks. Returns the places that were marked."""
    _, *parts = re.split(r"^--- (\S+)\n", archive.read_text(), flags=re.MULTILINE)
    marked = set()
    for name, text in zip(parts[::2], parts[1::2], strict=True):
        lines = [line.partition("  #! ") for line in text.splitlines()]
        project.write(name, "".join(f"{code}\n" for code, _, _ in lines).encode())
        marked |= {(name, number, rule) for number, (_, _, rules) in enumerate(lines, 1) for rule in rules.split()}
    return marked
