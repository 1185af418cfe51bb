"""Tasks for mellea_worker.py: describes an environment, and attends one run of a user's program in it.

Each runs in a fork of the worker, whose process group is killed afterwards. runner/versions/program.h has the results.
"""

import ast
import collections
import compileall
import contextlib
import importlib.util
import json
import os
import re
import select
import shlex
import shutil
import signal
import site
import socket
import subprocess
import sys
import sysconfig
import threading
from importlib import metadata
from typing import Any

Json = dict[str, Any]

HERE = os.path.dirname(__file__)
SERVER = f"{HERE}/server"
# A run ends as Python ends a file: without its `__file__`.
SERVER_START = """\
exec(*__import__("program_server").serve())
if not (main := __import__("__main__")).__spec__:
    vars(main).pop("__file__", None)
"""
OLLAMA_MODULES = ["mellea.backends.ollama", "anyio._backends._asyncio"]
OPENAI_MODULES = ["mellea.backends.openai", "openai.resources.chat"]
# The observer notes pytest's warnings, so they need not be printed too.
PYTEST_OPTIONS = shlex.join(["--tb=native", "--disable-warnings", "-o", f"cache_dir={HERE}/pytest"])
PRINTED_BYTES_MAX = 8 << 20
PIPE_BYTES_MAX = 1 << 20


class Problem(Exception):
    """Why the run tells nothing."""


def installed_versions() -> dict[str, str]:
    versions: dict[str, str] = {}
    for package in metadata.distributions():
        # package.name and package.version would each parse a whole README as a mail.
        text = package.read_text("METADATA") or package.read_text("PKG-INFO") or ""
        name, version = (re.search(f"^{header}: *(\\S+)", text, re.MULTILINE) for header in ("Name", "Version"))
        if name and version:
            versions.setdefault(re.sub("[-_.]+", "-", name[1].lower()), version[1])
    return versions


def describe(job: Json) -> Json:
    """It imports mellea where the runs will find it imported: in the worker itself, or in the server."""
    spec = importlib.util.find_spec("mellea")
    versions = installed_versions()
    if not spec or not spec.origin or "mellea" not in versions:
        return {"problem": "it is not installed there"}
    package = os.path.dirname(spec.origin)
    description: Json = {
        "versions": {"python": "{}.{}.{}".format(*sys.version_info), **dict(sorted(versions.items()))},
        "folders": [
            sys.prefix,
            sysconfig.get_path("stdlib"),
            site.getsitepackages()[0],
            os.path.dirname(package),
            HERE,
        ],
        "package": os.path.realpath(package),
    }
    write_interpreter_names()
    compileall.compile_dir(HERE, maxlevels=0, quiet=2)  # or each Python process of each run would do it
    if job["shared"]:
        try:
            importlib.import_module("mellea")
        except Exception as exception:
            return {"problem": f"{type(exception).__name__}: {exception}"}
        return description
    trial = run(job | description | {"file": write("import_mellea.py", "import mellea, os\nos._exit(0)")})
    if "raised" in trial:
        return {"problem": "{type}: {message}".format(**trial["raised"])}
    return description if trial.get("exit") == 0 else {"problem": trial.get("problem", f"exit {trial.get('exit')}")}


def write(name: str, text: str) -> str:
    with open(f"{HERE}/{name}", "w") as file:
        file.write(text)
    return file.name


def write_interpreter_names() -> None:
    """An interpreter's own folder may lack these names, or give them to another."""
    os.mkdir(f"{HERE}/bin")
    for name in ("python", "python3"):
        os.chmod(write(f"bin/{name}", f'#!/bin/sh\nexec {shlex.quote(sys.executable)} "$@"\n'), 0o700)


def environment_for(job: Json) -> dict[str, str]:
    def before(name: str, separator: str, *parts: str) -> str:
        return separator.join(filter(None, (*parts, os.environ.get(name))))

    environment: dict[str, str] = os.environ | job.get("environment", {})
    environment |= {
        "PATH": before("PATH", os.pathsep, f"{HERE}/bin", sysconfig.get_path("scripts")),
        "PYTHONPATH": before("PYTHONPATH", os.pathsep, HERE),
        "PYTHONDONTWRITEBYTECODE": "1",
        "PYTEST_ADDOPTS": before("PYTEST_ADDOPTS", " ", PYTEST_OPTIONS),
        "VIRTUAL_ENV": sys.prefix,
        "STILLTRUE_FOLDER": job["folder"],
        "STILLTRUE_MELLEA": job["package"],
        "STILLTRUE_PREFIX": os.path.realpath(sys.prefix),
    }
    if sys.prefix == sys.base_prefix:
        del environment["VIRTUAL_ENV"]
    return environment


def stranger(program: str, python: str) -> Problem:
    return Problem(
        f"{program} runs on {python}, not on {sys.executable}\n"
        "  hint: install it on both sides with --with, as in --with pytest"
    )


def command_for(job: Json, environment: dict[str, str]) -> list[str]:
    if "file" in job:
        return [sys.executable, job["file"]]
    name, *arguments = job["command"]
    if name in ("python", "python3"):
        return [sys.executable, *arguments]
    path = shutil.which(name, path=environment["PATH"])
    if not path:
        raise Problem(f"there is no command {name}\n  hint: install it on both sides with --with, as in --with pytest")
    # Another environment's console script may be deaf to PYTHONPATH, and so could not say what it is.
    with open(path, "rb") as file:
        first_line = os.fsdecode(file.readline(1024))
    python = first_line[2:].strip().partition(" ")[0] if first_line.startswith("#!") else ""
    if not os.path.basename(python).startswith("python"):
        return [name, *arguments]
    if os.path.realpath(os.path.dirname(python)) != os.path.realpath(os.path.dirname(sys.executable)):
        raise stranger(path, python)
    return [sys.executable, path, *arguments] if first_line[2:].strip() == python else [name, *arguments]


def start_fresh(command: list[str], environment: dict[str, str], streams: list[int]) -> socket.socket:
    """Returns a socket that gives the exit code, negative for a signal, when the run has ended."""
    process = subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL, stdout=streams[0], stderr=streams[1])
    ended, teller = socket.socketpair()
    threading.Thread(target=lambda: teller.send(b"%d" % process.wait()), daemon=True).start()
    return ended


def start_server(environment: dict[str, str]) -> None:
    """Unless another run has. It ends when its socket is removed, if the worker has not killed it by then."""
    with socket.socket(socket.AF_UNIX) as listener:
        try:
            listener.bind(SERVER)
        except OSError:
            return
        listener.listen()
        subprocess.Popen(
            [sys.executable, write("start.py", SERVER_START), str(listener.fileno())],
            env=environment | {"STILLTRUE_EVENTS": os.devnull},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,  # as a run's are
            stderr=subprocess.PIPE,
            pass_fds=[listener.fileno()],
            start_new_session=True,
        )


def later_modules(arguments: list[str]) -> list[str]:
    """What the run is likely to import after mellea itself. A wrong guess costs only time."""
    text = " ".join(arguments).encode(errors="replace")
    with contextlib.suppress(OSError), open(arguments[0], "rb") as file:
        text += file.read()
    return OLLAMA_MODULES + OPENAI_MODULES * (b"openai" in text.lower())


def start_warm(command: list[str], environment: dict[str, str], streams: list[int]) -> socket.socket | None:
    """Like start_fresh(), if the server takes the run."""
    interpreter, *arguments = command
    if interpreter != sys.executable or not arguments or (arguments[0].startswith("-") and arguments[0] != "-m"):
        return None
    start_server(environment)
    request = {"arguments": arguments, "environment": environment, "later": later_modules(arguments)}
    server = socket.socket(socket.AF_UNIX)
    with contextlib.suppress(OSError):
        server.connect(SERVER)
        socket.send_fds(server, [b" "], streams)
        server.sendall(json.dumps(request).encode() + b"\n")
        if server.recv(1):
            return server
    server.close()
    return None


def attend(ended: socket.socket, pipes: list[int]) -> tuple[int, list[bytearray]]:
    """Does not wait for the pipes to close, since a child that was left behind may hold them."""
    printed = {pipe: bytearray() for pipe in pipes}
    unclosed = list(pipes)
    while True:
        is_over = ended.fileno() in select.select([ended.fileno(), *unclosed], [], [])[0]
        for pipe in select.select(unclosed, [], [], 0)[0]:
            received = os.read(pipe, PIPE_BYTES_MAX)
            printed[pipe] += received
            if not received:
                unclosed.remove(pipe)
            if len(printed[pipe]) > PRINTED_BYTES_MAX:
                raise Problem(f"it printed more than the limit of {PRINTED_BYTES_MAX >> 20} MiB")
        if is_over:
            code = ended.recv(32)
            if not code:
                raise Problem("the process that started it has died")
            return int(code), list(printed.values())


def read_events(path: str) -> dict[str, list[Json]]:
    events: dict[str, list[Json]] = collections.defaultdict(list)
    with open(path, "a+") as file:
        file.seek(0)
        for line in file:
            if line.endswith("\n"):  # or its writer was killed
                kind, facts = ast.literal_eval(line)
                events[kind].append({name: fact for name, fact in facts.items() if fact is not None})
    return events


def describe_exit(code: int) -> int | str:
    with contextlib.suppress(ValueError):
        return code if code >= 0 else f"killed by {signal.Signals(-code).name}"
    return f"killed by signal {-code}"


def evidence_of(job: Json, code: int, printed: list[bytearray], events: dict[str, list[Json]]) -> Json:
    for event in events["stranger"]:
        raise stranger(event["program"], event["python"])
    if events["stale"]:
        raise Problem("it called the address of an earlier run\n  hint: --fresh starts a new interpreter for each run")
    for event in events["mellea"]:
        if event["folder"] != job["package"]:
            raise Problem(f"it imports the mellea in {event['folder']}, not the one in {job['package']}")

    stdout, stderr = (text.decode(errors="backslashreplace") for text in printed)
    evidence: Json = {"exit": describe_exit(code)}
    if code and events["raised"]:
        evidence["raised"] = events["raised"].pop()
    # The observer has kept back the tracebacks of the other processes too.
    stderr += "".join("{type}: {message}\n".format(**raised) for raised in events["raised"])
    return evidence | {
        "stdout": stdout,
        "stderr": stderr,
        "warnings": list({tuple(warning.values()): warning for warning in events["warning"]}.values()),
        "mellea": bool(events["mellea"]),
        "requests": events["request"],
    }


def run(job: Json) -> Json:
    events_path = os.path.abspath("events")
    os.chdir(job["folder"])
    pipes, streams = (list(ends) for ends in zip(os.pipe(), os.pipe(), strict=True))
    environment = environment_for(job)
    environment |= {"STILLTRUE_EVENTS": events_path, "STILLTRUE_STDERR": str(os.fstat(streams[1]).st_ino)}
    try:
        command = command_for(job, environment)
        forked = None if job["fresh"] else start_warm(command, environment, streams)
        code, printed = attend(forked or start_fresh(command, environment, streams), pipes)
        return evidence_of(job, code, printed, read_events(events_path)) | {"forked": bool(forked)}
    except (Problem, OSError) as problem:
        return {"problem": str(problem)}
