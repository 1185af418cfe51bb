"""Tasks for mellea_worker.py: describes an environment, and attends one run of a user's program in it.

Each runs in a fork of the worker, whose process group is killed afterwards. runner/versions/program.h has the results.
"""

import ast
import contextlib
import os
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
PRINTED_BYTES_MAX = 8 << 20
PIPE_BYTES_MAX = 1 << 20


class Problem(Exception):
    """Why the run tells nothing."""


def describe(_: Json) -> Json:
    try:
        import mellea

        mellea.start_session  # noqa: B018 - a stray folder named mellea imports too
    except BaseException as exception:
        return {"problem": f"{type(exception).__name__}: {exception}"}

    found = {package.name.lower().replace("_", "-"): package for package in reversed(list(metadata.distributions()))}
    versions = {"python": "{}.{}.{}".format(*sys.version_info)} | {name: found[name].version for name in sorted(found)}
    if "mellea" not in versions:
        return {"problem": "it is not installed, so its version is unknown"}
    package = mellea.__path__[0]
    folders = [sys.prefix, sysconfig.get_path("stdlib"), site.getsitepackages()[0], os.path.dirname(package), HERE]
    write_interpreter_names()
    return {"versions": versions, "folders": folders, "package": os.path.realpath(package)}


def write_interpreter_names() -> None:
    """An interpreter's own folder may lack these names, or give them to another."""
    os.mkdir(f"{HERE}/bin")
    for name in ("python", "python3"):
        with open(f"{HERE}/bin/{name}", "w") as file:
            file.write(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} "$@"\n')
        os.chmod(file.name, 0o700)


def environment_for(job: Json) -> dict[str, str]:
    def before(name: str, separator: str, *parts: str) -> str:
        return separator.join(filter(None, (*parts, os.environ.get(name))))

    environment = os.environ | {
        "PATH": before("PATH", os.pathsep, f"{HERE}/bin", sysconfig.get_path("scripts")),
        "PYTHONPATH": before("PYTHONPATH", os.pathsep, HERE),
        "PYTHONDONTWRITEBYTECODE": "1",
        "PYTEST_ADDOPTS": before("PYTEST_ADDOPTS", " ", "--tb=native -o", shlex.quote(f"cache_dir={HERE}/pytest")),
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
    if os.path.basename(python).startswith("python") and os.path.dirname(python) != os.path.dirname(sys.executable):
        raise stranger(path, python)
    return [name, *arguments]


def start_fresh(command: list[str], environment: dict[str, str], streams: list[int]) -> socket.socket:
    """Returns a socket that gives the exit code, negative for a signal, when the run has ended."""
    process = subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL, stdout=streams[0], stderr=streams[1])
    ended, teller = socket.socketpair()
    threading.Thread(target=lambda: teller.send(b"%d" % process.wait()), daemon=True).start()
    return ended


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
            return int(ended.recv(32)), list(printed.values())


def read_events(path: str) -> dict[str, list[Json]]:
    events: dict[str, list[Json]] = {"mellea": [], "stranger": [], "raised": [], "warning": [], "request": []}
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
        ended = start_fresh(command_for(job, environment), environment, streams)
        code, printed = attend(ended, pipes)
        return evidence_of(job, code, printed, read_events(events_path))
    except (Problem, OSError) as problem:
        return {"problem": str(problem)}
