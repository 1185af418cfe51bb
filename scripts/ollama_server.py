"""A private Ollama server on loopback, which shares no port, key or model with the user's own."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import time
import urllib.error
import urllib.request
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

CONDA_PACKAGE = "ollama=0.24.0=cpu*"
START_TIMEOUT_S = 60
STOP_TIMEOUT_S = 10
REQUEST_TIMEOUT_S = 600


class OllamaError(Exception):
    """A step failed. The message is for the user."""


class OllamaMissing(OllamaError):
    """There is no Ollama, and nothing to install it with."""


def cache_folder() -> Path:
    """Returns the folder that keeps the installed program and the models between runs."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "stilltrue" / "ollama"


def run_quietly(command: list[str], environment: dict[str, str] | None = None) -> str:
    """Returns the command's output, or raises OllamaError with the last of what it said."""
    done = subprocess.run(
        command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace"
    )
    if done.returncode != 0:
        last_lines = (done.stdout + done.stderr).strip().splitlines()[-3:]
        raise OllamaError("\n  ".join([f"`{' '.join(command)}` failed:", *last_lines]))
    return done.stdout


def find_or_install() -> Path:
    """Returns the ollama on PATH, or else conda-forge's CPU build, installed on first use."""
    if on_path := shutil.which("ollama"):
        return Path(on_path)
    prefix = cache_folder() / "program"
    program = prefix / "bin" / "ollama"
    if program.exists():
        return program
    if not shutil.which("micromamba"):
        raise OllamaMissing(
            "neither ollama nor micromamba is on PATH\n"
            "  hint: install Ollama, or install micromamba so that conda-forge's build can be fetched"
        )
    channel = ["--override-channels", "--channel", "conda-forge"]
    run_quietly(["micromamba", "create", "--yes", "--prefix", str(prefix), *channel, CONDA_PACKAGE])
    return program


@dataclass
class Server:
    """A running server, from serve()."""

    program: Path
    url: str
    environment: dict[str, str]
    process: subprocess.Popen[bytes]

    def command(self, *arguments: str) -> str:
        """Runs `ollama ARGUMENTS` against this server."""
        return run_quietly([str(self.program), *arguments], self.environment)

    def request(self, path: str, body: dict[str, Any] | None = None) -> Any:
        """GETs `path`, or POSTs `body` to it, and returns the JSON reply."""
        data = None if body is None else json.dumps(body).encode()
        without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with without_proxy.open(self.url + path, data, REQUEST_TIMEOUT_S) as reply:
                return json.load(reply)
        except urllib.error.HTTPError as error:
            raise OllamaError(f"{path} answered {error.code}: {error.read().decode(errors='replace')}") from error

    def stop(self) -> None:
        """Stops the server, which stops its model runners. May be called twice."""
        self.process.terminate()
        try:
            self.process.wait(STOP_TIMEOUT_S)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()


def _free_port() -> int:
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return int(listener.getsockname()[1])


def _wait_until_ready(server: Server, log: Path) -> None:
    deadline = time.monotonic() + START_TIMEOUT_S
    while server.process.poll() is None and time.monotonic() < deadline:
        try:
            server.request("/api/version")
            return
        except OSError:
            time.sleep(0.05)
    raise OllamaError(f"Ollama did not start; see {log}")


@contextlib.contextmanager
def serve(home: Path) -> Iterator[Server]:
    """Runs a server for the length of the block, with its models, key and log in `home`."""
    program = find_or_install()
    home.mkdir(parents=True, exist_ok=True)
    url = f"http://127.0.0.1:{_free_port()}"
    environment = os.environ | {
        "HOME": str(home),
        "OLLAMA_HOST": url,
        "OLLAMA_MODELS": str(home / "models"),
        "OLLAMA_NO_CLOUD": "1",
        "OLLAMA_NUM_PARALLEL": "1",  # in a batch, a reply would depend on its neighbours as well as its seed
    }
    log = home / "server.log"
    with log.open("wb") as output:
        process = subprocess.Popen(
            [program, "serve"], env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
    server = Server(program, url, environment, process)
    try:
        _wait_until_ready(server, log)
        yield server
    finally:
        server.stop()
