"""For each lint rule, code that it flags and a twin that it must not."""

HEADER = """\
from typing import Optional
from mellea import generative, start_session
from mellea.backends import ModelOption
from mellea.core import ValidationResult
from mellea.stdlib.context import ChatContext
from mellea.stdlib.requirements import req, simple_validate
from pydantic import BaseModel, Field
class Trip(BaseModel):
    city: str
class Tour(BaseModel):
    cities: list[str]
"""
TRIP = '{"city": "Oslo"}'
CUT = {"text": '{"cities": ["Os', "truncated": True}
ASK = 'm.instruct("Go.", format=Trip, requirements=[req("r", validation_fn=FUNCTION)])'
PASSED = ASK[:-1] + ", return_sampling_results=True).success"
PARSE = 'Tour.model_validate_json(m.instruct("Go.", format=Tour).value)'
TWO_SCHEMAS = 'm = start_session(OPTIONS)\nm.instruct("Go.", format=Trip)\nm.instruct("Go on.", format=Tour)'
STUB = "@generative\ndef ask(NAME: str) -> str: ..."
BOOKING = 'class Booking(BaseModel):\n    date: Optional[str] = DEFAULT\nm.instruct("Read it.", format=Booking)'
FROM_CONTEXT = 'lambda ctx: ValidationResult("Rome" in ctx.last_output().value)'


def twins(rule, template, word, flagged, clean, exception=None):
    return rule, template.replace(word, flagged), template.replace(word, clean), exception


# The rule, a flagged sample, its clean twin, and what the first raises.
TWINS = {
    "field": (
        "KB1",
        'm.instruct("Go.", format=Trip).city',
        'Trip.model_validate_json(m.instruct("Go.", format=Trip).value).city',
        "AttributeError",
    ),
    "cut": ("KB2", PARSE, f"try:\n    {PARSE}\nexcept ValueError:\n    pass", "ValidationError"),
    "two": twins("KB3", ASK, "FUNCTION", "lambda ctx, result: ValidationResult(not result)", FROM_CONTEXT, "TypeError"),
    "text": twins("KB3", ASK, "FUNCTION", "lambda x: x.isupper()", "simple_validate(str.isupper)", "AttributeError"),
    "verdict": twins(
        "KB3", ASK, "FUNCTION", "simple_validate(lambda x: ValidationResult(not x))", FROM_CONTEXT, "ValueError"
    ),
    "key": twins("KB4", PASSED, "FUNCTION", 'simple_validate(lambda x: "city" in x)', FROM_CONTEXT),
    "history": twins("KB5", TWO_SCHEMAS, "OPTIONS", "ctx=ChatContext()", ""),
    "reserved": twins("KB6", STUB, "NAME", "context", "source_context", "ValueError"),
    "persona": twins(
        "KB7",
        'WHO = "You are a guide."\nm.instruct("Go.", OPTION)',
        "OPTION",
        "prefix=WHO",
        "model_options={ModelOption.SYSTEM_PROMPT: WHO}",
    ),
    "optional": twins("KB11", BOOKING, " = DEFAULT", " = None", ""),
    "module": twins("imports", "import mellea.stdlib.NAME", "NAME", "base", "context", "ModuleNotFoundError"),
    "name": twins("imports", "from mellea import NAME", "NAME", "req", "MelleaSession", "ImportError"),
}
FLAGGED = 'def run(m, Trip):\n    return m.instruct("Go.", format=Trip).city\n'
