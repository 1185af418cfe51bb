"""Runs commands in turn, checks what each did, and measures its wall time and memory."""

import contextlib
import os
import re
import statistics
import subprocess
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

BUDGET_S = 8
SAMPLE_EVERY_S = 0.25


class WrongResult(Exception):
    pass


def expect(what, found, wanted):
    if found != wanted:
        raise WrongResult(f"{what}: {found!r}, not {wanted!r}")


def expect_counts(output, **wanted):
    """Compares the last `N passed`, `N failed` and so on in the output. One that is not there is 0."""
    for word, count in wanted.items():
        found = re.findall(rf"(\d[\d,]*) {word}", output) or ["0"]
        expect(word, int(found[-1].replace(",", "")), count)


@dataclass
class Command:
    argv: list
    folder: Path
    check: Callable[[str], None]  # given what was printed; raises WrongResult
    exit: int = 0
    env: dict = field(default_factory=dict)
    prepare: Callable[[], None] = lambda: None  # before each run, untimed
    seconds: list = field(default_factory=list)
    peak_kb: int = 0

    @property
    def median_s(self):
        return statistics.median(self.seconds)

    def run(self):
        """Returns the seconds and the peak memory in KB."""
        self.prepare()
        log, usage = self.folder / "printed.log", self.folder / "usage.log"
        # A child of this interpreter would start with its peak memory, so GNU time stands in between.
        argv = ["time", "--quiet", "--format=%M", f"--output={usage}", *map(str, self.argv)]
        with log.open("w") as printed:
            streams = {"stdin": subprocess.DEVNULL, "stdout": printed, "stderr": printed}
            environment = os.environ | self.env
            watcher = TreeWatcher()
            started = time.perf_counter()
            process = subprocess.Popen(argv, cwd=self.folder, env=environment, **streams)
            watcher.pid = process.pid
            code = process.wait()
            seconds = time.perf_counter() - started
            watcher.ended.set()
        output = log.read_text(errors="replace")
        try:
            expect("exit code", code, self.exit)
            self.check(output)
        except WrongResult as wrong:
            raise WrongResult(f"{' '.join(argv[4:])}\n{output[-2000:]}\n{wrong}") from None
        return seconds, max(int(usage.read_text()), watcher.peak_kb)


class TreeWatcher:
    """Samples the memory of a process and its descendants together. A page that they share counts once."""

    def __init__(self):
        self.pid = None
        self.peak_kb = 0
        self.ended = threading.Event()
        threading.Thread(target=self.watch, daemon=True).start()

    def watch(self):
        while not self.ended.wait(SAMPLE_EVERY_S):
            self.peak_kb = max(self.peak_kb, tree_kb(self.pid))


def tree_kb(pid):
    with contextlib.suppress(OSError, TypeError):  # it has just ended
        own = int(re.search(r"Pss: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text())[1])
        lists = Path(f"/proc/{pid}/task").glob("*/children")
        return own + sum(tree_kb(child) for path in lists for child in path.read_text().split())
    return 0


def measure(commands, runs, budget_s=BUDGET_S):
    """The commands take turns, so that a change in load strikes them all. One that has used its budget drops out."""
    for _ in range(runs):
        for command in commands:
            if sum(command.seconds) < budget_s:
                seconds, peak_kb = command.run()
                command.seconds.append(seconds)
                command.peak_kb = max(command.peak_kb, peak_kb)
