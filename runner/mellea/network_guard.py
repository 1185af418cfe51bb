"""Asks the gateway before a Python process looks up a name or connects anywhere, and raises if the answer is no.

The worker calls enter() for each job. Python processes that a job starts import this file as `sitecustomize`. It works
through audit events, and imports next to nothing, since a module loaded here could not be shadowed by the program's.
The gateway decides, and keeps the list of what was refused: see runner/gateway/network.h. It is also told of
the files that are read, so that it can keep their secrets out of what is written.
"""

from __future__ import annotations

import _socket
import _thread
import errno
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, MutableMapping
    from typing import Any

HERE = os.path.dirname(__file__)
GATEWAY = "STILLTRUE_GATEWAY"
PROXIES = ("http_proxy", "HTTP_PROXY", "no_proxy", "NO_PROXY")
# For programs in other languages. In Python, httpx would build a TLS context for it in every client.
TLS_PROXY = "https_proxy"
INTERNET = (_socket.AF_INET, _socket.AF_INET6)
LIBRARIES = ("/site-packages/", "/dist-packages/", f"{os.path.dirname(os.__file__)}/")
CODE = (".py", ".pyc", ".so", ".jinja2")

variables: dict[str, str] = {}  # those that every process of this job needs
hooks: list[object] = []  # one cannot be removed, so it is added only once
names_by_address: dict[str, str] = {}  # of the allowed names that have been looked up
files_read: set[str] = set()
busy_threads: set[int] = set()  # in which the guard itself is using a socket


def gateway() -> tuple[tuple[str, int], str]:
    authority, _, path = variables[GATEWAY].removeprefix("http://").partition("/")
    host, _, port = authority.partition(":")
    return (host, int(port)), path


def ask(topic: str, question: bytes) -> bool:
    address, path = gateway()
    channel = _socket.socket()
    try:
        channel.settimeout(None)
        channel.connect(address)
        channel.sendall(f"POST /{path}/{topic} HTTP/1.0\r\nContent-Length: {len(question)}\r\n\r\n".encode() + question)
        return channel.recv(len("HTTP/1.0 200"), _socket.MSG_WAITALL).endswith(b" 200")
    except OSError:
        return False
    finally:
        channel.close()


def is_allowed(host: str, port: int) -> bool:
    return ask("may-reach", f"{port} {host}".encode(errors="replace"))


def is_library(path: str) -> bool:
    return any(folder in path for folder in LIBRARIES)


def on_open(file: Any, _: object, flags: int) -> None:
    path = "" if isinstance(file, int) else os.fsdecode(file)
    if not path.endswith(CODE) and not flags & os.O_WRONLY and not is_library(path) and os.path.isfile(path):
        path = os.path.abspath(path)
        if path not in files_read and ask("reading", os.fsencode(path)):
            files_read.add(path)


def as_text(host: str | bytes | None) -> str:
    return host.decode(errors="replace") if isinstance(host, bytes) else host or ""


def is_number(host: str) -> bool:
    try:
        return bool(_socket.getaddrinfo(host, None, 0, 0, 0, _socket.AI_NUMERICHOST))
    except (OSError, UnicodeError):
        return False


def is_this_machine(host: str) -> bool:
    return host.lower() in ("", "localhost", "127.0.0.1", "0.0.0.0", "::1", "::", _socket.gethostname().lower())


def check_name(host: str, port: int = 0) -> None:
    if not is_this_machine(host) and not is_allowed(host, port):
        raise _socket.gaierror(_socket.EAI_NONAME, f"stilltrue refused to look up {host}")


def on_look_up(name: str | bytes | None, port: object = None, *_: object) -> None:
    host = as_text(name)
    if is_this_machine(host) or is_number(host):
        return
    check_name(host, int(str(port)) if str(port).isdecimal() else 0)
    names_by_address.update({str(found[4][0]): host for found in _socket.getaddrinfo(host, None)})


def on_connect(channel: _socket.socket, address: tuple[Any, ...] | None) -> None:
    if channel.family not in INTERNET or not address or address[:2] == gateway()[0]:
        return
    host = as_text(address[0])
    if not is_allowed(names_by_address.get(host, host), address[1]):
        raise ConnectionRefusedError(errno.ECONNREFUSED, f"stilltrue refused to connect to {host}")


def announcing(method: str) -> Callable[..., Any]:
    def call(self: _socket.socket, *arguments: Any) -> Any:
        if arguments and isinstance(arguments[-1], tuple) and arguments[-1]:
            sys.audit("socket.getaddrinfo", *arguments[-1])
        return getattr(_socket.socket, method)(self, *arguments)

    return call


def on_new_socket(channel: Any, family: int, *_: object) -> None:
    """connect() looks a name up before it raises its event, and raises none if that fails. Libraries look names up
    first; a socket that the program itself makes is given methods that announce the look-up."""
    maker = sys._getframe(2).f_back  # past audit() and the socket's __init__()
    kind = type(channel)
    is_programs = maker and not is_library(maker.f_code.co_filename)
    if family in INTERNET and kind.__module__ == "socket" and is_programs:
        methods = {name: announcing(name) for name in ("connect", "connect_ex", "sendto")}
        channel.__class__ = type(kind.__name__, (kind,), {"__slots__": (), "__module__": kind.__module__, **methods})


def hand_down(environment: MutableMapping[str, str]) -> None:
    for name, text in variables.items():
        environment.setdefault(name, text)
    folders = environment.get("PYTHONPATH", "")
    if HERE not in folders.split(os.pathsep):
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, (HERE, folders)))


def on_spawn(*arguments: Any) -> None:
    """A child that is given an environment of its own is guarded all the same."""
    if isinstance(arguments[-1], dict):
        hand_down(arguments[-1])


HANDLERS: dict[str, Callable[..., None]] = {
    "open": on_open,
    "socket.__new__": on_new_socket,
    "socket.getaddrinfo": on_look_up,
    "socket.gethostbyname": on_look_up,
    "socket.gethostbyaddr": lambda host: check_name(as_text(host)),
    "socket.getnameinfo": lambda address: check_name(address[0]),
    "socket.connect": on_connect,
    "socket.sendto": on_connect,
    "socket.sendmsg": on_connect,
    "subprocess.Popen": on_spawn,
    "os.posix_spawn": on_spawn,
    "os.exec": on_spawn,
}


def audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event in HANDLERS and variables and _thread.get_ident() not in busy_threads:
        busy_threads.add(_thread.get_ident())
        try:
            HANDLERS[event](*arguments)
        finally:
            busy_threads.discard(_thread.get_ident())


def enter(environment: dict[str, str]) -> None:
    """Guards this process and its descendants, on behalf of the route that these variables name."""
    if audit not in hooks:
        hooks.append(audit)
        sys.addaudithook(audit)
    variables.update({name: environment[name] for name in (GATEWAY, TLS_PROXY, *PROXIES) if name in environment})
    os.environ.update(environment)
    hand_down(os.environ)
    if TLS_PROXY in variables:
        os.putenv(TLS_PROXY, os.environ.pop(TLS_PROXY))


def leave() -> None:
    """Ends a job that ran in the worker itself, whose own work must not wait for the gateway."""
    variables.clear()


def import_next_sitecustomize() -> None:
    sys.path[:] = [folder for folder in sys.path if folder != HERE]
    sys.modules["stilltrue_guard"] = ours = sys.modules.pop(__name__)
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if error.name != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", ours)


if __name__ == "sitecustomize":
    if GATEWAY in os.environ:
        enter(dict(os.environ))
    import_next_sitecustomize()
