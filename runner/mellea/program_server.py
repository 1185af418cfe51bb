"""A process that has imported mellea, and whose forks become runs of the user's programs.

It starts as a program would, with program_run.py's listening socket as its argument. A client sends the run's two
output streams, and then {arguments, environment, later} as a line of JSON. The answer is "+" and then the exit code.
If a fork might not do just what a new interpreter would, the connection is closed instead, and nothing has been run.
"""

import atexit
import contextlib
import gc
import json
import os
import random
import select
import signal
import socket
import sys
import warnings
from importlib.machinery import SourceFileLoader
from types import CodeType, ModuleType
from typing import Any

from program_opening import opens_with_mellea
from program_preload import Preloader

Json = dict[str, Any]

# The sizes that Python's allocator has pools for, less the header of a bytes object.
SMALL_SIZES = range(1, 480, 16)
SCATTERED_MAX = 64

observer: Any = sys.modules["stilltrue_observer"]
scattered: list[bytes] = []


def outward_state() -> object:
    """What an import may have changed that a fork cannot hide."""
    return dict(os.environ), list(sys.path), list(warnings.filters), len(observer.warnings_seen), os.getcwd()


def shadows_a_module(folder: str, preloader: Preloader) -> bool:
    missing = preloader.searched.keys() - preloader.loaded.keys()  # for these, even a bare folder is a package
    names = {*preloader.searched, *preloader.loaded, *sys.stdlib_module_names} - {"__main__"}
    for entry in os.listdir(folder):
        name, _, suffix = entry.partition(".")
        is_module = suffix.endswith(("py", "pyc", "so", "-info")) or os.path.exists(f"{folder}/{entry}/__init__.py")
        if entry in missing or (is_module and (name.partition("-")[0] if suffix.endswith("-info") else name) in names):
            return True
    return False


def draw_lots_again() -> None:
    """What differs from one interpreter to the next must differ between forks, or it would not be known for noise."""
    if "numpy.random" in sys.modules:
        sys.modules["numpy.random"].seed()
    # Addresses decide the order of a set of objects.
    for size, lot in zip(SMALL_SIZES, random.randbytes(len(SMALL_SIZES)), strict=True):
        scattered.extend(bytes(size) for _ in range(lot % SCATTERED_MAX))


def prepare_run(request: Json, preloader: Preloader) -> CodeType | None:
    """In a fork. Returns the code to run in __main__."""
    arguments = request["arguments"]
    is_module = arguments[0] == "-m"
    folder = os.getcwd() if is_module else os.path.dirname(os.path.realpath(arguments[0]))
    if not getattr(sys.flags, "safe_path", False):
        sys.path.insert(0, folder)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        visible = preloader.loaded.keys() - preloader.hidden.keys()
        if shadows_a_module(folder, preloader) or not opens_with_mellea(arguments, visible):
            return None

    os.environ.update(request["environment"])
    if "stilltrue_guard" in sys.modules:
        sys.modules["stilltrue_guard"].enter(request["environment"])
    if not preloader.refresh():
        return None
    observer.begin_run()
    observer.note_mellea(sys.modules["mellea"].__path__[0])
    draw_lots_again()
    sys.orig_argv[1:] = arguments
    main = ModuleType("__main__")  # the server's own is frozen, and would never be freed
    vars(main).update(vars(sys.modules["__main__"]))
    sys.modules.update({name: main for name in ("__main__", "__mp_main__") if name in sys.modules})
    if is_module:
        sys.argv[:] = ["-m", *arguments[2:]]
        return compile(f"__import__('runpy')._run_module_as_main({arguments[1]!r})", "<stilltrue>", "exec")
    sys.argv[:] = arguments
    path = os.path.join(os.getcwd(), arguments[0])
    vars(main).update(__file__=path, __loader__=SourceFileLoader("__main__", path))
    with open(path, "rb") as file:
        return compile(file.read(), path, "exec", dont_inherit=True)


class Server:
    def __init__(self) -> None:
        self.listener = socket.socket(fileno=int(sys.argv[1]))
        self.address = self.listener.getsockname()
        self.clients: dict[int, socket.socket] = {}  # by the pid of their runs
        self.woken, self.waker = socket.socketpair()
        self.printed, printer = os.pipe()
        for stream in (1, 2):
            os.dup2(printer, stream)
        os.set_blocking(printer, False)
        os.close(printer)
        self.preloader = Preloader()
        self.later: set[str] = set()
        atexit.register(self.preloader.at_exit)
        self.preloader.load("mellea")
        self.is_sound = not observer.warnings_seen and not self.has_printed()

    def has_printed(self) -> bool:
        sys.stdout.flush()
        sys.stderr.flush()
        return bool(select.select([self.printed], [], [], 0)[0])

    def load_later_modules(self, names: list[str]) -> None:
        if self.is_sound and not self.later.issuperset(names):
            before = outward_state()
            self.later.update(names)
            self.preloader.load_hidden(names)
            self.is_sound = outward_state() == before and not self.has_printed()

    def start_run(self) -> CodeType | None:
        """Returns the code only in the fork."""
        client = self.listener.accept()[0]
        streams = socket.recv_fds(client, 1, 2)[1]
        with client.makefile("rb") as lines:
            request = json.loads(lines.readline())
        self.load_later_modules(request["later"])
        gc.freeze()  # a collection in the fork would copy every page that it visits
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about mellea's thread, which refresh() starts again
            pid = os.fork() if self.is_sound else None
        if pid == 0:
            return self.become_run(client, streams, request)
        for stream in streams:
            os.close(stream)
        if pid:
            self.clients[pid] = client
        else:
            client.close()
        return None

    def become_run(self, client: socket.socket, streams: list[int], request: Json) -> CodeType:
        code = None
        try:
            os.setsid()
            signal.set_wakeup_fd(-1)
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            for channel in (self.listener, self.woken, self.waker, *self.clients.values()):
                channel.close()
            code = prepare_run(request, self.preloader)
        finally:
            if not code:
                client.shutdown(socket.SHUT_RDWR)
                os._exit(0)
        client.send(b"+")
        client.close()
        for target, stream in enumerate(streams, start=1):
            os.dup2(stream, target)
            os.close(stream)
        os.close(self.printed)
        gc.enable()
        return code

    def end_run(self, pid: int) -> None:
        """The group is killed before its leader is reaped, so that the id cannot have passed to another."""
        for kill in (os.killpg, os.kill):
            with contextlib.suppress(OSError):
                kill(pid, signal.SIGKILL)
        code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        with self.clients.pop(pid) as client, contextlib.suppress(OSError):
            client.send(b"%d" % code)

    def serve(self) -> CodeType:
        self.waker.setblocking(False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.set_wakeup_fd(self.waker.fileno())
        while self.clients or os.path.exists(self.address):
            ready = select.select([self.listener, self.woken, *self.clients.values()], [], [], 1)[0]
            if self.woken in ready:
                self.woken.recv(4096)
            for pid, client in list(self.clients.items()):
                if client in ready or os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
                    self.end_run(pid)
            if self.listener in ready and (code := self.start_run()):
                return code
        os._exit(0)


def serve() -> tuple[CodeType, Json]:
    """Returns only in a fork, with the arguments for exec()."""
    gc.disable()  # importing makes much and frees little
    for name in (__name__, "program_opening", "program_preload"):
        del sys.modules[name]
    del sys.path[0]
    return Server().serve(), vars(sys.modules["__main__"])
