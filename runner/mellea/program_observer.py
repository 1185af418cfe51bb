"""Notes what one Python process of a user's program does. It is put on PYTHONPATH as `sitecustomize`.

Each event is a line of the file STILLTRUE_EVENTS, as a Python literal; program_run.py reads them. It only listens:
through audit events, sys.monitoring and a warning filter that matches nothing. It imports next to nothing, since a
module that is loaded here could no longer be shadowed by one of the program's.
"""

from __future__ import annotations

import _thread
import os
import sys
import warnings
from _contextvars import ContextVar

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from types import CodeType, FrameType
    from typing import Any, TextIO

HERE = os.path.dirname(__file__)
FOLDER = os.environ.get("STILLTRUE_FOLDER", "")
MELLEA = os.environ.get("STILLTRUE_MELLEA", "")
PREFIX = os.environ.get("STILLTRUE_PREFIX", "")
LIBRARIES = tuple(f"{path}/" for path in (HERE, os.path.dirname(os.__file__), f"{sys.prefix}/bin", MELLEA) if path)
HIDDEN_BY_DEFAULT = (DeprecationWarning, PendingDeprecationWarning, ImportWarning)
WARNINGS_MAX = 1000
MONITORING_TOOL = 4

run: dict[str, str] = {}  # its variables, as they were at the start
warnings_seen: set[tuple[str, str, str | None]] = set()
handed_over_at: ContextVar[str | None] = ContextVar("stilltrue")


def begin_run() -> None:
    run.update(os.environ)


def note(kind: str, **facts: object) -> None:
    try:
        with open(run.get("STILLTRUE_EVENTS", os.devnull), "ab", buffering=0) as file:
            file.write(f"{(kind, facts)!a}\n".encode())
    except (OSError, NameError):  # the run is over, or the interpreter is being taken apart
        pass


def is_installed(path: str) -> bool:
    return "/site-packages/" in path or "/dist-packages/" in path or path.startswith(os.path.dirname(os.__file__) + "/")


def place(path: str, line: int | None) -> str | None:
    """FILE:LINE, if that is the user's own code."""
    if not line or path.startswith(("<", *LIBRARIES)) or is_installed(path) or path.endswith("/sitecustomize.py"):
        return None
    if not os.path.isfile(path):  # code made from a template or a string
        return None
    return f"{os.path.normpath(path).removeprefix(FOLDER + '/')}:{line}"


def innermost_place(frame: FrameType | None) -> str | None:
    """In a task, what lies below it on the stack only started the loop, so the task's origin counts instead."""
    while frame and not frame.f_code.co_filename.endswith("asyncio/events.py"):
        if found := place(frame.f_code.co_filename, frame.f_lineno):
            return found
        frame = frame.f_back
    return handed_over_at.get(None) if frame else None


def prints_to_the_run() -> bool:
    """Whether standard error goes to the runner, and not to some part of the program that may read it."""
    try:
        return str(os.fstat(sys.stderr.fileno()).st_ino) == run.get("STILLTRUE_STDERR")
    except (OSError, ValueError, AttributeError):
        return False


def note_warning(category: type, message: str, path: str = "", at: str | None = None) -> None:
    # When garbage is collected, and whether a library is compiled just now, say nothing about the program.
    if issubclass(category, ResourceWarning) or (category is SyntaxWarning and is_installed(path)):
        return
    key = (category.__name__, message, at or innermost_place(sys._getframe()))
    if key not in warnings_seen and len(warnings_seen) < WARNINGS_MAX:
        warnings_seen.add(key)
        note("warning", type=key[0], message=message, at=key[2])


class Listener(type):
    """The message pattern and the category of a filter. It hears what none of the program's own filters took."""

    pattern = ""
    messages: dict[int, str] = {}  # noqa: RUF012 - by thread

    def match(cls, message: str) -> bool:
        cls.messages[_thread.get_ident()] = message
        return True

    def __subclasscheck__(cls, category: type) -> bool:
        message = cls.messages.pop(_thread.get_ident(), None)
        if message is not None and issubclass(category, HIDDEN_BY_DEFAULT):
            note_warning(category, message)
        return False


class NoWarning(Warning, metaclass=Listener):
    pass


def show_warning(
    message: Warning | str,
    category: type[Warning],
    filename: str,
    lineno: int,
    file: TextIO | None = None,
    line: str | None = None,
    usual: Callable[..., None] = warnings.showwarning,
) -> None:
    note_warning(category, str(message), filename, place(filename, lineno) if category is SyntaxWarning else None)
    if file or not prints_to_the_run():
        usual(message, category, filename, lineno, file, line)


def on_uncaught(hook: object, kind: type, exception: BaseException, trace: Any) -> None:
    at = place(exception.filename or "<", exception.lineno) if isinstance(exception, SyntaxError) else None
    innermost = None
    while trace:
        innermost = place(trace.tb_frame.f_code.co_filename, trace.tb_lineno) or innermost
        trace = trace.tb_next
    if not prints_to_the_run():
        return
    try:
        message = str(exception)
    except Exception:
        message = "<exception str() failed>"
    note("raised", type=kind.__name__, message=message, at=at or innermost)
    if hook is sys.__excepthook__:
        raise RuntimeError("this keeps Python from printing the traceback")


def on_handover(frame: FrameType) -> None:
    handed_over_at.set(innermost_place(frame))


def on_send(frame: FrameType) -> None:
    request = frame.f_locals.get("request")
    url, gateway = str(getattr(request, "url", "")), run.get("STILLTRUE_GATEWAY")
    if gateway and url.startswith(gateway.rpartition("/")[0]) and not url.startswith(gateway):
        note("stale")
    body = getattr(request, "_content", None) or getattr(request, "body", None)
    if isinstance(body, bytes):
        body = body.decode(errors="replace")
    if isinstance(body, str) and body.startswith("{"):
        note("request", body=body, at=innermost_place(frame))


def on_pytest_warning(frame: FrameType) -> None:
    if caught := frame.f_locals.get("warning_message"):
        note_warning(caught.category, str(caught.message), caught.filename, place(caught.filename, caught.lineno))


# By the end of a file's path: a function in it, and who is told when that starts.
WATCHED = {
    "httpx/_client.py": ("send", on_send),
    "httpx2/_client.py": ("send", on_send),
    "requests/sessions.py": ("send", on_send),
    "asyncio/base_events.py": ("create_task", on_handover),
    "helpers/event_loop_helper.py": ("_run_async_in_thread", on_handover),
    "_pytest/terminal.py": ("pytest_warning_recorded", on_pytest_warning),
}


def ending_of(path: str) -> str:
    return "/".join(path.rsplit("/", 2)[-2:])


def on_function_start(code: CodeType, _offset: int) -> None:
    WATCHED[ending_of(code.co_filename)][1](sys._getframe(1))


def functions_in(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, type(code)):
            yield constant
            yield from functions_in(constant)


def note_mellea(folder: str) -> None:
    note("mellea", folder=os.path.realpath(folder))


def on_exec(code: CodeType) -> None:
    path = getattr(code, "co_filename", "")
    ending = ending_of(path)
    if ending == "mellea/__init__.py" and getattr(sys.modules.get("mellea"), "__file__", None) == path:
        note_mellea(os.path.dirname(path))
    if ending in WATCHED and sys.version_info >= (3, 12):
        if not sys.monitoring.get_tool(MONITORING_TOOL):
            sys.monitoring.use_tool_id(MONITORING_TOOL, "stilltrue")
            sys.monitoring.register_callback(MONITORING_TOOL, sys.monitoring.events.PY_START, on_function_start)
        for function in functions_in(code):
            if function.co_name == WATCHED[ending][0]:
                sys.monitoring.set_local_events(MONITORING_TOOL, function, sys.monitoring.events.PY_START)


def on_import(name: str, *_: object) -> None:
    if name.partition(".")[0] == "mellea" and os.path.realpath(sys.prefix) != PREFIX:
        note("stranger", program=sys.argv[0], python=sys.executable)


def audited_function() -> str:
    frame = sys._getframe(2).f_back
    return frame.f_code.co_name if frame else ""


def on_compile(_source: object, path: object) -> None:
    """Bytecode is written for installed packages alone, which would otherwise be compiled in every run."""
    if audited_function() == "_call_with_frames_removed":
        sys.dont_write_bytecode = not is_installed(str(path))


def on_bytecode_made(*_: object) -> None:
    if audited_function().endswith("_pyc"):
        sys.dont_write_bytecode = True


LISTENERS: dict[str, Callable[..., None]] = {
    "sys.excepthook": on_uncaught,
    "exec": on_exec,
    "import": on_import,
    "compile": on_compile,
    "marshal.dumps": on_bytecode_made,
}


def on_audit(event: str, arguments: tuple[Any, ...], listeners: dict[str, Callable[..., None]] = LISTENERS) -> None:
    if event in listeners:
        listeners[event](*arguments)


def start() -> None:
    begin_run()
    filters: Any = warnings.filters
    defaults = next((index for index, entry in enumerate(filters) if entry[3] == "__main__"), len(filters))
    filters.insert(defaults, ("ignore", NoWarning, NoWarning, None, 0))
    warnings.showwarning = show_warning
    sys.addaudithook(on_audit)

    sys.path.remove(HERE)
    sys.modules["stilltrue_observer"] = ours = sys.modules.pop(__name__)
    try:
        __import__("sitecustomize")  # the one that this stands in front of
    except ImportError as error:
        if error.name != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", ours)


if __name__ == "sitecustomize":
    start()
