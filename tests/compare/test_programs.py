"""Which programs `compare` finds, and how it runs them."""

import os
import sys
from pathlib import Path

import pytest

FIXTURE = """
    entry: KB1
    tests:
      - id: plain
        mellea: "<0.1"
        probe: m.chat("Hello.").content
      - id: sampled
        probe: m.chat(vars["word"] + vars["end"]).content
        samples: [{word: a}, {word: b}]
        arms: {treatment: {vars: {end: "!"}}, control: {vars: {end: "."}}}
"""
# Its requests, warnings and exception differ between releases, so that the report shows where each came from.
PLACES = """
    import asyncio, warnings
    from importlib.metadata import version
    from mellea import start_session
    from helper import old_way
    release = version("mellea")
    def ask(text):
        start_session("ollama", "m").chat(f"{text} {release}")
    async def main():
        m = start_session("ollama", "m")
        await m.achat("Hello.", model_options={"stop": [release]})
    ask("From mellea's thread in")
    asyncio.run(main())
    old_way(f"hidden by default in {release}")
    warnings.filterwarnings("ignore", "unwanted")
    warnings.warn(f"unwanted in {release}")
"""
STRICT = """
    import warnings, mellea, helper
    warnings.simplefilter("error")
    if hasattr(mellea, "__version__"):
        helper.old_way("now an error")
"""


def compare(project, *arguments, **options):
    project.run("compare", "-o", project.path.parent / "out.json", *arguments, **options)
    report = project.json("../out.json")
    return {program["id"]: program.get("problem") or program["result"] for program in report["programs"]}, report


def test_a_folder_means_its_python_files_and_claims_and_is_left_as_it_was(project, mellea_python):
    for name in ("__init__.py", "conftest.py", ".hidden/a.py", "env/lib/a.py", "env/pyvenv.cfg"):
        project.write(f"all/{name}", "raise SystemExit('not a program')")
    project.write("all/app.py", "import mellea\nfrom helper import NAME")
    project.write("all/helper.py", "NAME = 'a'")
    project.write("all/deep/er.py", "import mellea")
    project.write("all/settings.yaml", "tests: [1]")
    project.write("all/kb.yaml", FIXTURE)
    before = set(project.path.rglob("*"))
    results, _ = compare(project, mellea_python, mellea_python, "all")
    claims = ["plain@mellea:ollama", "sampled@mellea:ollama/treatment", "sampled@mellea:ollama/control"]
    assert results == dict.fromkeys(["all/app.py", "all/deep/er.py", *(f"KB1/{claim}" for claim in claims)], "same")
    assert set(project.path.rglob("*")) == before
    assert "this claim has no 'assert'" in project.run("check", "all/kb.yaml", exit=1).stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.py"], "missing.py"),
        (["notes.txt"], "notes.txt is not a Python file, a fixture or a folder"),
        (["empty"], "no Python files or fixtures in empty"),
        (["broken"], "broken/kb.yaml:"),
        (["app.py", "--filter", "app", "--filter", "other"], "no program matches the filter 'other'"),
    ],
)
def test_what_names_no_program_is_refused(project, arguments, message):
    for name in ("notes.txt", "empty/notes.txt", "app.py"):
        project.write(name, "")
    project.write("broken/kb.yaml", "entry: KB1\ntests: [")
    assert message in project.run("compare", "0.7.0", "0.8.0", *arguments, exit=1).stderr


@pytest.mark.once
def test_requests_warnings_and_exceptions_are_placed_in_the_user_s_code(project):
    project.write("app.py", PLACES)
    project.write("strict.py", STRICT)
    project.write("helper.py", "import warnings\ndef old_way(text):\n    warnings.warn(text, DeprecationWarning)")
    _, report = compare(project, "0.7.0", "0.8.0", "app.py", "strict.py", exit=100)

    def places(kind, text):
        return {each.get("at") for each in report["differences"] if each["kind"] == kind and text in str(each)}

    assert places("request", "From mellea's thread") == {"app.py:7"}
    assert places("request", "options.stop") == {"app.py:10"}
    assert places("warning", "hidden by default") == {"helper.py:3"}
    assert places("raised", "now an error") == {"helper.py:3"}
    assert "unwanted" not in str(report)
    assert "Traceback" not in str(report)


def test_a_hang_a_crash_a_flood_or_a_child_costs_only_its_own_program(project, mellea_python):
    programs = {
        "hang.py": "__import__('threading').Event().wait()",
        "crash.py": "os.kill(os.getpid(), 9)",
        "flood.py": "while True: print('x' * 99999)",
        "parent.py": "print(subprocess.Popen(['sleep', '999']).pid, file=open('children', 'a'))",
    }
    for name, text in programs.items():
        project.write(name, f"import os, subprocess, mellea\n{text}")
    results, _ = compare(project, mellea_python, mellea_python, *programs, "--timeout", 8, exit=101)
    assert "timed out" in results["hang.py"]
    assert "killed by SIGKILL" in results["crash.py"]
    assert "printed more than the limit of 8 MiB" in results["flood.py"]
    assert results["parent.py"] == "same"
    for pid in project.read("children").split():
        with pytest.raises(ProcessLookupError):
            os.kill(int(pid), 0)


def test_a_command_s_pythons_are_the_side_s_and_a_sitecustomize_still_runs(project, mellea_python):
    project.write("site/sitecustomize.py", "import builtins; builtins.GREETING = 'customized'")
    project.write("app.py", "import os, sys\nprint(sys.prefix, os.environ['VIRTUAL_ENV'], GREETING)")
    line = "python app.py >seen; python3 app.py >>seen; command -v m >>seen; python -c 'import mellea'"
    results, _ = compare(project, mellea_python, mellea_python, "--", "sh", "-c", line, env={"PYTHONPATH": "site"})
    prefix = Path(mellea_python).parents[1]
    assert list(results.values()) == ["same"]
    assert project.read("seen").splitlines() == [f"{prefix} {prefix} customized"] * 2 + [f"{prefix}/bin/m"]


@pytest.mark.parametrize(
    ("command", "problem"),
    [
        (["pytest"], "--with pytest"),
        (["sh", "-c", "pytest"], "--with pytest"),
        (["no-such-command"], "there is no command no-such-command"),
        (["python", "own/app.py"], "own/mellea, not the one in"),
    ],
)
def test_another_environment_s_python_or_mellea_is_never_taken_for_the_side_s(project, mellea_python, command, problem):
    project.write("test_app.py", "import mellea")
    project.write("own/app.py", "import mellea")
    project.write("own/mellea/__init__.py", "")
    env = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{project.env['PATH']}"}
    results, _ = compare(project, mellea_python, mellea_python, "--", *command, env=env, exit=101)
    assert problem in next(iter(results.values()))


@pytest.mark.once
def test_pytest_s_warnings_are_reported_and_it_leaves_nothing_behind(project):
    test = "def test_it():\n    warnings.warn(f'from {version(\"mellea\")}', DeprecationWarning)"
    project.write("test_app.py", f"import warnings\nfrom importlib.metadata import version\nimport mellea\n{test}")
    _, report = compare(project, "0.7.0", "0.8.0", "--with", "pytest", "--", "pytest", "-q", exit=100)
    assert {(each["kind"], each["at"]) for each in report["differences"]} == {("warning", "test_app.py:5")}
    assert os.listdir(project.path) == ["test_app.py"]
