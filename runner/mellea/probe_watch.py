"""Watches a probe for signs that it tested nothing. What it finds are doubts: they keep a claim from holding.

Tracing ends as soon as the probe has used mellea, which is most often in its first line. Only a probe that catches
every exception is traced to its end.
"""

import ast
import builtins
import contextlib
import dis
import functools
import inspect
import logging
import re
import subprocess
import sys
import threading
import traceback
import types
import warnings
from collections.abc import AsyncIterator, Iterator, Sequence
from concurrent.futures import Future
from typing import Any

BROAD = ("Exception", "BaseException")
LOADS = ("LOAD_NAME", "LOAD_GLOBAL", "LOAD_FAST", "LOAD_DEREF", "STORE_FAST_LOAD_FAST")
ONLY_MENTIONS = ("POP_", "STORE_", "COPY", "TO_BOOL", "JUMP_IF", "UNARY_NOT")
WRONG_ARGUMENTS = ("keyword argument", "positional argument", "keyword-only argument", "multiple values for")
UNUSED = (
    "the probe never uses mellea\n"
    "  hint: call mellea, or read something of it, in the probe itself. An import, the setup, and a function that is "
    "only defined do not count"
)


def is_in(package: str, name: object) -> bool:
    return type(name) is str and name.partition(".")[0] == package


def belongs_to_mellea(item: object) -> bool:
    if isinstance(item, types.ModuleType):
        return is_in("mellea", item.__name__)
    if isinstance(item, (types.FunctionType, types.MethodType)):
        return is_in("mellea", item.__module__)
    return any(is_in("mellea", kind.__module__) for kind in (item if isinstance(item, type) else type(item)).__mro__)


def missing_package(exception: BaseException | None) -> str | None:
    """The import error behind an exception, unless what it could not find is mellea's own."""
    chain: list[BaseException] = []
    while exception is not None and exception not in chain:
        chain.append(exception)
        exception = exception.__cause__ or exception.__context__
    for link in reversed(chain):
        if isinstance(link, ImportError) and (not is_in("mellea", link.name) if link.name else "install" in str(link)):
            return str(link)
    return None


@functools.cache
def names_read(code: types.CodeType) -> dict[int, tuple[tuple[str, ...], bool]]:
    """By offset, the names that an instruction loads, and whether they are then only stored, dropped or tested."""
    steps = list(dis.get_instructions(code))
    found = {}
    for index, step in enumerate(steps):
        if step.opname.startswith(LOADS):
            after = steps[index + 1]
            is_none_test = after.argval is None and any(later.opname == "IS_OP" for later in steps[index + 2 :][:1])
            names = step.argval if isinstance(step.argval, tuple) else (step.argval,)
            found[step.offset] = (names, is_none_test or after.opname.startswith(ONLY_MENTIONS))
    return found


def stop_tracing() -> None:
    """Python 3.12 crashes if a frame asks for opcodes in a thread that is not traced, while another thread is."""
    frame: types.FrameType | None = sys._getframe()
    while frame:
        frame.f_trace_opcodes = False
        frame = frame.f_back
    sys.settrace(None)


def catches_all(handler: ast.ExceptHandler) -> bool:
    kinds = ast.walk(handler.type) if handler.type else [ast.Name(BROAD[0])]
    is_broad = any(isinstance(kind, ast.Name) and kind.id in BROAD for kind in kinds)
    return is_broad and not any(isinstance(statement, ast.Raise) for statement in handler.body)


class Watch:
    """`doubts` has a message under each key that applies; runner/mellea/provider.h lists them."""

    def __init__(self, names: dict[str, Any], folders: Sequence[str]) -> None:
        self.names = names
        self.folders = tuple(f"{folder}/" for folder in folders)
        self.doubts: dict[str, str] = {}
        self.used = False
        self.imported: dict[int, object] = {}  # by id, what was imported from mellea: a constant bears no other mark
        self.tested_imports: set[tuple[str, int]] = set()
        self.handlers: dict[tuple[str, int], bool] = {}  # where each that catches all begins, and whether it is empty
        self.suppresses = False
        self.coroutines: set[str] = set()  # that the probe defines, and that it may be mellea's part to await
        self.dropped_calls: set[str] = set()
        names["__import__"] = self.run_import

    def study(self, tree: ast.Module, part: str) -> None:
        for node in ast.walk(tree):
            if isinstance(node, ast.ExceptHandler) and catches_all(node):
                self.handlers[part, node.body[0].lineno] = isinstance(node.body[0], (ast.Pass, ast.Continue))
            elif isinstance(node, ast.AsyncFunctionDef):
                self.coroutines.add(node.name)
            elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
                self.dropped_calls.add(ast.unparse(node.value.func).rpartition(".")[2])
            elif isinstance(node, (ast.Try, ast.With)):
                self.tested_imports.update((part, statement.lineno) for statement in node.body)
                self.suppresses |= any("suppress" in ast.dump(item) for item in getattr(node, "items", ()))
        last = tree.body[-1] if tree.body else None
        if isinstance(last, ast.ImportFrom) or (isinstance(last, ast.Import) and "." in last.names[-1].name):
            self.tested_imports.add((part, last.lineno))

    def doubt(self, message: str, key: str = "claim") -> None:
        self.doubts.setdefault(key, message)

    def is_own(self, frame: types.FrameType) -> bool:
        """Whether it runs the setup, the probe, or a module beside the fixture."""
        file = frame.f_code.co_filename
        is_beside = file.startswith(self.folders) and "site-packages" not in file
        return frame.f_builtins is self.names or (is_beside and not is_in("mellea", frame.f_globals.get("__name__")))

    def is_own_mistake(self, exception: BaseException) -> bool:
        """Whether mellea had no part in raising it, but for passing on a wrong keyword or lacking an attribute."""
        frames = [frame for frame, _ in traceback.walk_tb(exception.__traceback__)]
        if isinstance(exception, TypeError) and any(words in str(exception) for words in WRONG_ARGUMENTS):
            return True
        if isinstance(exception, AttributeError) and frames and frames[-1].f_code.co_name == "__getattr__":
            return True
        for frame in reversed(frames):
            if is_in("mellea", frame.f_globals.get("__name__")):
                return False
            if self.is_own(frame):
                break
        return True

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        tracer = sys.gettrace()
        if tracer:
            sys.settrace(None)
        try:
            yield
        finally:
            if tracer:
                sys.settrace(tracer)

    def run_import(self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
        caller = sys._getframe(1)
        if is_in("mellea", name) and (caller.f_code.co_filename, caller.f_lineno) in self.tested_imports:
            self.used = True
        with self.paused():
            module = builtins.__import__(name, globals, locals, fromlist, level)
            if is_in("mellea", name):
                members = [vars(module)[member] for member in fromlist or () if member in vars(module)]
                self.imported.update((id(member), member) for member in members if not belongs_to_mellea(member))
        return module

    def trace_call(self, frame: types.FrameType, event: str, _: Any) -> Any:
        if self.used and not self.handlers and not self.suppresses:
            stop_tracing()
        elif self.is_own(frame):
            frame.f_trace = self.trace_own
            frame.f_trace_opcodes = not self.used
            return self.trace_own
        elif frame.f_code is contextlib.suppress.__exit__.__code__:
            manager, _, exception, *_ = (frame.f_locals[name] for name in frame.f_code.co_varnames[:3])
            is_broad = any(kind.__name__ in BROAD for kind in manager._exceptions)
            if exception is not None and is_broad and frame.f_back and self.is_own(frame.f_back):
                self.note_swallowed(exception)
        elif not self.used:
            module = frame.f_globals.get("__name__")
            if frame.f_code is subprocess.Popen.__init__.__code__:  # a child that names it, apart from in a path
                self.used |= bool(re.search(r"(?<![\w/-])mellea\b(?![/-])", str(frame.f_locals["args"])))
            looks_up = is_in("importlib", module) and any(is_in("mellea", item) for item in frame.f_locals.values())
            self.used |= looks_up or is_in("mellea", module)
        return None

    def trace_own(self, frame: types.FrameType, event: str, _: Any) -> Any:
        if event == "opcode" and not self.used:
            names, only_mentioned = names_read(frame.f_code).get(frame.f_lasti, ((), True))
            for name in names:
                scope = next((scope for scope in (frame.f_locals, frame.f_globals) if name in scope), None)
                is_melleas = name == "m" if scope is None else belongs_to_mellea(scope[name])
                is_constant = scope is not None and id(scope[name]) in self.imported
                self.used |= is_constant or (is_melleas and not only_mentioned)
        elif event == "return":  # or a yield, after which the frame may go on in a thread that is not traced
            frame.f_trace_opcodes = False
        elif event == "line" and (place := (frame.f_code.co_filename, frame.f_lineno)) in self.handlers:
            exception = sys.exc_info()[1]
            if exception is not None and (self.handlers[place] or self.is_own_mistake(exception)):
                self.note_swallowed(exception)
        return self.trace_own

    def note_swallowed(self, exception: BaseException) -> None:
        kind = type(exception).__name__
        self.doubt(
            f"the probe swallowed {kind}: {exception}\n"
            f"  hint: mend the probe or, if this is meant, catch {kind} by name"
        )
        self.note_missing(exception)

    def note_missing(self, exception: BaseException) -> None:
        if missing := missing_package(exception):
            self.doubt(f"a package is missing: {missing}\n  hint: install it where this mellea is installed", "missing")

    def note_raised(self, exception: BaseException) -> None:
        """Takes an exception that ended the setup or the probe."""
        kind = type(exception).__name__
        self.note_missing(exception)
        self.used |= isinstance(exception, ImportError) and is_in("mellea", exception.name)
        if isinstance(exception, NameError) and self.is_own_mistake(exception):
            self.doubt(str(exception), "broken")
        if isinstance(exception, SystemExit):
            self.doubt("the probe ended with SystemExit, which tests nothing\n  hint: end it with an expression")
        elif self.is_own_mistake(exception):
            self.doubt(
                f"the probe's own lines raised {kind}: {exception}\n"
                "  hint: mend the probe or, if this is meant, give 'raises' a 'message' with words of this error",
                "exception",
            )

    def note_thread_death(self, death: threading.ExceptHookArgs) -> None:
        self.doubt(
            f"a thread of the probe raised {death.exc_type.__name__}: {death.exc_value}\n"
            "  hint: pass the exception on to the probe, as Future.result() does"
        )

    def note_lost_task(self, record: logging.LogRecord) -> bool:
        """A filter on asyncio's log, which tells of an exception that nobody took from its task."""
        exception = record.exc_info[1] if record.exc_info else None
        if exception and any(self.is_own(frame) for frame, _ in traceback.walk_tb(exception.__traceback__)):
            self.doubt(f"a task of the probe raised {type(exception).__name__}: {exception}\n  hint: await the task")
        return True

    def shown(self, item: object) -> str:
        """The text of a part of the output that JSON has no form for."""
        kind = type(item)
        if belongs_to_mellea(item) and hasattr(item, "is_computed"):  # a thunk, which may be an iterator too
            if item.is_computed():
                return str(item)
            advice = "pass await_result=True, or await its avalue()"
        elif isinstance(item, BaseException):  # as gather(return_exceptions=True) gives
            if item.__traceback__ and self.is_own_mistake(item):
                self.doubt(f"the output holds the probe's own {kind.__name__}: {item}\n  hint: mend the probe")
            return str(item)
        elif inspect.isawaitable(item):
            advice = "await it"
        elif isinstance(item, Future):
            advice = "take its result()"
        elif isinstance(item, (Iterator, AsyncIterator)):
            advice = "make a list of it"
        else:
            is_code = inspect.isroutine(item) or isinstance(item, (functools.partial, types.ModuleType))
            if is_code or (kind.__str__, kind.__repr__) == (object.__str__, object.__repr__):
                self.doubt(
                    f"the output holds an object of type {kind.__name__}, which shows no result\n"
                    "  hint: call it, or end the probe with the attribute that the claim is about",
                    "output",
                )
            return str(item)
        self.doubt(f"the output holds a result that was never computed ({kind.__name__})\n  hint: {advice}")
        return f"<{kind.__name__}>"

    @contextlib.contextmanager
    def tracing(self) -> Iterator[None]:
        usual_hook = threading.excepthook
        threading.excepthook = self.note_thread_death
        logging.getLogger("asyncio").addFilter(self.note_lost_task)
        self.used = False
        sys._getframe().f_trace_opcodes = True  # Python 3.12 sends no such events unless a frame has asked before
        stop_tracing()
        threading.settrace(self.trace_call)
        sys.settrace(self.trace_call)
        try:
            yield
        finally:
            stop_tracing()
            threading.settrace(None)
            threading.excepthook = usual_hook
            logging.getLogger("asyncio").removeFilter(self.note_lost_task)

    def finish(self, caught: list[warnings.WarningMessage]) -> None:
        for warning in caught:
            dropped = re.fullmatch(r"coroutine '.*?(\w+)' was never awaited", str(warning.message))
            if (
                dropped
                and warning.filename in ("setup", "probe")
                and dropped[1] not in self.coroutines - self.dropped_calls
            ):
                self.doubt(f"{warning.message}\n  hint: put 'await' before the call")
        for thread, top in sys._current_frames().items():
            if thread != threading.get_ident() and any(self.is_own(frame) for frame, _ in traceback.walk_stack(top)):
                self.doubt("a thread of the probe was still running at its end\n  hint: join() it")
        if not self.used:
            self.doubt(UNUSED)
            self.doubt(UNUSED, "broken")
