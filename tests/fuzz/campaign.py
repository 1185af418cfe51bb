"""Runs libFuzzer on each target, and prints what each run did. `make fuzz` builds the targets and calls this."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from seeds import write_dictionary, write_seeds

INPUT_BYTES_MAX = 2048
# Several times what the stated limits on work allow one input under the sanitizers.
INPUT_SECONDS_MAX = 120
IN_MEMORY = "/dev/shm" if os.path.isdir("/dev/shm") else None


def last(pattern, text):
    return int(["0", *re.findall(pattern, text)][-1])


def fuzz(build, target, seconds):
    """Returns whether the run ended without a finding."""
    home = build / "runs" / target
    write_seeds(target, home / "corpus")
    write_dictionary(target, home / "dictionary")
    command = [
        build / f"fuzz_{target}",
        home / "corpus",
        f"-dict={home}/dictionary",
        f"-artifact_prefix={home}/",
        f"-max_total_time={seconds}",
        f"-max_len={INPUT_BYTES_MAX}",
        f"-timeout={INPUT_SECONDS_MAX}",
        "-print_final_stats=1",
    ]
    with tempfile.TemporaryDirectory(dir=IN_MEMORY) as scratch, open(home / "log", "w") as log:
        environment = os.environ | {
            "TMPDIR": scratch,
            "G_SLICE": "always-malloc",
            "UBSAN_OPTIONS": "print_stacktrace=1",
        }
        process = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
    text = (home / "log").read_text(errors="replace")
    inputs, edges = last(r"number_of_executed_units: (\d+)", text), last(r" cov: (\d+)", text)
    result = f"FINDING: see {home}/log" if status else "no finding"
    print(
        f"{target:9}{inputs:11,} inputs{usage.ru_utime + usage.ru_stime:6.0f} CPU s{edges:7,} edges  {result}",
        flush=True,
    )
    return status == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, required=True)
    parser.add_argument("--jobs", type=int, required=True)
    parser.add_argument("build", type=Path)
    parser.add_argument("targets", nargs="+")
    options = parser.parse_args()
    with ThreadPoolExecutor(options.jobs) as pool:
        clean = list(pool.map(lambda target: fuzz(options.build, target, options.seconds), options.targets))
    sys.exit(0 if all(clean) else 1)


if __name__ == "__main__":
    main()
