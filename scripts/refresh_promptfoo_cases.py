#!/usr/bin/env python3
"""usage: refresh_promptfoo_cases.py [FOLDER...]

Runs real promptfoo in a copy of each folder of tests/data/promptfoo, and writes what it gave to expected.json. A
file named `arguments` adds to its command line. A row's "waived" note, for a deliberate difference, is kept.

`promptfoo` must be on PATH. It runs in a network namespace with loopback alone, since it reports home even with
telemetry off; that takes Linux, and root or user namespaces.
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

CASES = Path(__file__).resolve().parents[1] / "tests/data/promptfoo"
ISOLATED = ["unshare", "--net", "--map-root-user", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
COMMAND = ["promptfoo", "eval", "--no-cache", "--no-write", "--no-table", "--no-progress-bar", "-o", "out.json"]
ERROR = 2


def run_promptfoo(case: Path) -> tuple[int, dict[str, Any]]:
    extra = case / "arguments"
    arguments = shlex.split(extra.read_text()) if extra.exists() else []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(shutil.copytree(case, Path(scratch, "case")))
        env = os.environ | {"TZ": "UTC", "PROMPTFOO_CONFIG_DIR": scratch, "PROMPTFOO_DISABLE_TELEMETRY": "1"}
        done = subprocess.run([*ISOLATED, *COMMAND, *arguments], cwd=folder, env=env, capture_output=True, text=True)
        report = folder / "out.json"
        if not report.exists():
            sys.exit(f"{case.name}: promptfoo wrote no report\n{done.stdout}{done.stderr}")
        return done.returncode, json.loads(report.read_text())["results"]


def summarise(row: dict[str, Any]) -> dict[str, Any]:
    return {
        "testIdx": row["testIdx"],
        "promptIdx": row["promptIdx"],
        "description": row["testCase"].get("description"),
        "success": row["success"],
        "score": row["score"],
        "error": row["failureReason"] == ERROR,
        "output": (row.get("response") or {}).get("output"),
        "namedScores": row.get("namedScores") or {},
    }


def position(row: dict[str, Any]) -> tuple[int, int]:
    return row["testIdx"], row["promptIdx"]


def refresh(case: Path) -> None:
    path = case / "expected.json"
    old_rows = json.loads(path.read_text())["rows"] if path.exists() else []
    waivers = {position(row): {"waived": row["waived"]} for row in old_rows if "waived" in row}
    code, results = run_promptfoo(case)
    rows = [summarise(row) | waivers.get(position(row), {}) for row in sorted(results["results"], key=position)]
    metrics = json.dumps([prompt["metrics"]["namedScores"] for prompt in results["prompts"]])
    lines = ",\n".join(json.dumps(row, ensure_ascii=False) for row in rows)
    path.write_text(f'{{"exitCode": {code}, "promptScores": {metrics}, "rows": [\n{lines}\n]}}\n')
    print(f"{case.name}: {len(rows)} rows, exit {code}")


if __name__ == "__main__":
    if "--help" in sys.argv:
        sys.exit(__doc__)
    for folder in [Path(name) for name in sys.argv[1:]] or sorted(path for path in CASES.iterdir() if path.is_dir()):
        refresh(folder)
