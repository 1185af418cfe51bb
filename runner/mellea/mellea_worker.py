"""Imports mellea once, and runs each probe in a fork of itself.

Jobs arrive on descriptor 3, one JSON object a line. Each is answered with {id, pid} when it starts, and then with
{id, status, evidence}. The runner keeps the deadlines and judges the evidence. When the channel closes, every child is
killed. mellea is never patched: it is steered through the environment variables that its users set.
"""

import sys

# With -c the current folder comes first, and a folder named mellea there is not the one under test.
if sys.path[0] == "":
    del sys.path[0]

import ast
import base64
import builtins
import contextlib
import dataclasses
import enum
import functools
import gc
import hashlib
import inspect
import json
import linecache
import math
import os
import runpy
import select
import shutil
import signal
import tempfile
import types
import warnings
from collections.abc import Callable
from typing import Any, NoReturn

if __name__ == "__main__":  # then probe_watch.py is no file: its source is the last argument
    sys.modules["probe_watch"] = types.ModuleType("probe_watch")
    exec(sys.argv.pop(), vars(sys.modules["probe_watch"]))

from probe_watch import Watch

Json = dict[str, Any]

CHANNEL = 3
EVIDENCE_BYTES_MAX = 64 << 20
OUTPUT_DEPTH_MAX = 100
WARNINGS_MAX = 1000
HUGE_PAGE_BYTES = 2 << 20
MADV_COLLAPSE = 25
PACKAGES = ("mellea", "pydantic", "ollama", "openai")

guard = types.ModuleType("stilltrue_guard")


def to_json(item: Any, shown: Callable[[Any], str], depth: int = 0) -> Any:
    if depth > OUTPUT_DEPTH_MAX:
        raise ValueError(f"it is nested deeper than the limit of {OUTPUT_DEPTH_MAX} levels")
    if isinstance(item, enum.Enum):
        return to_json(item.value, shown, depth + 1)
    if item is None or isinstance(item, (bool, int, str)) or (isinstance(item, float) and math.isfinite(item)):
        return item
    if isinstance(item, dict):
        return {str(key): to_json(member, shown, depth + 1) for key, member in item.items()}
    if isinstance(item, (list, tuple)):
        return [to_json(member, shown, depth + 1) for member in item]
    if isinstance(item, (set, frozenset)):
        return sorted(to_json(list(item), shown, depth), key=json.dumps)
    if hasattr(type(item), "model_dump"):
        return to_json(item.model_dump(), shown, depth + 1)
    if dataclasses.is_dataclass(type(item)):
        return {field.name: to_json(getattr(item, field.name), shown, depth + 1) for field in dataclasses.fields(item)}
    return shown(item)


def describe_exception(exception: BaseException) -> Json:
    kinds = [kind.__name__ for kind in type(exception).__mro__ if issubclass(kind, BaseException)]
    return {"type": kinds[0], "message": str(exception), "bases": kinds[1:]}


class Source:
    """Compiled Python whose last statement, if it is an expression, gives a value."""

    def __init__(self, text: str, name: str, watch: Watch) -> None:
        linecache.cache[name] = (len(text), None, text.splitlines(keepends=True), name)
        tree = ast.parse(text, name)
        watch.study(tree, name)
        last = tree.body[-1] if tree.body else None
        self.prints = isinstance(last, ast.Expr) and ast.unparse(last).startswith("print(")
        flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        self.expression = None
        if isinstance(last, ast.Expr):
            tree.body.pop()
            self.expression = compile(ast.Expression(last.value), name, "eval", flags, dont_inherit=True)
        self.statements = compile(tree, name, "exec", flags, dont_inherit=True)

    def run(self, namespace: Json) -> Any:
        parts = [code for code in (self.statements, self.expression) if code]

        async def run_awaiting() -> Any:
            for code in parts:
                result = eval(code, namespace)
                if code.co_flags & inspect.CO_COROUTINE:
                    result = await result
            return result

        if any(code.co_flags & inspect.CO_COROUTINE for code in parts):
            import asyncio

            return asyncio.run(run_awaiting())
        return [eval(code, namespace) for code in parts][-1]


class Names(dict[str, Any]):
    """A probe's built-in names. `m` is made when it is first looked up."""

    def __init__(self, job: Json) -> None:
        super().__init__(vars(builtins))
        self.watch = Watch(self, job.get("path", []))
        self.failure: BaseException | None = None
        self.update(session=self.session, BACKEND=job["backend"], MODEL_ID=job["model"], SEED=job.get("seed"))

    def session(self, **options: Any) -> Any:
        from mellea import start_session

        if self["SEED"] is not None:
            from mellea.backends import ModelOption

            options["model_options"] = {ModelOption.SEED: self["SEED"], **(options.get("model_options") or {})}
        return start_session(**{"backend_name": self["BACKEND"], "model_id": self["MODEL_ID"], **options})

    def __missing__(self, name: str) -> Any:
        if name != "m":
            raise KeyError(name)
        try:
            with self.watch.paused():
                self[name] = self.session()
        except BaseException as exception:
            self.failure = exception
            raise RuntimeError("the session m could not be made") from exception
        return self[name]


def run_probe(job: Json) -> Json:
    names = Names(job)
    watch = names.watch
    try:
        setup = Source(job.get("setup") or "", "setup", watch)
        probe = Source(job["probe"], "probe", watch)
    except SyntaxError as mistake:
        return {"syntax": {"part": mistake.filename, "line": mistake.lineno, "message": mistake.msg}}

    module = sys.modules["probe"] = types.ModuleType("probe")
    vars(module).update(__builtins__=names, vars=job.get("vars") or {})
    try:
        setup.run(vars(module))
    except BaseException as exception:
        watch.note_missing(names.failure or exception)
        raised = {**describe_exception(names.failure or exception), "in": "setup"}
        return {"raised": raised, "warnings": [], "doubts": watch.doubts}

    evidence: Json = {}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        warnings.simplefilter("ignore", ResourceWarning)
        try:
            with watch.tracing():
                output = probe.run(vars(module))
        except BaseException as exception:
            evidence["raised"] = describe_exception(exception)
            watch.note_raised(exception)
    if names.failure:
        evidence["raised"] = {**describe_exception(names.failure), "in": "session"}
        watch.note_missing(names.failure)
    if not evidence and probe.expression and not probe.prints:
        evidence["output"] = to_json(output, watch.shown)
    elif not evidence:
        watch.doubt("the probe has no output\n  hint: end it with the expression to test, without print()", "no-output")
    watch.finish(caught)
    evidence["warnings"] = [describe_exception(item.message) for item in caught[:WARNINGS_MAX]]  # type: ignore[arg-type]
    return evidence | ({"doubts": watch.doubts} if watch.doubts else {})


def digest_of(folder: str) -> str:
    digest = hashlib.sha256()
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if name != "__pycache__")
        for name in sorted(files):
            with contextlib.suppress(OSError), open(os.path.join(parent, name), "rb") as file:
                digest.update(os.fsencode(f"{parent[len(folder) :]}/{name}\0") + file.read())
    return digest.hexdigest()[:16]


def is_release(folder: str) -> bool:
    """Whether it holds what an index gave for the version that is installed, and nothing has been edited since."""
    from importlib import metadata

    package = metadata.distribution("mellea")
    if package.read_text("direct_url.json") or not os.path.samefile(str(package.locate_file("mellea")), folder):
        return False
    for file in package.files or ():
        if file.hash and file.parts[0] == "mellea":
            digest = hashlib.new(file.hash.mode, file.read_binary()).digest()
            if base64.urlsafe_b64encode(digest).decode().rstrip("=") != file.hash.value:
                return False
    return True


def describe_mellea(_: Json) -> Json:
    try:
        import mellea

        mellea.start_session  # noqa: B018 - a stray folder named mellea imports too
    except BaseException as exception:
        return {"raised": describe_exception(exception)}

    from importlib import metadata

    versions = {"python": "{}.{}.{}".format(*sys.version_info), "source": digest_of(mellea.__path__[0])}
    for package in PACKAGES:
        with contextlib.suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    with contextlib.suppress(OSError, metadata.PackageNotFoundError):
        if is_release(mellea.__path__[0]):
            return {"output": versions}
    return {"output": versions | {"built": "locally"}}


@functools.cache
def load_tasks(path: str) -> dict[str, Callable[[Json], Json]]:
    return runpy.run_path(path)


def gather_evidence(job: Json) -> bytes:
    guard.enter(job["environment"])
    task: Callable[[Json], Json] = run_probe if "probe" in job else describe_mellea
    if "task" in job:
        task = load_tasks(job["script"])[job["task"]]
    try:
        text = json.dumps(task(job))
        if len(text) > EVIDENCE_BYTES_MAX:
            raise ValueError(f"it is larger than the limit of {EVIDENCE_BYTES_MAX >> 20} MiB")
    except Exception as exception:
        text = json.dumps({"problem": f"the probe's output cannot be used: {exception}"})
    return text.encode()


def run_child(job: Json, folder: str, inherited: tuple[int, ...]) -> NoReturn:
    try:
        os.setsid()
        pid = os.getpid()
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        nowhere = os.open(os.devnull, os.O_WRONLY)
        os.dup2(nowhere, 1)
        os.dup2(nowhere, 2)
        for descriptor in (nowhere, *inherited):
            os.close(descriptor)
        os.makedirs(f"{folder}/work")
        os.chdir(f"{folder}/work")
        sys.path.extend(job.get("path", []))
        gc.enable()
        evidence = gather_evidence(job)
        if os.getpid() == pid:  # and not a fork that the probe made
            with open(f"{folder}/partial", "wb") as file:
                file.write(evidence)
            os.rename(f"{folder}/partial", f"{folder}/evidence")
        os._exit(0)
    finally:
        os._exit(1)


def merge_pages() -> None:
    """Asks Linux to move the heap into huge pages, which halves the cost of a fork and an exit. It may decline."""
    with contextlib.suppress(OSError, ImportError), open("/proc/self/maps", "rb") as maps:
        import ctypes

        advise = ctypes.CDLL(None).madvise
        for span, access, _, _, inode, *_ in map(bytes.split, maps.readlines()):
            start, end = (int(address, 16) for address in span.split(b"-"))
            if access == b"rw-p" and inode == b"0":
                for page in range(start + -start % HUGE_PAGE_BYTES, end - HUGE_PAGE_BYTES + 1, HUGE_PAGE_BYTES):
                    advise(ctypes.c_void_p(page), ctypes.c_size_t(HUGE_PAGE_BYTES), MADV_COLLAPSE)


class Supervisor:
    def __init__(self) -> None:
        self.scratch = tempfile.mkdtemp(prefix="stilltrue-")
        self.running: dict[int, int] = {}  # pid to job id
        self.woken, self.waker = os.pipe()
        os.set_blocking(self.waker, False)
        os.set_inheritable(CHANNEL, False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.set_wakeup_fd(self.waker)

    def send(self, message: bytes) -> None:
        unsent = memoryview(message + b"\n")
        while unsent:
            unsent = unsent[os.write(CHANNEL, unsent) :]

    def answer(self, job_id: int, status: int, evidence: bytes) -> None:
        self.send(b'{"id":%d,"status":%d,"evidence":%s}' % (job_id, status, evidence))

    def start(self, job: Json) -> None:
        if job.get("shared"):
            self.send(b'{"id":%d,"pid":%d}' % (job["id"], os.getpid()))
            evidence = gather_evidence(job)
            guard.leave()
            self.answer(job["id"], 0, evidence)
            if job.get("many_forks"):
                merge_pages()
            return
        if "script" in job:
            load_tasks(job["script"])  # once, not in each fork
        gc.freeze()  # a collection in the child would copy every page that it visits
        pid = os.fork()
        if pid == 0:
            run_child(job, f"{self.scratch}/{job['id']}", (CHANNEL, self.woken, self.waker))
        self.running[pid] = job["id"]
        self.send(b'{"id":%d,"pid":%d}' % (job["id"], pid))

    def collect(self) -> None:
        while self.running:
            pid, status = os.waitpid(-1, os.WNOHANG)
            if pid == 0:
                return
            if pid not in self.running:
                continue
            job_id = self.running.pop(pid)
            with contextlib.suppress(OSError):
                os.killpg(pid, signal.SIGKILL)
            evidence = b"null"
            with contextlib.suppress(OSError), open(f"{self.scratch}/{job_id}/evidence", "rb") as file:
                evidence = file.read()
            self.answer(job_id, status, evidence)
            shutil.rmtree(f"{self.scratch}/{job_id}", ignore_errors=True)

    def serve(self) -> None:
        unread = bytearray()
        while True:
            readable = select.select([CHANNEL, self.woken], [], [])[0]
            if self.woken in readable:
                os.read(self.woken, 4096)
                self.collect()
            if CHANNEL in readable:
                received = os.read(CHANNEL, 1 << 20)
                if not received:
                    return
                unread += received
                if b"\n" in received:
                    *lines, unread = unread.split(b"\n")
                    for line in lines:
                        self.start(json.loads(line))

    def adopted(self) -> list[int]:
        """On Linux, what escaped from a probe's process group has become our child."""
        with contextlib.suppress(OSError), open(f"/proc/self/task/{os.getpid()}/children") as file:
            return [int(pid) for pid in file.read().split()]
        return []

    def end_children(self) -> None:
        children = {*self.running, *self.adopted()}
        while children:
            for pid in children:
                with contextlib.suppress(OSError):
                    os.killpg(pid, signal.SIGKILL)
                with contextlib.suppress(OSError):
                    os.kill(pid, signal.SIGKILL)
                    os.waitpid(pid, 0)
            children = set(self.adopted()) - children
        shutil.rmtree(self.scratch, ignore_errors=True)


def load_guard(source: str, folder: str) -> None:
    """Saves network_guard.py where the children of a probe can import it, and runs it here."""
    guard.__file__ = f"{folder}/sitecustomize.py"
    os.mkdir(folder)
    with open(guard.__file__, "w") as file:
        file.write(source)
    exec(compile(source, guard.__file__, "exec"), vars(guard))


def main() -> None:
    gc.disable()  # importing makes much and frees little
    supervisor = Supervisor()
    try:
        load_guard(sys.argv.pop(), f"{supervisor.scratch}/guard")
        supervisor.serve()
    finally:
        supervisor.end_children()
    os._exit(0)


if __name__ == "__main__":
    main()
