"""First inputs and dictionaries for the fuzz targets, drawn from the fixtures, the tests and the sources.

The files of found/TARGET/ are seeds too: each once broke that target.
"""

import ast
import json
import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SCHEMA_SUITE = Path("/usr/share/json-schema-test-suite/tests/draft7")
C_STRING = re.compile(r'"(?:[^"\\\n]|\\.)*"')
# The words that a target's code looks for make its dictionary.
SOURCES = {
    "fixture": [
        "runner/claims/fixture.c",
        "runner/claims/experiment_design.c",
        "runner/gateway/script.c",
        "core/yaml.c",
    ],
    "gateway": ["runner/gateway/protocol.c", "runner/gateway/scripted.c", "runner/gateway/recording.c"],
    "json": ["core/json_read.c", "core/yaml*.c"],
    "kb": ["runner/document/fields.c", "runner/document/markup.c", "runner/document/stamp.c"],
    "schema": ["assertions/schema_*.c", "core/regex_syntax.c"],
    "template": ["runner/promptfoo/template/template*.c"],
    "worker": ["assertions/type_*.c", "assertions/checklist.c", "runner/claims/judge.c"],
}
TARGETS = sorted(SOURCES)


def texts(pattern):
    return [path.read_text() for path in sorted(ROOT.glob(pattern))]


def c_strings(pattern):
    literals = [literal for text in texts(pattern) for literal in C_STRING.findall(text)]
    return list(dict.fromkeys(ast.literal_eval(literal.replace("\\?", "?")) for literal in literals))


def assertion_rows():
    return [json.loads(line)["test"] for line in texts("tests/data/assertions/rows.jsonl")[0].splitlines()]


def fixture_seeds():
    for text in texts("fixtures/**/*.yaml"):
        head, *claims = re.split(
            r"^(?=  - id:)", re.sub(r"samples: \S+", "samples: [{a: 1}, {a: 2}]", text), flags=re.M
        )
        yield from (head + claim for claim in claims[:3])
    for row in assertion_rows()[::5]:
        yield json.dumps({"entry": "KB1", "tests": [{"id": "a", "probe": "1", "assert": row.get("assert")}]})
    yield "entry: KB1\nx-a: &a {probe: !!str 1, assert: [{type: equals, value: 0x1}]}\ntests:\n- {<<: *a, id: a}\n"


def gateway_seeds():
    bodies = [
        {"model": "m", "messages": [{"role": "user", "content": "Hello"}]},
        {"model": "m", "messages": [{"content": "tool"}], "stream": False, "tools": [{"function": {"name": "f"}}]},
        {"model": "m", "prompt": ["cut off", "b"], "stream": True, "stream_options": {"include_usage": True}},
        {"model": "m", "input": ["embed"], "encoding_format": "base64", "format": {"properties": {"a": {}}}},
    ]
    for path in c_strings("runner/gateway/protocol.c"):
        if path.startswith("/"):
            yield f"GET {path}\n"
            yield from (f"POST {path}\n{json.dumps(body)}" for body in bodies)
    yield 'POST /\n: ping\n\ndata: {"choices": [{"delta": {"content": "a"}}]}\r\n\r\ndata: [DONE]\n\n'
    yield 'POST /\n{"message": {"content": "a"}, "done": false}\n{"error": "b"}\n{"response": "", "done": true}\n'


def json_seeds():
    yield from c_strings("tests/unit/test_doors.c")
    yield from (json.dumps(row) for row in assertion_rows()[::10])


def kb_seeds():
    yield from (text for text in c_strings("tests/unit/test_document.c") if "KB" in text)
    yield from (
        f"# KB\ntested against mellea 0.4.2\n## KB1: a\n{text}\n"
        for text in c_strings("tests/unit/test_document.c")
        if "ated" in text
    )
    yield from re.split(r"^(?=#+ KB)", texts("fixtures/known-behaviours.md")[0], flags=re.M)


def schema_seeds():
    for path in sorted(SCHEMA_SUITE.glob("**/*.json")):
        for group in json.loads(path.read_text()):
            yield json.dumps({"schema": group["schema"], "data": group["tests"][-1]["data"]})
    yield from (f"{pattern}\naab é 12\n" for pattern in c_strings("tests/unit/test_regex.c"))


def template_seeds():
    for text in texts("tests/data/promptfoo/*/promptfooconfig.yaml"):
        yield from re.findall(r"\{[{%#].*[}%#]\}", text)


def worker_seeds():
    answers = [{"value": True}, {"value": {"pass": True, "score": 0.5, "reason": "r"}}, {"thrown": "e"}]
    for number, row in enumerate(assertion_rows()):
        evidence = {"output": row.get("vars", {}).get("out")}
        yield json.dumps({"assert": row.get("assert"), "evidence": evidence, "answer": answers[number % len(answers)]})
    evidence = {
        "raised": {"type": "KeyError", "message": "at 0x1f", "bases": ["Exception"]},
        "warnings": [{"type": "UserWarning", "message": "old"}],
        "calls": [{"path": "/api/chat", "request": {"messages": [{"content": "a"}]}, "text": "b"}] * 2,
    }
    for assertion, answer in [
        ({"type": "raises", "value": "KeyError", "message": "at"}, None),
        ({"type": "warns", "value": "UserWarning"}, None),
        ({"type": "call-count", "value": 2}, None),
        ({"type": "same-request", "value": [0, 1]}, None),
        ({"type": "not-contains", "at": "calls[*].request.messages[-1].content", "value": "b"}, None),
        ({"type": "llm-rubric", "at": "calls[0].text", "value": "b"}, {"output": '{"pass": true, "score": 1}'}),
        ({"type": "similar", "at": "calls[0].text", "value": "b"}, [1, 0]),
    ]:
        yield json.dumps({"assert": [assertion], "evidence": evidence, "answer": answer})


def write_seeds(target, folder):
    """Returns the files."""
    seeds = [seed.encode(errors="replace") for seed in dict.fromkeys(globals()[f"{target}_seeds"]())]
    seeds += [path.read_bytes() for path in sorted(ROOT.glob(f"tests/fuzz/found/{target}/*"))]
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"seed-{number}" for number in range(len(seeds))]
    for path, seed in zip(paths, seeds, strict=True):
        path.write_bytes(seed)
    return paths


def write_dictionary(target, path):
    words = {word for pattern in SOURCES[target] for word in c_strings(pattern) if 1 < len(word) <= 24}
    path.write_text(
        "".join('"' + "".join(f"\\x{byte:02x}" for byte in word.encode()) + '"\n' for word in sorted(words))
    )
