"""Replays on a busy machine give identical results. `make soak` runs this, and FILTER narrows the shipped claims."""

import os
import shutil
import subprocess
import sys

import pytest
from helpers.claims import claim
from helpers.paths import ROOT
from helpers.upstream import MODEL

pytestmark = [pytest.mark.once, pytest.mark.soak]

REPLAYS = int(os.environ.get("STILLTRUE_REPLAYS", 2))
FILTERS = os.environ.get("STILLTRUE_FILTER", "").split()
# mellea sends these judges' calls at once, so they reach the gateway in any order.
JUDGES = """
from mellea.stdlib.requirements import req
m.instruct("Write a review.")
[bool(verdict) for verdict in m.validate([req(f"Rule {n} is {'met' if n % 3 else 'broken'}.") for n in range(8)])]
"""


@pytest.fixture
def busy_machine():
    idle_cores = round(os.cpu_count() - os.getloadavg()[0])
    spinners = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(idle_cores)]
    yield
    for spinner in spinners:
        spinner.kill()
        spinner.wait()


def results(report):
    kept = ["outcome", "evidence", "observed", "experiment", "samples"]
    return {
        (entry["id"], item["id"], item["provider"]): [entry["verdict"], *map(item.get, kept)]
        for entry in report["entries"]
        for item in entry["claims"]
    }


@pytest.mark.usefixtures("busy_machine")
def test_replays_under_load_are_identical(project, checker, upstream):
    shutil.copytree(ROOT / "fixtures", project.path / "fixtures")
    judged = claim("c", JUDGES, [n % 3 > 0 for n in range(8)], providers=["mellea:ollama", "mellea:openai"])
    checker.fixture("judges", judged)
    upstream.text = lambda request: "no" if b"is broken" in request.body else "yes"
    checker.run("fixtures/judges.yaml", "--mode", "record", "--upstream", upstream.url, "--model", MODEL)
    upstream.stop()

    selection = [f"--filter={text}" for text in ["judges", *FILTERS]] if FILTERS else []
    runs = (results(checker.run(*selection, "-j", 2 ** (number % 4)).report) for number in range(REPLAYS))
    first = next(runs)
    for later in runs:
        assert later == first
    experiments = sum(bool(result[4]) and result[2] == "replayed" for result in first.values())
    assert experiments
    print(f"{REPLAYS} identical replays of {len(first)} claims, {experiments} of them replayed experiments")
