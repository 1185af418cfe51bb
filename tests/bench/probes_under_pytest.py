"""The shipped probes as pytest tests, in one process. The benchmark copies this beside a cases.json."""

import json
import os
from pathlib import Path

import pytest
from mellea_worker import run_probe

CASES = json.loads(Path(__file__).with_name("cases.json").read_text())


@pytest.fixture(scope="module")
def vcr_config():
    """Some probes call a closed port on purpose, which cannot be recorded."""
    return {"before_record_request": lambda request: request if "/case/" in request.uri else None}


def summary(evidence):
    return evidence.get("raised", {}).get("type"), evidence.get("output")


@pytest.mark.vcr
@pytest.mark.parametrize("number", range(len(CASES)))
def test_probe(number, monkeypatch):
    url = f"{os.environ['MODEL_SERVER']}/case/{number}"
    monkeypatch.setenv("OLLAMA_HOST", url)
    monkeypatch.setenv("OPENAI_BASE_URL", f"{url}/v1")
    case = CASES[number]
    evidence = run_probe(case)
    if case["evidence"]:
        assert summary(evidence) == summary(case["evidence"])
    else:
        assert "output" in evidence, evidence
