"""--mellea: cached environments, each holding exactly what was asked for."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from helpers.claims import claim

WHERE = "import mellea\ngetattr(mellea, 'MARK', 'released')"


@pytest.fixture
def private_cache(project):
    """The project's own empty cache, in place of the shared one."""
    link = Path(project.env["XDG_CACHE_HOME"], "stilltrue/environments")
    link.unlink()
    return link


def observed(project, *arguments, **options):
    project.write("fixtures/a.yaml", {"entry": "KB1", "tests": [claim("c", WHERE, "released")]})
    project.run("check", "-o", "out.json", *arguments, exit=None, **options)
    return project.json("out.json")["entries"][0]["claims"][0]["details"]["output"]


def copy_mellea(python, folder, mark):
    installed = next(Path(python).parents[1].glob("lib/*/site-packages/mellea"))
    shutil.copytree(installed, folder / "mellea", ignore=shutil.ignore_patterns("__pycache__"), dirs_exist_ok=True)
    with open(folder / "mellea/__init__.py", "a") as file:
        file.write(f"\nMARK = {mark!r}\n")
    return installed


def test_pythonpath_counts_for_python_but_not_for_mellea(project, mellea_python):
    copy_mellea(mellea_python, project.path / "edited", "edited")
    env = {"PYTHONPATH": str(project.path / "edited")}
    assert observed(project, "--python", mellea_python, env=env) == "edited"
    assert observed(project, "--mellea", "0.7.0", env=env) == "released"


@pytest.mark.once
def test_uv_is_fetched_and_a_half_finished_install_is_never_used(project, private_cache):
    tools = project.path / "tools"
    tools.mkdir()
    (tools / "python3").symlink_to(Path(shutil.which("python3", path=os.defpath) or "").resolve())
    broken = private_cache / "mellea-0.7.0/bin/python"
    broken.parent.mkdir(parents=True)
    broken.symlink_to("/bin/false")
    assert observed(project, "--mellea", "0.7.0", env={"PATH": f"{tools}:{os.defpath}"}) == "released"
    assert observed(project, "--mellea", "v0.7.0", env={"PATH": str(tools)}) == "released"


@pytest.mark.once
def test_a_source_folder_and_a_git_url_are_tested_as_they_are_now(project, mellea_python, private_cache):
    source = project.path / "my source"
    installed = copy_mellea(mellea_python, source, "first")
    metadata = next(installed.parent.glob("mellea-*.dist-info/METADATA")).read_text().splitlines()
    needs = [line.split(": ")[1] for line in metadata if line.startswith("Requires-Dist") and "extra ==" not in line]
    project.write(
        "my source/pyproject.toml",
        f"""
        [project]
        name = "mellea"
        version = "0.7.1.dev0"
        dependencies = {needs!r}
        [build-system]
        requires = ["hatchling"]
        build-backend = "hatchling.build"
        """,
    )
    assert observed(project, "--mellea", source) == "first"
    git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "First"]):
        subprocess.run(git + command, check=True)
    copy_mellea(mellea_python, source, "second")
    assert observed(project, "--mellea", source) == "second"
    assert observed(project, "--mellea", f"git+{source.as_uri()}") == "first"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--mellea", "newest"], "'newest' names no mellea"),
        (["--mellea", "0.0.0.99"], "cannot install mellea 0.0.0.99"),
        (["--mellea", "baseline"], "name a version instead"),
        (["--mellea", "0.7.0", "--python", "python3"], "give one of them"),
    ],
)
def test_a_mellea_that_cannot_be_had_is_an_error(project, arguments, message):
    project.write("fixtures/a.yaml", {"entry": "KB1", "tests": [claim("c")]})
    assert message in project.run("check", *arguments, exit=1).stderr
