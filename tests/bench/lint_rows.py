"""`stilltrue lint` on a large project, cut from the tests' sample pipelines."""

import ast
import json
import re
import shutil

from measure import Command, expect
from row import Contest
from tools import BINARY, ROOT, mellea_python

FILES = 1000
LINES = 300


def cut_to_length(text):
    """Its whole statements within LINES, and comments to make up the rest."""
    end = max(node.end_lineno for node in ast.parse(text).body if node.end_lineno <= LINES)
    return "".join(text.splitlines(keepends=True)[:end]) + "# ...\n" * (LINES - end)


def lint(place):
    def all_were_read(_):
        report = json.loads((place.folder / "report.json").read_text())
        expect("files", (report["files"], report["problems"]), (FILES, []))
        expect("files with findings", len({each["file"] for each in report["findings"]}), FILES)

    def forget_index():
        shutil.rmtree(cache, ignore_errors=True)

    samples = (ROOT / "tests/data/lint/pipelines.txt").read_text()
    parts = re.split(r"^--- \S+\n", samples, flags=re.MULTILINE)[1:]
    texts = [cut_to_length("".join(parts[first:] + parts[:first])) for first in range(len(parts))]
    for number in range(FILES):
        place.write(f"src/part{number // 50}/pipeline{number}.py", texts[number % len(texts)])
    cache = place.folder / "cache"
    argv = [BINARY, "lint", "src", "--python", mellea_python(), "-o", "report.json"]
    ours = Command(argv, place.folder, all_were_read, 100, {"XDG_CACHE_HOME": str(cache)}, forget_index)
    yield Contest(f"`lint`, {FILES:,} files of {LINES} lines, first run", ours, seconds_max=5)


ROWS = {"lint": lint}
