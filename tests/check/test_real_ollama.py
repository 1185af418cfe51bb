"""Recording from a real Ollama through real mellea, and replaying once it has stopped."""

import re
import socket
import subprocess
import sys

import pytest
from helpers.paths import BINARY, ROOT
from helpers.real_ollama import MODEL, add_random_model, serving

pytestmark = pytest.mark.once

FIXTURE = """
    entry: KB1
    providers: [{provider}]
    setup: |
      from mellea.backends import ModelOption
      SHORT = {{ModelOption.MAX_NEW_TOKENS: 12}}
    defaultTest:
      assert: [{{type: regex, value: "[a-z]"}}]
    tests:
      - id: sampled
        samples: {samples}
        rate: at-least-once
        probe: m.instruct(vars["topic"], model_options=SHORT).value
      - id: streamed
        probe: |
          m.instruct("rivers", model_options={{**SHORT, ModelOption.STREAM: True}}).value
"""
TOPICS = "[{topic: tides}, {topic: moss}, {topic: salt}]"


def write_fixture(project, provider="mellea:ollama", samples=TOPICS):
    project.write("fixtures/kb.yaml", FIXTURE.format(provider=provider, samples=samples))


def check(project, python, *arguments, exit=0):
    project.run("check", "--python", python, "-o", "report.json", *arguments, exit=exit)
    return project.json("report.json")["entries"][0]["claims"]


@pytest.mark.parametrize(
    ("provider", "path"), [("mellea:ollama", "/api/chat"), ("mellea:openai", "/v1/chat/completions")]
)
def test_recording_replays_without_the_server(project, mellea_python, ollama, provider, path):
    write_fixture(project, provider)
    digest = ollama.request("/api/tags")["models"][0]["digest"]
    recorded = check(project, mellea_python, "--mode", "record", "--upstream", ollama.url, "--model", MODEL)
    ollama.stop()
    replayed = check(project, mellea_python)

    for before, after in zip(recorded, replayed, strict=True):
        assert (before["evidence"], after["evidence"], after["outcome"]) == ("live", "replayed", "holds")
        assert after["details"]["output"] == before["details"]["output"]
        assert after["details"]["calls"][0]["path"] == path
        assert (after["model"]["name"], after["model"]["digest"]) == (MODEL, digest)
    assert replayed[0]["samples"] == recorded[0]["samples"]
    assert len({sample["replies"][0] for sample in replayed[0]["samples"]}) == 3


def test_samples_from_other_weights_under_the_same_name_are_not_mixed_in(project, mellea_python, ollama, tmp_path):
    source = ["--upstream", ollama.url, "--model", MODEL]
    write_fixture(project, samples="[{topic: tides}]")
    old = check(project, mellea_python, "--mode", "fill", *source)[0]
    add_random_model(ollama, tmp_path, seed=1)
    write_fixture(project)

    mixed = check(project, mellea_python, "--mode", "fill", *source, exit=101)[0]
    assert old["model"]["digest"][:12] in mixed["problem"]
    check(project, mellea_python, "--mode", "record", *source)
    assert check(project, mellea_python)[0]["model"]["digest"] != old["model"]["digest"]


def record_script(project, *arguments, path=None):
    command = [sys.executable, ROOT / "scripts/record.py", "--stilltrue", BINARY, *arguments]
    environment = project.env | ({"PATH": path} if path is not None else {})
    return subprocess.run(command, cwd=project.path, env=environment, capture_output=True, text=True, timeout=600)


@pytest.fixture
def stocked_path(project, tmp_path):
    """Puts MODEL, and `bare` with no chat template, in the script's cache. Returns a PATH that has Ollama."""
    with serving(tmp_path / "cache/stilltrue/ollama/home") as server:
        add_random_model(server, tmp_path, "bare:test", template=False)
    return f"{server.program.parent}:{project.env['PATH']}"


def test_record_script_starts_a_server_records_and_stops_it(project, mellea_python, stocked_path, tmp_path):
    write_fixture(project)
    done = record_script(project, "--model", MODEL, "--python", mellea_python, path=stocked_path)

    assert done.returncode == 0, done.stderr
    assert [claim["evidence"] for claim in check(project, mellea_python)] == ["replayed", "replayed"]
    log = (tmp_path / "cache/stilltrue/ollama/home/server.log").read_text()
    port = int(re.search(r"Listening on 127\.0\.0\.1:(\d+)", log)[1])
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))


def test_record_script_refuses_a_model_that_would_not_see_the_system_message(project, stocked_path):
    write_fixture(project)
    done = record_script(project, "--model", "bare:test", path=stocked_path)
    assert (done.returncode, done.stderr) == (1, "error: the chat template of bare:test drops the system message\n")
    assert not (project.path / "fixtures/cassettes").exists()


def test_record_script_says_what_to_install(project):
    done = record_script(project, path=str(project.path))
    assert done.returncode == 1
    assert "install Ollama, or install micromamba" in done.stderr


def test_record_script_needs_the_name_of_an_upstream_model(project, upstream):
    done = record_script(project, "--upstream", upstream.url)
    assert "--upstream needs --model" in done.stderr
    assert upstream.requests == []
