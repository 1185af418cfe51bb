"""Reads a program up to its import of mellea, to tell whether it may start with mellea already imported.

It may if nothing before that import could affect it, or notice that it has happened: only other imports, constants
and plain definitions, in the program's own file and in each module that it imports on the way.
"""

import ast
import os
import sys
from collections.abc import Collection, Iterator, Sequence
from importlib.machinery import ModuleSpec
from importlib.util import resolve_name


class MayMatter(Exception):
    """Something comes before the import of mellea, or there is no such import."""


def find_spec(name: str, path: Sequence[str] | None, finders: Sequence[object]) -> ModuleSpec | None:
    specs = (finder.find_spec(name, path) for finder in finders if hasattr(finder, "find_spec"))
    return next(filter(None, specs), None)


def is_inert(statement: ast.stmt) -> bool:
    """Whether it only binds names to constants or to functions."""
    if isinstance(statement, (ast.FunctionDef, ast.AsyncFunctionDef)):
        evaluated = [statement.args, *filter(None, [statement.returns])]
        calls = (node for part in evaluated for node in ast.walk(part) if isinstance(node, ast.Call))
        return not statement.decorator_list and not any(calls)
    if isinstance(statement, ast.Assign) and not all(isinstance(name, ast.Name) for name in statement.targets):
        return False
    if isinstance(statement, (ast.Assign, ast.Expr)):
        literals = (ast.Constant, ast.List, ast.Tuple, ast.Dict, ast.Load)
        return all(isinstance(node, literals) for node in ast.walk(statement.value))
    return False


class Opening:
    def __init__(self, preloaded: Collection[str]) -> None:
        """Importing one of the `preloaded` packages first changes only the order of mellea's own imports."""
        self.harmless = {*sys.stdlib_module_names, *preloaded}
        self.specs: dict[str, ModuleSpec | None] = {}

    def module_imports_mellea(self, name: str, is_optional: bool = False) -> bool:
        """An optional name may be no module but one of its parent's members."""
        parent = name.rpartition(".")[0]
        if name == "mellea" or (parent and self.module_imports_mellea(parent)):
            return True
        if name in self.specs or name.partition(".")[0] in self.harmless:
            return False
        above = self.specs[parent] if parent else None
        path = above.submodule_search_locations if above else None
        spec = self.specs[name] = find_spec(name, path, sys.meta_path) if path or not parent else None
        if spec is None and not is_optional:
            raise MayMatter
        return bool(spec and spec.origin and self.file_imports_mellea(spec.origin, spec.parent or ""))

    def imported_by(self, statement: ast.stmt, package: str) -> Iterator[tuple[str, bool]]:
        if isinstance(statement, ast.Import):
            yield from ((alias.name, False) for alias in statement.names)
        elif isinstance(statement, ast.ImportFrom):
            module = resolve_name("." * statement.level + (statement.module or ""), package)
            yield module, False
            yield from ((f"{module}.{alias.name}", True) for alias in statement.names)
        elif not is_inert(statement):
            raise MayMatter

    def file_imports_mellea(self, path: str, package: str = "") -> bool:
        if not os.path.isfile(path):
            raise MayMatter
        with open(path, "rb") as file:
            statements = ast.parse(file.read()).body
        names = (found for statement in statements for found in self.imported_by(statement, package))
        return any(self.module_imports_mellea(*found) for found in names)


def opens_with_mellea(arguments: list[str], preloaded: Collection[str]) -> bool:
    """`arguments` are the interpreter's: a file, or -m and a module. sys.path must be the program's."""
    opening = Opening(preloaded)
    try:
        if arguments[0] != "-m":
            return opening.file_imports_mellea(arguments[0])
        module = arguments[1]
        return opening.module_imports_mellea(module) or opening.module_imports_mellea(f"{module}.__main__", True)
    except (MayMatter, ImportError, OSError, SyntaxError, ValueError, LookupError, RecursionError):
        return False
