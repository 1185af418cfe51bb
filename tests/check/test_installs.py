"""Which mellea is installed, and what beside it, whatever the project's settings and pins say."""

import functools
import http.server
import json
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from helpers.claims import claim

VERSION = "from importlib import metadata; metadata.version('mellea')"
HAS_CLI_EXTRA = "import importlib.util; importlib.util.find_spec('typer') is not None"


@pytest.fixture
def cache(project, mellea_python):
    """An empty cache of the project's own, with uv on PATH."""
    link = Path(project.env["XDG_CACHE_HOME"], "stilltrue/environments")
    project.env["PATH"] += f":{link.resolve()}/uv/bin"
    link.unlink()
    return link


@pytest.fixture
def server(tmp_path):
    """Serves the folder `served`, and notes the paths that are asked for."""

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            running.paths.append(self.path)

    (tmp_path / "served").mkdir()
    handler = functools.partial(Handler, directory=tmp_path / "served")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as running:
        running.paths, running.url = [], f"http://127.0.0.1:{running.server_port}"
        threading.Thread(target=running.serve_forever, args=(0.01,)).start()
        yield running
        running.shutdown()


def indexed(project, spec, **options):
    return json.loads(project.run("api", "--mellea", spec, **options).stdout)["mellea"]


def installed(folder):
    return {path.stem for path in folder.glob("lib/*/site-packages/*.dist-info")}


def files_in(*folders):
    return {path for folder in folders for path in folder.rglob("*")}


@pytest.mark.once
def test_uv_settings_do_not_choose_the_mellea_and_a_wrong_one_in_the_cache_is_mended(project, mellea_python, cache):
    project.write("old.txt", "mellea==0.6.0\n")
    project.write(
        "pyproject.toml",
        """
        [tool.uv]
        constraint-dependencies = ["mellea<0.7"]
        override-dependencies = ["mellea==0.6.0"]
        exclude-newer = "2020-01-01T00:00:00Z"
        resolution = "lowest"
        pip = {no-deps = true, output-file = "written.txt"}
        """,
    )
    env = {"UV_CONSTRAINT": "old.txt", "UV_OVERRIDE": "old.txt", "UV_RESOLUTION": "lowest"}
    newest = indexed(project, "latest", env=env)
    folder = cache / f"mellea-{newest}"
    compile = [shutil.which("uv", path=project.env["PATH"]), "pip", "compile", "-", "--no-config", "--no-deps"]
    assert f"mellea=={newest}\n" in subprocess.check_output(compile, input="mellea", env=project.env, text=True)
    assert any(name.startswith("pydantic-") for name in installed(folder))
    assert not (project.path / "written.txt").exists()

    swap = [compile[0], "pip", "install", "--no-config", "--no-deps", "--python", folder, "mellea==0.7.0"]
    subprocess.run(swap, env=project.env, check=True)
    assert "mellea-0.7.0" in installed(folder)
    assert indexed(project, "latest", env=env | {"UV_OFFLINE": "1"}) == newest


@pytest.mark.parametrize("place", ["project", "workspace", "user", "variable"])
def test_index_settings_apply(project, server, place):
    index = f'[[tool.uv.index]]\nurl = "{server.url}/simple"\ndefault = true\n'
    env = {"XDG_CONFIG_HOME": str(project.path / "config")}
    project.env = {name: value for name, value in project.env.items() if "INDEX" not in name}
    project.write("app/pyproject.toml", '[project]\nname = "app"\n[tool.uv]\nresolution = "lowest"\n')
    if place == "project":
        project.write("app/pyproject.toml", index)
    elif place == "workspace":
        project.write("pyproject.toml", '[tool.uv.workspace]\nmembers = ["a*"]\n' + index)
    elif place == "user":
        project.write("config/uv/uv.toml", index.replace("tool.uv.", ""))
    else:
        env["UV_DEFAULT_INDEX"] = f"{server.url}/simple"
    done = project.run("api", "--mellea", "latest", env=env, cwd=project.path / "app", exit=1)
    assert "cannot install mellea latest" in done.stderr
    assert "/simple/mellea/" in server.paths


@pytest.mark.once
def test_a_project_runs_as_it_is_now_beside_the_mellea_that_was_asked_for(project, cache):
    settings = """
        [project]
        name = "app"
        version = "1"
        dependencies = ["sibling"]
        [project.optional-dependencies]
        llm = ["mellea[cli]<0.7", "mellea>0.1", "mellea[hf]==0.1; sys_platform == 'win32'"]
        unused = ["mellea==0.5.0"]
        [tool.uv.sources]
        sibling = {path = "../sibling"}
        mellea = {path = "../missing"}
        """
    project.write("my app/pyproject.toml", settings)
    project.write("sibling/pyproject.toml", '[project]\nname = "sibling"\nversion = "1"\n')
    tests = [
        claim("version", VERSION, "0.7.0"),
        claim("extra", HAS_CLI_EXTRA, True),
        claim("source", "import app, sibling; app.TEXT + sibling.TEXT", "first edit"),
        claim("script", "import os, sys; os.system(sys.prefix + '/bin/pytest --version')", 0),
    ]
    project.write("fixtures/a.yaml", {"entry": "KB1", "tests": tests})

    def check(app, sibling, exit):
        project.write("my app/src/app/__init__.py", f"TEXT = {app!r}\n")
        project.write("sibling/sibling/__init__.py", f"TEXT = {sibling!r}\n")
        before = files_in(project.path / "my app", project.path / "sibling")
        others = ["--with", "./my app[llm]", "--with", "pytest"]
        done = project.run("check", "--mellea", "0.7.0", *others, "-o", "out.json", exit=exit)
        assert files_in(project.path / "my app", project.path / "sibling") == before
        return done, {each["id"]: each for each in project.json("out.json")["entries"][0]["claims"]}

    done, claims = check("first", " edit", 0)
    assert {each["outcome"] for each in claims.values()} == {"holds"}
    assert "Note: mellea 0.7.0 was installed, though app asks for mellea[cli]<0.7\n" in done.stdout

    done, claims = check("another", " change", 100)
    assert claims["source"]["details"]["output"] == "another change"
    assert "--with './my app[llm]' --with pytest" in claims["source"]["rerun"]
    assert "Installing" not in done.stderr and "Note: mellea 0.7.0" in done.stdout

    project.write("sibling/pyproject.toml", '[project]\nname = "sibling"\nversion = "1"\ndependencies = ["?"]\n')
    done = project.run("check", "--mellea", "0.7.0", "--with", "./my app[llm]", "--with", "pytest", exit=1)
    assert "cannot install mellea 0.7.0" in done.stderr


@pytest.mark.once
def test_a_wheel_at_a_url_is_installed_once_whoever_is_killed_or_runs_beside(project, cache, server, tmp_path):
    download = ["download", "--quiet", "--no-deps", "--dest", tmp_path / "served", "mellea==0.7.0"]
    subprocess.run([sys.executable, "-m", "pip", *download], check=True)
    url = f"{server.url}/mellea-0.7.0-py3-none-any.whl"
    with project.start("api", "--mellea", f"{url}[cli]") as killed:
        assert "Installing mellea" in killed.stderr.readline()
        killed.kill()
    runs = [project.start("api", "--mellea", f"{url}[{extra}]") for extra in ("cli", "CLI")]
    outputs = [run.communicate() for run in runs]
    assert [json.loads(out)["mellea"] for out, _ in outputs] == ["0.7.0", "0.7.0"]
    assert sum("Installing mellea" in err for _, err in outputs) == 1
    (folder,) = cache.glob("mellea-*/")
    assert any(name.startswith("typer-") for name in installed(folder))
    assert "it has no extra 'hoks'" in project.run("api", "--mellea", f"{url}[hoks]", exit=1).stderr


@pytest.mark.once
def test_the_python_is_the_same_from_any_shell_unless_one_is_chosen(project, cache):
    other = Path(shutil.which("python3", path=os.defpath) or "").resolve()
    version = other.name.removeprefix("python")
    if version == "{}.{}".format(*sys.version_info):
        pytest.skip("needs a second version of Python")

    def pythons():
        return sorted(str((folder / "bin/python").resolve()) for folder in cache.glob("mellea-*/"))

    indexed(project, "0.7.0")
    indexed(project, "0.6.0", env={"PATH": f"{other.parent}:{project.env['PATH']}"})
    first, second = pythons()
    assert first == second != str(other)
    probe = "import sys; '{}.{}'.format(*sys.version_info)"
    project.write("fixtures/a.yaml", {"entry": "KB1", "tests": [claim("c", probe, version)]})
    project.run("check", "--mellea", "0.7.0", "--python-version", version)
    assert pythons().count(first) == 2


@pytest.mark.once
def test_bisect_carries_extras_to_the_releases_between(project):
    project.write("fixtures/a.yaml", {"entry": "KB1", "tests": [claim("c", f"{HAS_CLI_EXTRA} and 1 or 0")]})
    done = project.run("bisect", "--good", "0.6.0[cli]", "--bad", "0.8.0[cli]", "--every")
    assert "0 of 1 claims changed from 0.6.0 to 0.8.0. Tried 3 of 3" in done.stdout


def test_a_virtual_environment_names_its_mellea(project, mellea_python):
    assert indexed(project, Path(mellea_python).parents[1]) == "0.7.0"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--with", "pytest"], "the environment of python3 is never changed"),
        (["--mellea", sys.executable, "--with", "pytest"], "is never changed"),
        (["--mellea", sys.executable, "--python-version", "3.13"], "is never changed"),
        (["--mellea", f"{sys.executable}[cli]"], "is never changed"),
        (["--mellea", "0.7.0", "--python-version", "../3"], "takes a version such as 3.13"),
        (["--mellea", "0.7.0", "--with", "./missing"], "cannot read ./missing"),
        (["--mellea", "0.7.0", "--with=-r list.txt"], "one package, wheel or project at a time"),
        (["--mellea", "fixtures"], "'fixtures' names no mellea"),
    ],
)
def test_what_cannot_be_installed_is_refused(project, arguments, message):
    project.write("fixtures/a.yaml", {"entry": "KB1", "tests": [claim("c")]})
    assert message in project.run("check", *arguments, exit=1).stderr
