"""Calls the user's Python for script.c, one JSON request a line on descriptor 3."""

from __future__ import annotations

import sys

# The working folder is first in the path, and a json.py of the user's must not stand in for the real one.
sys.path[:] = [entry for entry in sys.path if entry]

import json  # noqa: E402
import os  # noqa: E402
from json import JSONDecoder, JSONEncoder  # noqa: E402
from time import monotonic  # noqa: E402

TYPE_CHECKING = False  # importing typing would slow every start
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any

CHANNEL = 3
compiled: dict[str, CodeType] = {}
kept_modules: dict[str, Any] = {}


def plain(item: Any) -> Any:
    """What JSON can hold of a pydantic model, a NumPy value, a dataclass or another object."""
    for method in ("model_dump", "tolist"):
        if hasattr(item, method):
            return getattr(item, method)()
    if hasattr(item, "__dict__"):
        return vars(item)
    raise TypeError(f"a value of type {type(item).__name__} cannot be returned as JSON")


decode = JSONDecoder().decode
encode = JSONEncoder(allow_nan=False, default=plain).encode


def inline_function(request: dict[str, Any]) -> Any:
    body = request["body"].replace("\n", "\n    ")
    source = f"def main({', '.join(request['parameters'])}):\n    {body}\n"
    if source not in compiled:
        compiled[source] = compile(source, "<inline>", "exec", dont_inherit=True)
    scope = {"__name__": "inline", "json": json}
    exec(compiled[source], scope)
    return scope["main"]


def run_file(path: str) -> Any:
    folder, filename = os.path.split(path)
    if folder not in sys.path:
        sys.path.insert(0, folder)
    if path not in compiled:
        with open(path, "rb") as file:
            compiled[path] = compile(file.read(), path, "exec", dont_inherit=True)
    # Registered, since dataclasses look their module up, but not under a name that an import could mean.
    module = type(sys)(filename.replace(".", "_"))
    module.__file__ = path
    sys.modules[module.__name__] = module
    exec(compiled[path], vars(module))
    return module


def file_function(request: dict[str, Any]) -> Any:
    path = request["file"]
    found = kept_modules.get(path) or run_file(path)
    if request.get("persistent"):
        kept_modules[path] = found
    for name in request["function"].split("."):
        if not hasattr(found, name):
            raise AttributeError(f"{os.path.basename(path)} has no function {request['function']}")
        found = getattr(found, name)
    return found


def call(request: dict[str, Any]) -> Any:
    function = file_function(request) if "file" in request else inline_function(request)
    result = function(*request.get("arguments", ()))
    if hasattr(result, "__await__"):
        import asyncio

        return asyncio.run(result)
    return result


def describe(error: BaseException, path: str | None) -> str:
    place = ""
    step = error.__traceback__
    while step:
        if step.tb_frame.f_code.co_filename == path:
            place = f" ({os.path.basename(step.tb_frame.f_code.co_filename)}, line {step.tb_lineno})"
        step = step.tb_next
    return f"{type(error).__name__}: {error}{place}"


def answer(request: dict[str, Any]) -> str:
    try:
        return encode({"value": call(request)})
    except BaseException as error:
        return encode({"thrown": describe(error, request.get("file"))})


def main() -> None:
    os.set_inheritable(CHANNEL, False)
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    folder = os.getcwd()
    variables: dict[bytes, bytes] = vars(os.environ)["_data"]  # comparing os.environ itself decodes every entry
    with open(CHANNEL, "rb") as requests, open(CHANNEL, "wb", closefd=False) as replies:
        replies.write(b"{}\n")
        replies.flush()
        for line in requests:
            request = decode(line.decode())
            started, modules, before = monotonic(), len(sys.modules), variables.copy()
            text = answer(request)
            if not request.get("persistent"):
                os.chdir(folder)
                # What a module sets as it is imported has to stay, since it is not imported again.
                if variables != before and ("file" not in request or modules == len(sys.modules)):
                    os.environ.clear()
                    os.environb.update(before)
            elapsed_ms = (monotonic() - started) * 1000
            replies.write(f'{{"id":{request["id"]},"ms":{elapsed_ms:.1f},"answer":{text}}}\n'.encode())
            replies.flush()


main()
