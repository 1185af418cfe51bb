"""Checks that the C sources include each other as the table of folders in docs/architecture.md allows.

usage: check_includes.py [ROOT]

A folder includes only itself and the folders above it in the table. The last one holds main(), so not even a test
includes it. Inside one folder, the subfolders and their parent form no cycle.
"""

import graphlib
import itertools
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

TABLE = "docs/architecture.md"
ROW = re.compile(r"^\| `([\w/]+)/` \|", re.MULTILINE)
INCLUDE = re.compile(r'\s*#\s*include\s*["<](.+?)[">]')


class Include(NamedTuple):
    source: Path
    line: int
    header: Path

    def __str__(self) -> str:
        return f"{self.source}:{self.line}: includes {self.header}"


def read_folders(root: Path) -> list[Path]:
    section = (root / TABLE).read_text().partition("\n## Folders\n")[2].partition("\n## ")[0]
    return [Path(name) for name in ROW.findall(section)]


def read_includes(root: Path, source: Path) -> Iterator[Include]:
    """Only those of the project's own files, however their paths are spelt."""
    for number, line in enumerate((root / source).read_text().splitlines(), 1):
        if match := INCLUDE.match(line):
            places = [(root / folder / match[1]).resolve() for folder in (source.parent, "")]
            if found := [path for path in places if path.is_file() and path.is_relative_to(root)]:
                yield Include(source, number, found[0].relative_to(root))


def cycles(includes: list[Include]) -> Iterator[str]:
    examples = {(each.source.parent, each.header.parent): each for each in reversed(includes)}
    while True:
        graph = graphlib.TopologicalSorter[Path]()
        for source, header in examples:
            graph.add(header, source)
        try:
            graph.prepare()
            return
        except graphlib.CycleError as error:
            steps = [str(examples.pop(step)) for step in itertools.pairwise(error.args[1])]
            yield "\n  ".join(["these folders include each other:", *steps])


def problems(root: Path) -> Iterator[str]:
    folders = read_folders(root)
    if not folders:
        yield f"{TABLE}: no table under the heading 'Folders'"
        return
    yield from (f"{TABLE}: there is no folder {folder}/" for folder in folders if not (root / folder).is_dir())
    order = [*folders, Path("tests")]

    def rank(path: Path) -> int | None:
        return next((index for index, folder in enumerate(order) if path.is_relative_to(folder)), None)

    inner = []
    tops = [path for path in root.iterdir() if path.name != "build" and not path.name.startswith(".")]
    for source in sorted(path.relative_to(root) for top in tops for path in top.rglob("*.[ch]")):
        if (own := rank(source)) is None:
            yield f"{source}: its folder is not in the table of {TABLE}"
            continue
        for include in read_includes(root, source):
            other = rank(include.header)
            if other == own and include.header.parent != source.parent:
                inner.append(include)
            elif other is not None and other != own and (other > own or order[other] == folders[-1]):
                yield f"{include}, but {order[own]}/ may not include {order[other]}/"
    yield from cycles(inner)


if __name__ == "__main__":
    found = list(problems(Path(sys.argv[1] if len(sys.argv) > 1 else ".").resolve()))
    sys.exit("\n".join(found) or 0)
