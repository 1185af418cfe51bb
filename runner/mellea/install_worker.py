"""Runs uv for runner/mellea/environment.c, with only those of the user's settings that say how to reach an index.

    UV pin REQUIREMENT FLAG...                               what the requirement means today
    UV install PYTHON FOLDER EXTRAS SOURCE REQUIREMENT...    makes an environment with mellea[EXTRAS] SOURCE

It prints one JSON object, which has a `problem` if it failed. Paths in requirements are file: URLs.
"""

import contextlib
import fcntl
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from typing import IO, Any, NamedTuple
from urllib.parse import unquote

import tomllib

# As keys of uv.toml, and as variables after UV_. Any other setting could change what is installed, or where.
KEPT = re.compile(
    r"(default-|extra-|proxy-|no-)?index(-.*)?|find-links|keyring-provider|credentials-dir|.*-(token|endpoint-url)"
    r"|(allow-)?insecure-host|native-tls|system-certs|tls-.*|cert|https?-.*|no-proxy|.*-timeout|offline|git-lfs"
    r"|no-github-fast-path|cache-dir|no-cache|link-mode|concurrent-.*|torch-backend|preview(-features)?"
)
PLACES = ("index-url", "extra-index-url", "find-links", "url")
REQUIREMENT = re.compile(r"\s*([\w.-]+)\s*(?:\[([^\]]*)\])?\s*(@\s*\S+|[^;]*)\s*;?(.*)")
LOCAL = re.compile(r"file://([^\s\[]*)(?:\[([^\]]*)\])?")
EXTRA_TEST = re.compile(r"""\bextra\s*==\s*['"]([^'"]*)['"]""")

Table = dict[str, Any]


class ProblemError(Exception):
    pass


def read_settings(path: Path) -> Table | None:
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (FileNotFoundError, NotADirectoryError):
        return None
    except ValueError as error:
        raise ProblemError(f"{path}: {error}") from None
    settings: Table | None = table.get("tool", {}).get("uv") if path.name == "pyproject.toml" else table
    return settings


def workspace_root() -> Path:
    here = Path(os.environ.get("UV_WORKING_DIR", ""), os.environ.get("UV_PROJECT", "")).resolve()
    project = next((folder for folder in (here, *here.parents) if (folder / "pyproject.toml").is_file()), None)
    for folder in project.parents if project else ():
        members = (read_settings(folder / "pyproject.toml") or {}).get("workspace", {}).get("members", [])
        if any(project == match.resolve() for member in members if member != "." for match in folder.glob(member)):
            return folder
    return project or here


def is_set(variable: str) -> bool:
    return os.environ.get(variable, "").lower() in ("1", "true", "t", "yes", "y", "on")


def settings_files() -> list[Path]:
    """The project's, the user's and the system's, as uv finds them."""
    if os.environ.get("UV_CONFIG_FILE"):
        return [Path(os.environ["UV_CONFIG_FILE"]).absolute()]
    if is_set("UV_NO_CONFIG"):
        return []
    root = workspace_root()
    system = [*os.environ.get("XDG_CONFIG_DIRS", "/etc/xdg").split(":"), "/etc"]
    levels = [
        [folder / name for folder in (root, *root.parents) for name in ("uv.toml", "pyproject.toml")],
        [Path(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "uv/uv.toml")],
        [] if is_set("UV_NO_SYSTEM_CONFIG") else [Path(folder, "uv/uv.toml") for folder in system],
    ]
    found = (next((path for path in level if read_settings(path) is not None), None) for level in levels)
    return [path for path in found if path]


def anchored(key: str, value: Any, folder: Path) -> Any:
    """An index may be a folder, relative to the file that names it. It may also hide its newer files."""
    if isinstance(value, list):
        return [anchored(key, item, folder) for item in value]
    if isinstance(value, dict):
        return {name: anchored(name, item, folder) for name, item in value.items() if name != "exclude-newer"}
    return str(folder / value) if key in PLACES and "://" not in value else value


def add_kept(merged: Table, settings: Table, folder: Path) -> None:
    for key, value in settings.items():
        if key == "pip":
            add_kept(merged.setdefault(key, {}), value, folder)
        elif KEPT.fullmatch(key) and isinstance(value, list):
            merged.setdefault(key, []).extend(anchored(key, value, folder))
        elif KEPT.fullmatch(key):
            merged.setdefault(key, anchored(key, value, folder))


def toml_pairs(table: Table) -> list[str]:
    return [f"{json.dumps(key)} = {toml_value(value)}" for key, value in table.items()]


def toml_value(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(toml_pairs(value)) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(toml_value, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


class Uv:
    def __init__(self, program: str) -> None:
        self.program = program
        self.settings: Table = {}
        for path in settings_files():
            add_kept(self.settings, read_settings(path) or {}, path.parent)
        self.variables = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("UV_") or KEPT.fullmatch(name[3:].lower().replace("_", "-"))
        }
        self.inherited: list[int] = []

    def run(self, *words: str, tidy: bool = False, **files: list[str]) -> str:
        """Each of `files` is an option that takes a file. Those have no name, since they may hold passwords."""
        files["config_file"] = toml_pairs(self.settings)
        command = [self.program, *words, "--quiet", "--color=never"]
        variables = dict(self.variables)
        descriptors = list(self.inherited)
        with contextlib.ExitStack() as stack:
            for option, lines in files.items():
                file: IO[str] = stack.enter_context(tempfile.TemporaryFile("w+", encoding="utf-8"))
                file.write("".join(line + "\n" for line in lines))
                file.seek(0)
                descriptors.append(file.fileno())
                command += [] if option == "operand" else ["--" + option.replace("_", "-")]
                command.append(f"/dev/fd/{file.fileno()}")
            if tidy:  # setuptools would leave an .egg-info in the user's folder
                scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
                (scratch / "setup.cfg").write_text(f"[egg_info]\negg_base = {scratch}\n")
                variables["DIST_EXTRA_CONFIG"] = str(scratch / "setup.cfg")
            done = subprocess.run(
                command, env=variables, pass_fds=descriptors, capture_output=True, text=True, errors="replace"
            )
        if done.returncode:
            raise ProblemError(f"uv exited with code {done.returncode}\n{done.stderr[-4000:].strip()}")
        return done.stdout

    def compile(self, requirements: list[str], *flags: str, **files: list[str]) -> str:
        plain = ("--no-header", "--no-annotate", "--no-strip-extras")
        return self.run("pip", "compile", *plain, *flags, tidy=True, operand=requirements, **files)


def pin(uv: Uv, requirement: str, *flags: str) -> Table:
    refresh = [] if is_set("UV_OFFLINE") or uv.settings.get("offline") else ["--refresh"]
    pinned = uv.compile([requirement], "--no-deps", "--python", sys.executable, *refresh, *flags)
    return {"requirement": pinned.split("\n")[0].removesuffix("\\").strip(), "identity": pinned}


def normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name.strip()).lower()


def extras_in(text: str | None) -> set[str]:
    return {normal(extra) for extra in (text or "").strip("[]").split(",") if extra.strip()}


def local_path(requirement: str) -> Path | None:
    match = None if "git+file:" in requirement else LOCAL.search(requirement)
    return Path(unquote(match[1], errors="surrogateescape")) if match else None


def installed_in(folder: str) -> dict[str, metadata.Distribution]:
    places = [str(place) for place in Path(folder).glob("lib/*/site-packages")]
    return {normal(package.name): package for package in metadata.distributions(path=places)}


def with_name(requirement: str, installed: dict[str, metadata.Distribution]) -> str:
    if match := LOCAL.match(requirement):
        for name, package in installed.items():
            origin = json.loads(package.read_text("direct_url.json") or "{}")
            if local_path(origin.get("url", "")) == local_path(requirement):
                return f"{name}[{match[2] or ''}]"
    return requirement


class Wish(NamedTuple):
    """What a package asks of mellea."""

    asker: str
    extras: str
    versions: str
    marker: str


def needs_of(package: metadata.Distribution, extra: str) -> Iterator[str]:
    """What that extra adds, or with "" what it always needs. What else a marker tests is left for uv."""
    for line in package.requires or []:
        if extra in ({normal(name) for name in EXTRA_TEST.findall(line)} or {""}):
            yield EXTRA_TEST.sub(lambda test: f"python_version {'>' if normal(test[1]) == extra else '<'} '1'", line)


def wishes_of(requirements: list[str], installed: dict[str, metadata.Distribution]) -> list[Wish]:
    waiting = [("--with", with_name(requirement, installed)) for requirement in requirements]
    seen = set()
    wishes = []
    for asker, line in waiting:
        match = REQUIREMENT.match(line)
        name = normal(match[1]) if match else ""
        if not match or name not in installed:
            continue
        if name == "mellea":
            extras = f"[{match[2]}]" if match[2] else ""
            wishes.append(Wish(asker, extras, match[3].strip(), match[4].strip() and f" ; {match[4]}"))
        for extra in sorted({"", *extras_in(match[2])}):
            if (name, extra) not in seen:
                seen.add((name, extra))
                waiting += [(name, need) for need in needs_of(installed[name], extra)]
    return wishes


def is_granted(uv: Uv, python: str, wish: Wish) -> bool:
    try:
        requirement = f"mellea {wish.versions}{wish.marker}"
        uv.run("pip", "install", "--python", python, "--dry-run", "--no-deps", "--no-index", requirements=[requirement])
    except ProblemError:
        return False
    return True


def local_packages(uv: Uv, python: str, requirements: list[str], overrides: list[str]) -> dict[str, Path]:
    """The folders and the archives that local projects bring in, themselves included."""
    if not any(path.is_dir() for path in map(local_path, requirements) if path):
        return {}
    lock = tomllib.loads(uv.compile(requirements, "--python", python, "--format=pylock.toml", overrides=overrides))
    places = {package["name"]: package.get("directory") or package.get("archive", {}) for package in lock["packages"]}
    return {
        name: Path(place["path"]).resolve() for name, place in places.items() if "path" in place and name != "mellea"
    }


def install_beside(uv: Uv, folder: str, extras: str, source: str, others: list[str]) -> Table:
    """An override makes our mellea win, but drops the extras that others ask of it, so a second install adds those."""
    python = f"{folder}/bin/python"
    install = ["pip", "install", "--python", python]
    overrides = [f"mellea{extras}{source}"]
    local = local_packages(uv, python, others, overrides)
    projects = {name: path for name, path in local.items() if path.is_dir()}
    editable = [f"-e {path.as_uri()}" for path in projects.values()]
    # A project's own source for another of these could ask for a copy.
    install += [f"--no-sources-package={name}" for name in projects if len(projects) > 1]
    if projects:
        uv.run(*install, "--no-deps", "--reinstall", tidy=True, requirements=editable)
        # Nor is bytecode to be left in their folders.
        line = "import sys; sys.pycache_prefix = sys.pycache_prefix or sys.prefix + '/bytecode'\n"
        next(Path(folder).glob("lib/*/site-packages")).joinpath("_bytecode.pth").write_text(line)
    requirements = [overrides[0], *others, *editable]
    uv.run(*install, "--reinstall-package=mellea", requirements=requirements, overrides=overrides)
    installed = installed_in(folder)
    wishes = wishes_of([f"mellea{extras}", *others], installed)
    overrides += [f"mellea{wish.extras}{source}{wish.marker}" for wish in wishes if wish.extras]
    if len(overrides) > 1:
        uv.run(*install, requirements=requirements, overrides=overrides)
    denied = dict.fromkeys(
        f"{wish.asker} asks for mellea{wish.extras}{re.sub(r'(?<=//)[^/]*@', '', wish.versions)}"
        for wish in wishes
        if wish.versions.startswith("@") or (wish.versions and not is_granted(uv, python, wish))
    )
    note = f"mellea {installed['mellea'].version} was installed, though {' and '.join(denied)}"
    return {"projects": [path.as_uri() for path in local.values()], "note": note if denied else None}


def install(uv: Uv, base: str, folder: str, extras: str, source: str, *others: str) -> Table:
    # A uv that outlives a killed install holds this until it has stopped writing.
    with open(f"{folder}.busy", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        uv.inherited.append(lock.fileno())
        shutil.rmtree(folder, ignore_errors=True)
        folder = os.path.realpath(folder)  # its scripts name it, and must outlive any link that led here
        uv.run("venv", "--no-project", "--python", base, folder)
        answer: Table = {}
        if others:
            answer = install_beside(uv, folder, extras, source, list(others))
        else:
            # uv would reuse its build of a source folder whose pyproject.toml has not changed.
            command = ("pip", "install", "--python", f"{folder}/bin/python", "--reinstall-package=mellea")
            uv.run(*command, requirements=[f"mellea{extras}{source}"])
    offered = sorted(map(normal, installed_in(folder)["mellea"].metadata.get_all("Provides-Extra") or []))
    if missing := extras_in(extras).difference(offered):
        raise ProblemError(f"it has no extra '{min(missing)}'; it has {', '.join(offered) or 'none'}")
    return answer


def main(program: str, action: str, *arguments: str) -> Table:
    try:
        return pin(Uv(program), *arguments) if action == "pin" else install(Uv(program), *arguments)
    except (ProblemError, OSError) as problem:
        return {"problem": str(problem)}


if __name__ == "__main__":
    print(json.dumps(main(*sys.argv[1:])))
