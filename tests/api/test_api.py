"""`stilltrue api`, against real mellea."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

# Prints each name of the index that the running library lacks, and each public one that the index lacks.
COMPARE = """
import importlib, json
for name, entries in json.load(open("index.json"))["modules"].items():
    try:
        module = importlib.import_module(name)
    except ImportError:
        continue
    for key in vars(module).keys() - entries.keys():
        if key[0] != "_" and getattr(vars(module)[key], "__name__", "") != f"{name}.{key}":
            print("unlisted", name, key)
    for key, entry in entries.items():
        if entry["kind"] in ("class", "function") and not entry.get("typing_only") and not hasattr(module, key):
            print("absent", name, key)
"""


@pytest.mark.once
def test_the_index_agrees_with_the_running_library(project, mellea_python):
    assert project.run("api", "--python", mellea_python, "-o", "index.json").stdout == ""
    index = project.json("index.json")
    assert (index["format"], index["mellea"]) == (1, "0.7.0")
    assert set(index["forbidden_param_names"]) == {
        *("m", "context", "backend", "model_options", "strategy"),
        *("precondition_requirements", "requirements", "f_args", "f_kwargs"),
    }
    assert index["modules"]["mellea"]["start_session"]["signature"].startswith("(backend_name: ")
    assert "LocalHFBackend" in index["modules"]["mellea.backends.huggingface"]  # needs an extra that is not installed
    done = subprocess.run([mellea_python, "-c", COMPARE], cwd=project.path, capture_output=True, text=True, check=True)
    assert done.stdout == ""


def test_against_lists_what_was_removed_moved_or_changed(project, mellea_python):
    done = project.run("api", "--python", mellea_python, "--against", "0.6.0", "-o", "changes.json")
    lines = done.stdout.splitlines()
    assert "removed  mellea.telemetry.backend_instrumentation: the whole module" in lines
    assert "removed  mellea.telemetry.trace_backend" in lines
    assert "moved    mellea.telemetry.start_backend_span → mellea.telemetry.tracing.start_backend_span" in lines
    assert "changed  mellea.stdlib.streaming.StreamChunkingResult.__init__: streaming_id is new and required" in lines
    assert lines[-1].startswith("mellea 0.7.0 against 0.6.0: ")
    assert len(project.json("changes.json")["changes"]) == len(lines) - 2


@pytest.mark.once
def test_a_version_has_no_changes_against_itself(project, mellea_python):
    done = project.run("api", "--python", mellea_python, "--against", "0.7.0", "--json")
    assert json.loads(done.stdout) == {"format": 1, "mellea": "0.7.0", "against": "0.7.0", "changes": []}


@pytest.mark.once
def test_an_edited_mellea_is_indexed_afresh(project, mellea_python):
    (package,) = Path(mellea_python).parents[1].glob("lib/*/site-packages/mellea")
    shutil.copytree(package, project.path / "copy/mellea")

    def index():
        return json.loads(project.run("api", "--python", mellea_python, env={"PYTHONPATH": "copy"}).stdout)

    assert index() == index()
    (stub,) = project.path.glob("copy/mellea/**/genstub.py")
    source, usual = stub.read_text(), index()["forbidden_param_names"]
    stub.write_text(source + '_disallowed_param_names.append("extra")\n')
    assert index()["forbidden_param_names"] == [*usual, "extra"]
    stub.write_text(source.replace("_disallowed_param_names", "_taken"))
    edited = index()
    assert "_taken" in edited["modules"]["mellea.stdlib.components.genstub"]
    assert len(edited["forbidden_param_names"]) == 9


def test_a_python_without_mellea_is_an_error_with_a_hint(project):
    subprocess.run(["python3", "-m", "venv", "--without-pip", project.path / "bare"], check=True)
    error = project.run("api", "--python", "bare/bin/python", exit=1).stderr
    assert "No module named 'mellea'" in error
    assert "--mellea latest" in error


def test_a_reader_that_has_gone_is_no_error_but_a_full_disk_is(project, mellea_python):
    def write_to(descriptor, *arguments):
        process = project.start(*arguments, "--python", mellea_python, stdout=descriptor, stderr=subprocess.PIPE)
        return process.communicate()[1], process.returncode

    project.write("many.py", "import mellea.absent\n" * 300)
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as closed, open("/dev/full", "wb") as full:
        assert (write_to(closed, "api"), write_to(closed, "lint")) == (("", 0), ("", 100))
        error, code = write_to(full, "api")
    assert (code, "cannot write to standard output" in error, "Success" in error) == (1, True, False)


def test_the_baseline_is_the_one_that_check_reads_after_init(project):
    project.write("tests/promptfoo/baseline.json", {"format": 1, "mellea": "0.6.0", "entries": {}})
    project.run("api", "--mellea", "baseline", "-o", "index.json")
    assert project.json("index.json")["mellea"] == "0.6.0"
