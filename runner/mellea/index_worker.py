"""Writes to descriptor 3 {digest} of the installed mellea's files, then its index (docs/lint.md); or else {problem}.

Modules are read and not imported, so one that needs an optional extra is indexed like any other. Importing mellea is
slow, so it is done only if the source does not plainly show the reserved names, or what a __getattr__ answers to.
"""

import sys

# The current folder holds the user's code, which is never imported.
if sys.path[0] == "":
    del sys.path[0]

import ast
import gc
import hashlib
import importlib
import importlib.metadata
import inspect
import json
import keyword
import pickle
import re
import warnings
from collections.abc import Iterator
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import Any

Json = dict[str, Any]
Function = (ast.FunctionDef, ast.AsyncFunctionDef)

CHANNEL = 3
RESERVED = "_disallowed_param_names"


def statements(body: list[Any], typing_only: bool = False) -> Iterator[tuple[ast.stmt, bool]]:
    """Those of one scope, from inside its compound statements too, and whether only a type checker sees each."""
    for node in body:
        yield node, typing_only
        if not isinstance(node, (*Function, ast.ClassDef)):
            guarded = isinstance(node, ast.If) and ast.unparse(node.test).endswith("TYPE_CHECKING")
            for part in ("handlers", "orelse", "body", "finalbody"):
                yield from statements(getattr(node, part, []), typing_only or (guarded and part == "body"))


def targets(node: ast.stmt) -> list[ast.AST]:
    written = getattr(node, "targets", None) or [getattr(node, "target", None) or getattr(node, "name", None)]
    return [part for target in written if isinstance(target, ast.AST) for part in ast.walk(target)]


def describe_function(node: ast.FunctionDef | ast.AsyncFunctionDef) -> Json:
    declared = node.args
    positional = declared.posonlyargs + declared.args
    defaults = [None] * (len(positional) - len(declared.defaults)) + declared.defaults
    parameters: Json = {}
    for kind, names, values in (
        ("positional", positional, defaults),
        ("rest", [declared.vararg], [None]),
        ("keyword", declared.kwonlyargs, declared.kw_defaults),
        ("keywords", [declared.kwarg], [None]),
    ):
        for name, default in zip(names, values, strict=True):
            if name:
                parameters[name.arg] = {"kind": kind} | ({"default": ast.unparse(default)} if default else {})
    returns = f" -> {ast.unparse(node.returns)}" if node.returns else ""
    kind = "async function" if isinstance(node, ast.AsyncFunctionDef) else "function"
    if any(ast.unparse(each).endswith(("property", ".setter")) for each in node.decorator_list):
        return {"kind": "value"}
    return {"kind": kind, "signature": f"({ast.unparse(declared)}){returns}", "parameters": parameters}


def describe_class(node: ast.ClassDef) -> Json:
    members: Json = {}
    for statement, _ in statements(node.body):
        if isinstance(statement, Function):
            members[statement.name] = describe_function(statement)
            for inner, _ in statements(statement.body):
                for target in targets(inner):
                    if isinstance(target, ast.Attribute) and getattr(target.value, "id", None) == "self":
                        members.setdefault(target.attr, {"kind": "value"})
        members |= {target.id: {"kind": "value"} for target in targets(statement) if isinstance(target, ast.Name)}
    public = {name: member for name, member in members.items() if name[0] != "_" or name.endswith("__")}
    return {"kind": "class", "bases": [ast.unparse(base).split("[")[0] for base in node.bases], "members": public}


class Index:
    def __init__(self, root: Path) -> None:
        self.paths: dict[str, Path] = {}
        self.modules: dict[str, Json] = {}
        self.exports: dict[str, list[str]] = {}
        self.reserved: list[list[str]] = []
        for path in sorted(root.rglob("*.py")):
            parts = path.relative_to(root.parent).with_suffix("").parts
            self.paths[".".join(parts).removesuffix(".__init__")] = path
            for length in range(1, len(parts)):
                self.paths.setdefault(".".join(parts[:length]), root.parent.joinpath(*parts[:length], "__init__.py"))

    def names(self, module: str) -> Json:
        if module not in self.modules and module in self.paths:
            path = self.paths[module]
            tree = ast.parse(path.read_bytes() if path.exists() else "", path)
            names = self.modules[module] = {}
            for node, typing_only in statements(tree.body):
                for name, entry in self.bindings(module, node):
                    if typing_only:
                        names.setdefault(name, entry | {"typing_only": True})
                    else:
                        names[name] = entry
            if names.get(RESERVED, {}).get("kind") == "value":
                self.reserved.append(plainly_reserved(tree))
            if "__getattr__" in names:
                plain = plainly_answered(tree)
                for name in plain:
                    if name not in names or names[name].get("typing_only"):
                        names[name] = {"kind": "value"}
                if not plain:
                    add_dynamic_names(module, tree, names)
        return self.modules.get(module, {})

    def bindings(self, module: str, node: ast.stmt) -> Iterator[tuple[str, Json]]:
        if isinstance(node, Function):
            yield node.name, describe_function(node)
        elif isinstance(node, ast.ClassDef):
            yield node.name, describe_class(node)
        elif isinstance(node, ast.Import):
            yield from ((each.asname or each.name.split(".")[0], {"kind": "import"}) for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from self.imports(module, node)
        for target in targets(node):
            if isinstance(target, ast.Name) and isinstance(target.ctx, ast.Store):
                yield target.id, {"kind": "value"}
                if target.id == "__all__":
                    self.exports.setdefault(module, []).extend(words_of(node))

    def imports(self, module: str, node: ast.ImportFrom) -> Iterator[tuple[str, Json]]:
        is_package = self.paths[module].stem == "__init__"
        package = module if is_package else module.rpartition(".")[0]
        source = resolve_name("." * node.level + (node.module or ""), package)
        for each in node.names:
            wanted = [each.name]
            if each.name == "*":
                public = [name for name in self.names(source) if name[0] != "_"]
                wanted = self.exports.get(source, public)
            for name in wanted:
                exported = is_package or each.name == "*"
                origin = {"origin": f"{source}.{name}", "exported": exported} if source in self.paths else {}
                yield each.asname or name, {"kind": "import"} | origin

    def definition(self, module: str, name: str) -> tuple[str, Json]:
        seen = set()
        while "origin" in (entry := self.names(module).get(name, {})) and entry["origin"] not in seen:
            seen.add(entry["origin"])
            module, _, name = entry["origin"].rpartition(".")
        return module, entry

    def complete(self, module: str, entry: Json) -> None:
        """Gives a class what it inherits from others of mellea's, and its constructor's signature."""
        for base in entry.pop("bases", []):
            home, parent = self.definition(module, base)
            self.complete(home, parent)
            for name, member in parent.get("members", {}).items():
                entry["members"].setdefault(name, member | {"inherited": True})
        if "signature" in (constructor := entry.get("members", {}).get("__init__", {})):
            entry["signature"] = constructor["signature"]

    def build(self) -> Json:
        for module in self.paths:
            for name, entry in self.names(module).items():
                home, defined = self.definition(module, name)
                self.complete(home, defined)
                if "signature" in defined:
                    entry["signature"] = defined["signature"]
        return {module: dict(sorted(self.modules[module].items())) for module in sorted(self.paths)}


def words_of(tree: ast.AST) -> list[str]:
    texts = (node.value for node in ast.walk(tree) if isinstance(node, ast.Constant))
    return [text for text in texts if isinstance(text, str) and text.isidentifier()]


def plainly_answered(tree: ast.Module) -> list[str]:
    """The names of a __getattr__ that is only `if name == "X": ... return` and a last `raise`. Empty for any other."""
    body = next((node.body for node in tree.body if isinstance(node, Function) and node.name == "__getattr__"), [])
    names = []
    for node in body[:-1]:
        is_plain = isinstance(node, ast.If) and not node.orelse and isinstance(node.body[-1], ast.Return)
        found = re.match(r"if name == '(\w+)':", ast.unparse(node)) if is_plain else None
        if not found:
            return []
        names.append(found[1])
    return names if body and isinstance(body[-1], ast.Raise) else []


def plainly_reserved(tree: ast.Module) -> list[str]:
    """The reserved names, if they are just the fields of ExtractedArgs. Empty if they are made in any other way."""
    lines = [ast.unparse(node) for node in tree.body if not isinstance(node, (*Function, ast.ClassDef))]
    classes = [node for node in tree.body if isinstance(node, ast.ClassDef) and node.name == "ExtractedArgs"]
    usual = f"{RESERVED} = [field.name for field in fields(ExtractedArgs())]"
    if [line for line in lines if RESERVED in line] != [usual] or len(classes) != 1 or classes[0].bases:
        return []
    fields = [node for node in classes[0].body if isinstance(node, ast.AnnAssign)]
    if any(re.search("ClassVar|InitVar|KW_ONLY", ast.unparse(node.annotation)) for node in fields):
        return []
    return [ast.unparse(node.target) for node in fields]


def add_dynamic_names(module: str, tree: ast.Module, names: Json) -> None:
    """Tries each word of the module on its __getattr__. "*" stands for names that cannot be listed."""
    try:
        loaded = importlib.import_module(module)
        for word in ("*", *words_of(tree), *dir(loaded)):
            if (word not in names or names[word].get("typing_only")) and word not in vars(loaded):
                names |= {word: {"kind": "value"}} if hasattr(loaded, word) else {}
    except ImportError:
        names["*"] = {"kind": "value"}


def reserved_names() -> Iterator[str]:
    """The decorator's own list; or, should a release rename that, each word of its module that it refuses."""
    generative = importlib.import_module("mellea").generative
    module = sys.modules[generative.__module__]
    if hasattr(module, RESERVED):
        yield from getattr(module, RESERVED)
        return
    for word in sorted(set(re.findall(r"[A-Za-z_]\w*", inspect.getsource(module))) - {"__debug__", *keyword.kwlist}):
        names: Json = {}
        exec(f"def stub({word}: str) -> str: ...", names)
        try:
            generative(names["stub"])
        except ValueError:
            yield word


def find_root() -> Path:
    found = find_spec("mellea")
    if not found or not found.origin:
        raise ModuleNotFoundError("No module named 'mellea'")
    return Path(found.origin).parent


def digest() -> Json:
    files = [(str(path), path.read_bytes()) for path in sorted(find_root().rglob("*.py"))]
    versions = sys.version, importlib.metadata.version("mellea")
    return {"digest": hashlib.sha256(pickle.dumps((versions, files))).hexdigest()}


def describe() -> Json:
    index = Index(find_root())
    modules = index.build()
    plain = index.reserved[0] if len(index.reserved) == 1 else []
    return {
        "mellea": importlib.metadata.version("mellea"),
        "modules": modules,
        "forbidden_param_names": plain or list(reserved_names()),
    }


def main() -> None:
    gc.disable()
    warnings.simplefilter("ignore")
    with open(CHANNEL, "w", encoding="ascii") as channel:
        try:
            for step in (digest, describe):
                print(json.dumps(step()), file=channel, flush=True)
        except Exception as error:
            print(json.dumps({"problem": f"{type(error).__name__}: {error}"}), file=channel)


main()
