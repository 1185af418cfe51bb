"""Imports modules ahead of the programs that will want them, in a process that is then forked for each run.

What each module's import depended on is recorded: the modules that it imported and the variables that it read. A
module is reused only where all of that is as it was. Otherwise its code runs again, as it would have in any case.

mellea and what it brings stay in sys.modules, since only programs that open with that import are forked. Modules that
mellea imports later, such as a backend, are kept out of sight until the program's run gets to them.
"""

import builtins
import contextlib
import copy
import gc
import importlib
import io
import itertools
import logging
import os
import sys
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from importlib.machinery import ModuleSpec
from importlib.util import resolve_name
from types import AsyncGeneratorType, CoroutineType, FunctionType, GeneratorType, ModuleType
from typing import Any

from program_opening import find_spec

MISSING = object()


@dataclass
class Needs:
    """What the import of one module depended on."""

    modules: dict[str, set[str]] = field(default_factory=dict)  # in order, each with the names taken from it
    variables: dict[str, str | None] = field(default_factory=dict)
    searched_variables: bool = False
    started_thread: bool = False


class Abandoned:
    """The class given to what belongs to the parent process, such as its event loop, which a fork must not close."""


class Preloader:
    """A finder on sys.meta_path."""

    def __init__(self) -> None:
        self.needs: defaultdict[str, Needs] = defaultdict(Needs)
        self.is_recording = False
        self.searched: dict[str, list[str] | None] = {}  # each name that was looked for, and where
        self.loaded: dict[str, ModuleType] = {}
        self.members: dict[str, dict[str, Any]] = {}  # of each loaded module
        self.rooted: list[str] = []  # the visible modules that depend on more than other modules
        self.hidden: dict[str, ModuleType] = {}
        self.loggers: set[str] = set()  # those that hidden modules made
        self.approved: set[str] = set()
        self.first_variables = dict(os.environ)  # before the program could change them
        self.folder = os.getcwd()
        self.itself = self  # a cycle that is frozen, so that what at_exit() leaves standing is never freed
        sys.meta_path.insert(0, self)

    def needs_of_importer(self) -> Needs:
        frame: Any = sys._getframe(1)
        while frame and not (frame.f_code.co_name == "<module>" and "__spec__" in frame.f_globals):
            frame = frame.f_back
        return self.needs[getattr(frame and frame.f_globals["__spec__"], "name", "")]

    @contextlib.contextmanager
    def recording(self) -> Iterator[None]:
        usual_import, usual_environment, preloader = builtins.__import__, type(os.environ), self

        def noting_import(
            name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
        ) -> Any:
            try:
                return usual_import(name, globals, locals, fromlist, level)
            finally:
                if self.is_recording and globals and (globals.get("__package__") or not level):
                    self.note_import(resolve_name("." * level + name, globals.get("__package__")), fromlist or ())

        class NotingEnvironment(usual_environment):  # type: ignore[misc, valid-type]
            def __getitem__(self, name: str) -> Any:
                if sys._getframe(1).f_code.co_name != "__iter__":
                    preloader.needs_of_importer().variables[name] = preloader.first_variables.get(name)
                return super().__getitem__(name)

            def __iter__(self) -> Any:
                preloader.needs_of_importer().searched_variables = True
                return super().__iter__()

        self.is_recording = True
        builtins.__import__, os.environ.__class__ = noting_import, NotingEnvironment
        try:
            yield
        finally:
            self.is_recording = False
            builtins.__import__, os.environ.__class__ = usual_import, usual_environment

    def note_import(self, name: str, members: Sequence[str]) -> None:
        modules = self.needs_of_importer().modules
        modules.setdefault(name, set()).update(members)
        parts = name.split(".")
        packages = () if members else (".".join(parts[:end]) for end in range(1, len(parts)))
        submodules = (f"{name}.{member}" for member in members if f"{name}.{member}" in sys.modules)
        for other in (*packages, *submodules):
            modules.setdefault(other, set())

    def on_audit(self, event: str, _: object) -> None:
        if self.is_recording and event.startswith("_thread.start"):
            self.needs_of_importer().started_thread = True

    def load(self, name: str) -> None:
        sys.addaudithook(self.on_audit)
        with self.recording():
            importlib.import_module(name)
        self.loaded = dict(sys.modules)
        self.rooted = [
            name for name, needs in self.needs.items() if name in self.loaded and needs != Needs(needs.modules)
        ]

    def load_hidden(self, names: Sequence[str]) -> None:
        visible, loggers = set(sys.modules), logging.Logger.manager.loggerDict
        visible_loggers = set(loggers)
        with self.recording():
            for name in names:
                with contextlib.suppress(ImportError):
                    importlib.import_module(name)
        self.loaded |= sys.modules
        for name in loggers.keys() - visible_loggers:
            self.loggers.add(name)
            del loggers[name]
        for name in sys.modules.keys() - visible:
            module = self.hidden[name] = sys.modules.pop(name)
            parent, _, child = name.rpartition(".")
            if getattr(self.loaded.get(parent), "__dict__", {}).get(child) is module:
                delattr(self.loaded[parent], child)
        self.approved.clear()
        wanted = {other for name in self.hidden for other in (name, *self.needs[name].modules)} & self.loaded.keys()
        self.members = {name: dict(getattr(self.loaded[name], "__dict__", {})) for name in wanted}

    def are_met(self, needs: Needs) -> bool:
        """A search through all the variables, as for those of some prefix, is not after the run's own addresses."""
        return (
            not needs.started_thread
            and all(os.environ.get(name) == text for name, text in needs.variables.items())
            and (not needs.searched_variables or dict(os.environ) == self.first_variables)
        )

    def refresh(self) -> bool:
        """In a fork, runs again each visible module whose needs are unmet. Returns false if that leaves another module
        holding something stale."""
        threading._counter = itertools.count(1).__next__  # type: ignore[attr-defined]  # so threads get their names back
        self.first_variables = dict(os.environ)
        for name in self.rooted:
            if self.are_met(self.needs[name]):
                continue
            module = self.loaded[name]
            before = dict(vars(module))
            module.__spec__.loader.exec_module(module)  # type: ignore[union-attr]
            taken = {member for needs in self.needs.values() for member in needs.modules.get(name, ())}
            for member, old in before.items():
                is_own_function = isinstance(old, FunctionType) and old.__globals__ is vars(module)
                if taken & {member, "*"} and vars(module).get(member) is not old and not is_own_function:
                    return False
                if hasattr(type(old), "__del__") and vars(module).get(member) is not old:
                    old.__class__ = Abandoned
        return True

    def is_as_it_was(self, name: str) -> bool:
        """For a module that is in sight. Its private names are where it keeps its running state."""
        module = sys.modules.get(name)
        if module is not self.loaded.get(name):
            return False
        members = getattr(module, "__dict__", {})
        before = self.members.get(name, {}).items()
        return all(members.get(member, MISSING) is old or member.startswith("_") for member, old in before)

    def is_found_as_before(self, name: str) -> bool:
        finders = [finder for finder in sys.meta_path if finder is not self]
        before = getattr(self.loaded.get(name), "__spec__", None)
        return "." in name or getattr(find_spec(name, None, finders), "origin", 0) == getattr(before, "origin", 0)

    def approve(self, name: str) -> bool:
        """Whether the hidden module, and all that its import would bring, may be handed over."""
        unchecked, seen = [name], {name}
        while unchecked:
            each = unchecked.pop()
            if each in sys.modules:
                if not self.is_as_it_was(each):
                    return False
                continue
            was_removed = each in self.loaded and each not in self.hidden
            if was_removed or not self.are_met(self.needs[each]) or not self.is_found_as_before(each):
                return False
            unchecked += self.needs[each].modules.keys() - seen
            seen.update(self.needs[each].modules)
        self.approved |= seen
        return True

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        where = None if path is None else list(path)
        if self.is_recording:
            self.searched[name] = where
            self.needs_of_importer().modules.setdefault(name, set())
        spec: ModuleSpec | None = getattr(self.hidden.get(name), "__spec__", None)
        if not spec or target or self.searched.get(name, MISSING) != where:
            return None
        if name not in self.approved and not (os.getcwd() == self.folder and self.approve(name)):
            return None
        spec = copy.copy(spec)
        spec.loader = Handover(self, name)  # type: ignore[assignment]
        return spec

    def has_work_at_exit(self, item: Any) -> bool:
        """For an object with a finalizer."""
        if isinstance(item, io.IOBase):
            return not item.closed
        if isinstance(item, (GeneratorType, CoroutineType, AsyncGeneratorType)):
            return any(getattr(item, f"{kind}_frame", None) for kind in ("gi", "cr", "ag"))
        if hasattr(item, "_log_traceback"):  # a future of asyncio, which tells of what was never awaited
            return item._log_traceback or not item.done()
        home = type(item).__module__
        return home == "__main__" or not (home in self.loaded or home.partition(".")[0] in sys.stdlib_module_names)

    def at_exit(self) -> None:
        """Taking the preloaded modules apart costs a fork more than its whole run. They are left standing, unless they
        could be holding something of the program's that has work to do, such as a file that was not flushed."""
        made = gc.get_objects()
        finalized = {kind for kind in set(map(type, made)) if hasattr(kind, "__del__")}
        sys.meta_path[:] = [finder for finder in sys.meta_path if finder is not self]
        try:
            may_stand = not any(self.has_work_at_exit(item) for item in made if type(item) in finalized)
        except Exception:  # such as a detached stream
            may_stand = False
        if may_stand:
            for name, module in self.loaded.items():
                if sys.modules.get(name) is module and name in self.searched:
                    del sys.modules[name]
            return
        gc.unfreeze()
        for holder in (self.loaded, self.members, self.hidden):
            holder.clear()

    def import_needs(self, name: str, seen: set[str]) -> None:
        for other in self.needs[name].modules:
            if other in self.hidden and other not in sys.modules:
                importlib.import_module(other)
            elif other not in self.loaded and other not in seen:  # what it imported before it failed has stayed
                self.import_needs(other, seen | {other})

    def hand_over(self, name: str) -> None:
        module = self.hidden.pop(name)
        self.approved.discard(name)
        self.import_needs(name, {name})
        # Importing a submodule has bound its name, which this module may have gone on to use for something else.
        vars(module).update(self.members[name])
        for member in self.members[name].values():
            if type(member) is logging.Logger and member.name in self.loggers:
                register_logger(member)


def register_logger(made: logging.Logger) -> None:
    """Makes it one with the logger of that name, which the program may have set up in the meantime."""
    current = logging.getLogger(made.name)
    if vars(made) is vars(current):
        return
    current.filters += made.filters
    current.handlers += made.handlers
    current.setLevel(made.level or current.level)
    made.__dict__ = vars(current)


class Handover:
    """The loader of a hidden module. To anyone who asks for more than the module, it is the usual one."""

    def __init__(self, preloader: Preloader, name: str) -> None:
        self.preloader = preloader
        self.module = preloader.hidden[name]
        self.spec: Any = self.module.__spec__

    def create_module(self, _: ModuleSpec) -> ModuleType:
        return self.module

    def exec_module(self, module: ModuleType) -> None:
        module.__spec__ = self.spec
        self.preloader.hand_over(self.spec.name)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.spec.loader, name)
