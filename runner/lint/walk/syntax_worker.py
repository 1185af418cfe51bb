"""Parses Python files, and never runs them.

Each line on descriptor 3 is {id, path}, the path in hex. The answer is {id, tree, wide, comments} or {id, problem,
line, column}. runner/lint/walk/tree.h describes the tree. `wide` holds the lines that are not ASCII, since ast counts
columns in bytes. `comments` holds those that mention stilltrue, with the lines that they cover.
"""

from __future__ import annotations

import ast
import gc
import io
import json
import sys
import tokenize
import warnings
from ast import Assign, Attribute, Call, Constant, Name, keyword
from collections.abc import Callable, Iterator
from importlib.util import decode_source
from typing import Any

Shape = tuple[str, str, Any]  # kind, text, children

CHANNEL = 3
SOURCE_BYTES_MAX = 16 << 20
DEPTH_MAX = 1000
TOO_DEEP = f"it is nested deeper than the limit of {DEPTH_MAX} levels"

# enum node_kind of tree.h, in its order. They are plain strings, since an Enum is slow to look up and to format.
(
    ABSENT,
    BLOCK,
    OTHER,
    NAME,
    ATTRIBUTE,
    TEXT,
    CONSTANT,
    FORMATTED,
    CALL,
    KEYWORD,
    STARRED,
    SUBSCRIPT,
    SEQUENCE,
    DICT,
    COMPREHENSION,
    LOGICAL,
    BINARY,
    UNARY,
    COMPARE,
    YIELD,
    FUNCTION,
    ASYNC_FUNCTION,
    PARAMETER,
    KEYWORD_PARAMETER,
    REST_PARAMETER,
    KEYWORDS_PARAMETER,
    CLASS,
    ASSIGN,
    ANNOTATED,
    AUGMENTED,
    GLOBAL,
    RETURN,
    RAISE,
    ASSERT,
    JUMP,
    IF,
    LOOP,
    WITH,
    TRY,
    HANDLER,
    MATCH,
    IMPORT,
    FROM,
    ALIAS,
) = map(str, range(44))


class Part:
    """A node that ast lacks, placed where another one is."""

    def __init__(self, at: Any, *shape: Any) -> None:
        self.lineno, self.col_offset, self.shape = at.lineno, at.col_offset, shape


def unquoted(annotation: Any) -> Any:
    """An annotation with its forward references parsed."""
    if type(annotation) is ast.Constant and isinstance(annotation.value, str):
        try:
            parsed = ast.parse(annotation.value.strip(), mode="eval").body
        except (SyntaxError, ValueError):
            return annotation
        for node in ast.walk(parsed):
            ast.copy_location(node, annotation)
        return parsed
    if type(annotation) is ast.Subscript and "Literal" not in vars(annotation.value).values():
        annotation.slice = unquoted(annotation.slice)
    return annotation


def parameters(declared: ast.arguments) -> list[Part]:
    positional = declared.posonlyargs + declared.args
    defaults = [None] * (len(positional) - len(declared.defaults)) + declared.defaults
    rows: list[tuple[str, ast.arg, Any]] = [(PARAMETER, name, defaults[i]) for i, name in enumerate(positional)]
    if declared.vararg:
        rows.append((REST_PARAMETER, declared.vararg, None))
    if declared.kwonlyargs:
        rows += [(KEYWORD_PARAMETER, name, declared.kw_defaults[i]) for i, name in enumerate(declared.kwonlyargs)]
    if declared.kwarg:
        rows.append((KEYWORDS_PARAMETER, declared.kwarg, None))
    return [Part(name, kind, name.arg, (unquoted(name.annotation), default)) for kind, name, default in rows]


def function(kind: str) -> Callable[[Any], Shape]:
    return lambda n: (kind, n.name, (parameters(n.args), n.decorator_list, n.body, unquoted(n.returns)))


def constant(node: Any) -> Shape:
    if isinstance(node.value, str):
        return TEXT, node.value.replace("\n", "\r").replace("\0", "\r"), ()
    small = node.value is None or (isinstance(node.value, int) and node.value < 1 << 31)
    return (CONSTANT, str(node.value), ()) if small else (OTHER, "", ())


def other(node: Any) -> Shape:
    """Syntax with no meaning of its own to the rules. A pattern binds a name."""
    captured = getattr(node, "name", None) or getattr(node, "rest", None)
    return OTHER, captured if isinstance(captured, str) else "", list(ast.iter_child_nodes(node))


SHAPES_BY_NAME: dict[str, Callable[[Any], Shape]] = {
    "Constant": constant,
    "JoinedStr": lambda n: (FORMATTED, "", n.values),
    "Starred": lambda n: (STARRED, "", (n.value,)),
    "Subscript": lambda n: (SUBSCRIPT, "", (n.value, n.slice)),
    "Tuple List Set": lambda n: (SEQUENCE, "", n.elts),
    "Dict": lambda n: (DICT, "", (n.keys, n.values)),
    "ListComp SetComp GeneratorExp": lambda n: (COMPREHENSION, "", (n.generators, n.elt)),
    "DictComp": lambda n: (COMPREHENSION, "", (n.generators, [n.key, n.value])),
    "comprehension": lambda n: (LOOP, "", (n.target, n.iter, n.ifs, [])),
    "BoolOp": lambda n: (LOGICAL, type(n.op).__name__, n.values),
    "BinOp": lambda n: (BINARY, type(n.op).__name__, (n.left, n.right)),
    "UnaryOp": lambda n: (UNARY, type(n.op).__name__, (n.operand,)),
    "Compare": lambda n: (COMPARE, type(n.ops[0]).__name__, [n.left, *n.comparators]),
    "Yield YieldFrom": lambda n: (YIELD, "", (n.value,)),
    "Lambda": lambda n: (FUNCTION, "", (parameters(n.args), [], [Part(n.body, RETURN, "", (n.body,))], None)),
    "FunctionDef": function(FUNCTION),
    "AsyncFunctionDef": function(ASYNC_FUNCTION),
    "ClassDef": lambda n: (CLASS, n.name, (n.bases, n.decorator_list, n.body)),
    "NamedExpr": lambda n: (ASSIGN, "", (n.value, n.target)),
    "TypeAlias": lambda n: (ASSIGN, "", (n.value, n.name)),
    "withitem": lambda n: (ASSIGN, "", (n.context_expr, n.optional_vars)),
    "Delete": lambda n: (ASSIGN, "", [None, *n.targets]),
    "AnnAssign": lambda n: (ANNOTATED, "", (n.value, n.target, unquoted(n.annotation))),
    "AugAssign": lambda n: (AUGMENTED, type(n.op).__name__, (n.value, n.target)),
    "Global Nonlocal": lambda n: (GLOBAL, type(n).__name__, [Part(n, NAME, name, ()) for name in n.names]),
    "Return": lambda n: (RETURN, "", (n.value,)),
    "Raise": lambda n: (RAISE, "", (n.exc,)),
    "Assert": lambda n: (ASSERT, "", (n.test, n.msg)),
    "Break Continue": lambda n: (JUMP, type(n).__name__, ()),
    "If IfExp": lambda n: (IF, "", (n.test, n.body, n.orelse)),
    "For AsyncFor": lambda n: (LOOP, "", (n.target, n.iter, n.body, n.orelse)),
    "While": lambda n: (LOOP, "", (None, n.test, n.body, n.orelse)),
    "With AsyncWith": lambda n: (WITH, "", (n.items, n.body)),
    "Try TryStar": lambda n: (TRY, "", (n.body, n.handlers, n.orelse, n.finalbody)),
    "ExceptHandler": lambda n: (HANDLER, n.name or "", (n.type, n.body)),
    "Match": lambda n: (MATCH, "", (n.subject, [[case.pattern, case.guard, case.body] for case in n.cases])),
    "Import": lambda n: (IMPORT, "", [alias(n, each) for each in n.names]),
    "ImportFrom": lambda n: (FROM, "." * n.level + (n.module or ""), [alias(n, each) for each in n.names]),
}
SHAPES = {getattr(ast, name, None): shape for names, shape in SHAPES_BY_NAME.items() for name in names.split()}
SHAPES[Part] = lambda n: n.shape
WRAPPERS = {ast.Expr, ast.Await, ast.FormattedValue}


def alias(statement: ast.AST, name: ast.alias) -> Part:
    at = name if hasattr(name, "lineno") else statement
    return Part(at, ALIAS, name.name, [Part(at, NAME, name.asname, ())] if name.asname else [])


def write(nodes: Any, add: Callable[[str], None], depth: int) -> None:
    """The commonest nodes come first and skip the table, since this loop is most of a lint's time."""
    if depth > DEPTH_MAX:
        raise RecursionError
    depth += 1
    for node in nodes:
        while (form := type(node)) in WRAPPERS:
            node = node.value
        if form is Name:
            add(f"{NAME} {node.lineno} {node.col_offset} 0 {node.id}")
        elif node is None:
            add(f"{ABSENT} 0 0 0 ")
        elif form is list:
            if node:
                write(node, add, depth)
            add(f"{BLOCK} 0 0 {len(node)} ")
        elif form is Call:
            children = [node.func, *node.args, *node.keywords]
            write(children, add, depth)
            add(f"{CALL} {node.lineno} {node.col_offset} {len(children)} ")
        elif form is Attribute:
            write((node.value,), add, depth)
            add(f"{ATTRIBUTE} {node.lineno} {node.col_offset} 1 {node.attr}")
        elif form is keyword:
            write((node.value,), add, depth)
            add(f"{KEYWORD} {node.lineno} {node.col_offset} 1 {node.arg or ''}")
        elif form is Constant and type(text := node.value) is str and text.isprintable():
            add(f"{TEXT} {node.lineno} {node.col_offset} 0 {text}")
        elif form is Assign:
            children = [node.value, *node.targets]
            write(children, add, depth)
            add(f"{ASSIGN} {node.lineno} {node.col_offset} {len(children)} ")
        else:
            kind, text, children = SHAPES.get(form, other)(node)
            if children:
                write(children, add, depth)
            add(f"{kind} {getattr(node, 'lineno', 0)} {getattr(node, 'col_offset', 0)} {len(children)} {text}")


def comments_of(text: str) -> Iterator[dict[str, Any]]:
    """A comment covers its line, or the next if it stands alone; at either end of a statement, it covers all of it."""
    waiting: list[tuple[str, int]] = []  # for a line of code
    placed: list[tuple[str, int]] = []  # for the end of their statement
    first = 0
    for token in tokenize.generate_tokens(io.StringIO(text).readline) if "stilltrue:" in text else ():
        line = token.start[0]
        if token.type == tokenize.COMMENT and "stilltrue:" in token.string:
            (placed if token.line[: token.start[1]].strip() else waiting).append((token.string, line))
        elif token.type == tokenize.NEWLINE:
            for comment, at in placed:
                whole = at in (first, line)
                yield {"text": comment, "first": first if whole else at, "last": line if whole else at}
            placed, first = [], 0
        elif token.type not in (tokenize.COMMENT, tokenize.NL, tokenize.INDENT, tokenize.DEDENT):
            placed += [(comment, line) for comment, _ in waiting]
            waiting, first = [], first or line


def parse(path: bytes) -> dict[str, Any]:
    with open(path, "rb") as file:
        source = file.read(SOURCE_BYTES_MAX + 1)
    if len(source) > SOURCE_BYTES_MAX:
        raise ValueError(f"it is larger than the limit of {SOURCE_BYTES_MAX >> 20} MiB")
    text = decode_source(source)
    records: list[str] = []
    write([ast.parse(text).body], records.append, 0)
    lines = () if text.isascii() else text.split("\n")
    wide = {number: line for number, line in enumerate(lines, 1) if not line.isascii()}
    return {"tree": "\n".join(records), "wide": wide, "comments": list(comments_of(text))}


def answer(path: bytes) -> dict[str, Any]:
    try:
        return parse(path)
    except SyntaxError as error:
        version = f"Python {sys.version_info.major}.{sys.version_info.minor}"
        return {"problem": f"{error.msg} ({version})", "line": error.lineno, "column": error.offset}
    except UnicodeDecodeError as error:
        return {"problem": f"it is not {error.encoding}", "line": error.object.count(b"\n", 0, error.start) + 1}
    except (RecursionError, MemoryError):
        return {"problem": TOO_DEEP}
    except OSError as error:
        return {"problem": error.strerror}
    except (ValueError, LookupError, tokenize.TokenError) as error:
        return {"problem": str(error)}


def main() -> None:
    gc.disable()  # trees hold no cycles
    warnings.simplefilter("ignore")
    sys.setrecursionlimit(2 * DEPTH_MAX)
    with open(CHANNEL, "rb", closefd=False) as jobs, open(CHANNEL, "w", encoding="ascii") as answers:
        for line in jobs:
            job = json.loads(line)
            print(json.dumps({"id": job["id"], **answer(bytes.fromhex(job["path"]))}), file=answers, flush=True)


main()
