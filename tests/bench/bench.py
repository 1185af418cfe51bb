"""Times stilltrue beside its peers and at ten times the size, and prints Markdown tables. See docs/performance.md."""

import argparse
import fnmatch
import os
import platform
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import check_rows
import compare_rows
import eval_rows
import growth_rows
import lint_rows
import model_server
import tools
from measure import BUDGET_S, WrongResult, measure
from row import Contest, Place

ROWS = check_rows.ROWS | compare_rows.ROWS | eval_rows.ROWS | lint_rows.ROWS | growth_rows.ROWS
# Sorting and the processor's caches make even linear work a little more than ten times as slow.
GROWTH_MAX = 13
CONTEST_HEAD = ["Work", "Time", "Memory", "Peer", "Its time", "Its memory", "Ratio", "Target"]
GROWTH_HEAD = ["Work", "Time", "Memory", "Time at a tenth", "Memory at a tenth", "Growth in time", "In memory"]


def costs(command):
    seconds = command.median_s
    shown = f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.{int(seconds < 0.01)}f} ms"
    return [shown, f"{command.peak_kb / 1024:.0f} MB"]


def times(ratio):
    return f"{ratio:.{int(ratio < 20)}f}x"


def judged(target, met):
    return f"{target}: {'met' if met else '**missed**'}"


def contest_lines(contest, runs, with_peers):
    ours = contest.ours
    measure([ours], 1)
    if ours.median_s < BUDGET_S:  # it only filled the file cache, as making them does for the peers
        ours.seconds.clear()
    peers = [(peer, peer.make()) for peer in contest.peers if with_peers]
    measure([ours, *(command for _, command in peers)], runs)
    limit = contest.seconds_max
    targets = [judged(f"{limit:g} s", ours.median_s <= limit)] if limit else []
    start = [contest.work, *costs(ours)]
    if not peers:
        yield [*start, "", "", "", "", "; ".join(targets)]
    for peer, theirs in peers:
        faster, smaller = theirs.median_s / ours.median_s, theirs.peak_kb / ours.peak_kb
        if peer.times_faster:
            targets.append(judged(f"{peer.times_faster}x", faster >= peer.times_faster))
        if peer.times_smaller:
            targets.append(judged(f"1/{peer.times_smaller} of the memory", smaller >= peer.times_smaller))
        yield [*start, peer.name, *costs(theirs), times(faster), "; ".join(targets)]
        start, targets = ["", "", ""], []


def growth_line(growth, runs):
    small, large = growth.small, growth.large
    measure([small, large], runs, budget_s=1)
    ratios = (large.median_s / small.median_s, large.peak_kb / small.peak_kb)
    marked = [times(ratio) if ratio <= GROWTH_MAX else f"**{times(ratio)}**" for ratio in ratios]
    return [growth.work, *costs(large), *costs(small), *marked]


def run_rows(names, runs, with_peers, scratch):
    contests, growths, wrong = [], [], []
    with model_server.running() as url:
        for name in names:
            started = time.monotonic()
            place = Place(scratch / name, url)
            place.folder.mkdir()
            try:
                for item in ROWS[name](place):
                    if isinstance(item, Contest):
                        contests += contest_lines(item, runs, with_peers)
                    else:
                        growths.append(growth_line(item, runs))
            except WrongResult as result:
                print(result, file=sys.stderr)
                wrong.append(name)
            shutil.rmtree(place.folder)
            print(f"{name} took {time.monotonic() - started:.0f} s", file=sys.stderr)
    return contests, growths, wrong


def print_table(head, lines):
    if lines:
        print()
        for cells in (head, ["---"] * len(head), *lines):
            print("|", " | ".join(cells), "|")


def describe_machine():
    info = Path("/proc/cpuinfo").read_text()
    processor = info.partition("model name")[2].partition("\n")[0].strip(": \t") or platform.machine()
    return f"{len(os.sched_getaffinity(0))} cores of {processor}, Linux, load {os.getloadavg()[0]:.1f} at the start"


def isolate():
    """Starts again in a network namespace with loopback alone: promptfoo reports home even with telemetry off."""
    environment = os.environ | {"BENCH_OUTER_NETWORK": os.readlink("/proc/self/ns/net")}
    os.execvpe("unshare", ["unshare", "--net", "--map-root-user", sys.executable, *sys.argv], environment)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", default=["*"], help=f"names or patterns, of: {' '.join(ROWS)}")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--no-peers", action="store_true")
    options = parser.parse_args()
    for pattern in options.rows:
        if not fnmatch.filter(ROWS, pattern):
            parser.error(f"no row is named {pattern}; there are: {' '.join(ROWS)}")
    if options.runs < 1:
        parser.error("the number of runs must be at least 1")
    names = [name for name in ROWS if any(fnmatch.fnmatch(name, pattern) for pattern in options.rows)]
    with_peers = not options.no_peers and not set(names) <= set(growth_rows.ROWS)
    if with_peers:
        own = os.readlink("/proc/self/ns/net")
        if os.environ.get("BENCH_OUTER_NETWORK", own) == own:
            tools.install_peers()
            isolate()
        subprocess.run(["ip", "link", "set", "lo", "up"], check=True)

    # A machine's own certificate settings change what it costs to make a client, one way or the other.
    for name in ("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS"):
        os.environ.pop(name, None)
    machine = describe_machine()
    with tempfile.TemporaryDirectory(prefix="stilltrue-bench-") as scratch:
        os.environ |= {"XDG_STATE_HOME": f"{scratch}/state", "NO_PROXY": "*", "no_proxy": "*", "NO_COLOR": "1"}
        contests, growths, wrong = run_rows(names, options.runs, with_peers, Path(scratch))
    print(f"\n{machine}.")
    print_table(CONTEST_HEAD, contests)
    print_table(GROWTH_HEAD, growths)
    if wrong:
        sys.exit(f"\nWrong results, so no figures, in: {' '.join(wrong)}")


if __name__ == "__main__":
    main()
