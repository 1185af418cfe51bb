"""Makes random Pydantic models, asks the stand-in at each URL for each, and prints what came of it as JSON.

It runs in an interpreter that has Pydantic: python pydantic_models.py COUNT URL...
"""

import datetime
import decimal
import enum
import http.client
import ipaddress
import itertools
import json
import random
import sys
import uuid
from typing import Annotated, Any, Literal, Union
from urllib.parse import urlsplit

import pydantic
from pydantic import Field

PATTERNS = [
    r"^[A-Z]{2,3}-\d{4}$",
    r"^\w+@\w+\.(com|org)$",
    r"^(?:red|green)(, (?:red|green))*$",
    r"^#[0-9a-fA-F]{6}$",
    r"^\+?[1-9]\d{7,14}$",
    r"^[^a-z\s]+\.?$",
    r"\d",
    r"^[α-ω]+$",
]
FORMATTED = [datetime.date, datetime.datetime, datetime.time, datetime.timedelta, uuid.UUID, pydantic.UUID4]
FORMATTED += [pydantic.HttpUrl, pydantic.AwareDatetime, ipaddress.IPv4Address, ipaddress.IPv6Address, decimal.Decimal]
KEYS = [str, Literal["a", "b", "c"], uuid.UUID, Annotated[str, Field(pattern=PATTERNS[0])]]
names = (f"N{n}" for n in itertools.count())


def union(*types):
    return Union[*types]


def scalar(chance):
    low, size = chance.randint(-50, 50), chance.randint(1, 9)
    return chance.choice(
        [
            *[str, int, float, bool, chance.choice(FORMATTED), Literal["only"], Literal["a", 2, None]],
            enum.Enum(next(names), {"A": "a", "B": "b", "C": "c"}),
            Annotated[int, Field(ge=low, le=low + size)],
            Annotated[int, Field(gt=low, multiple_of=size)],
            Annotated[int, Field(lt=low, multiple_of=size)],
            Annotated[float, Field(gt=low / 100, lt=(low + size) / 100)],
            Annotated[float, Field(ge=low, multiple_of=chance.choice([0.01, 0.1, 0.25]))],
            Annotated[str, Field(min_length=size, max_length=size + 1)],
            Annotated[str, Field(pattern=chance.choice(PATTERNS))],
            Annotated[str, Field(pattern=r"^[a-z]+(_[0-9]+)?$", min_length=size + 3, max_length=20)],
        ]
    )


def member(chance):
    """A type with at least three values that can be hashed."""
    kinds = [str, int, float, datetime.date, Literal["a", "b", "c"], bool | None, tuple[int, str]]
    return chance.choice([*kinds, Annotated[int, Field(ge=5, le=7)], Annotated[str, Field(pattern=PATTERNS[0])]])


def tagged(chance, depth, itself):
    models = [model(chance, depth, itself, kind=(Literal[tag], tag)) for tag in "ab"]
    return Annotated[union(*models), Field(discriminator="kind")]


def annotation(chance, depth, itself):
    def inner():
        return annotation(chance, depth - 1, itself)

    count = chance.randint(0, 3)
    makers = [
        lambda: scalar(chance),
        lambda: Any,
        lambda: list[inner()],
        lambda: Annotated[list[inner()], Field(min_length=count, max_length=count + 1)],
        lambda: Annotated[set[member(chance)], Field(min_length=count)],
        lambda: tuple[inner(), inner()],
        lambda: tuple[inner(), ...],
        lambda: dict[chance.choice([str, int]), inner()],
        lambda: dict,
        lambda: Annotated[dict[chance.choice(KEYS), inner()], Field(min_length=count)],
        lambda: union(inner(), None),
        lambda: union(inner(), inner()),
        lambda: model(chance, depth - 1, itself),
        lambda: tagged(chance, depth - 1, itself),
        lambda: chance.choice([list[itself], union(itself, None), dict[str, itself]]),
    ]
    return chance.choice(makers)() if depth > 0 else scalar(chance)


def model(chance, depth, itself, name=None, **more):
    fields = {f"f{n}": (annotation(chance, depth, itself), ...) for n in range(chance.randint(1, 4))}
    config = {"extra": chance.choice(["ignore", "forbid", "allow"]), "defer_build": True}
    return pydantic.create_model(name or next(names), __config__=config, **fields, **more)


def ask(url, schema):
    connection = http.client.HTTPConnection(url.netloc)
    connection.request("POST", url.path + "/api/chat", json.dumps({"format": schema, "stream": False}))
    return json.load(connection.getresponse())["message"]["content"]


def try_model(seed, urls):
    root = model(random.Random(seed), 3, "Root", "Root")
    root.model_rebuild(_types_namespace={"Root": root})
    schema = root.model_json_schema()
    for url in urls:
        text, error = ask(url, schema), None
        try:
            root.model_validate_json(text)
        except pydantic.ValidationError as refusal:
            error = str(refusal)
        yield {"seed": seed, "schema": schema, "text": text, "error": error}


if __name__ == "__main__":
    count, *addresses = sys.argv[1:]
    print(json.dumps([tried for seed in range(int(count)) for tried in try_model(seed, [*map(urlsplit, addresses)])]))
