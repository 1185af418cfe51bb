"""Past each limit of docs/limits.md comes a refusal that names it, under caps on memory and processor time."""

import gzip
import resource

import pytest
from helpers.claims import claim
from helpers.configs import CONFIG, case, model, write_config
from helpers.upstream import Reply

# ASan cannot start under a cap on address space.
pytestmark = pytest.mark.once

MEMORY_BYTES = 2 << 30
CPU_S = 20
MIB = 1 << 20
MANY = [f"v {n}" for n in range(1001)]


def cap():
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_S, CPU_S))


def refusal(project, *arguments):
    done = project.run(*arguments, "-o", "out.json", exit=None, preexec_fn=cap)
    assert done.returncode in (1, 100)
    report = project.path / "out.json"
    return done.stderr + (report.read_text() if report.exists() else "")


def nested(levels):
    return "[" * levels + "]" * levels


def doubling(name, levels):
    """Definitions, each of which refers to the one before it twice."""
    return {"d0": {}} | {f"d{n + 1}": {"allOf": [{"$ref": f"#/{name}/d{n}"}] * 2} for n in range(levels)}


def judged(output, kind, value=None, **keys):
    return {"tests": [{"providerOutput": output, "assert": [{"type": kind, "value": value, **keys}]}]}


def rendered(template):
    return {"prompts": [template], "tests": [case("a")]}


LAUGHS = "x-0: &a0 [aaaaaaaaaa]\n" + "".join(f"x-{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
CHAIN = {f"d{n}": {"allOf": [{"$ref": f"#/definitions/d{n + 1}"}]} for n in range(3000)} | {"d3000": {}}
FILES = {
    "yaml-depth": (lambda: nested(1_000_000), "limit of 256 levels"),
    "yaml-aliases": (lambda: LAUGHS, "limit of 100 MB"),
}
CONFIGS = {
    "regex-steps": (lambda: judged("a" * MIB + "!b", "regex", "(a|c)a*?[bd]"), "limit of 100000000 steps"),
    "regex-memory": (lambda: judged("a" * MIB, "regex", "^(" + "()" * 8 + "a|b)*$"), "limit of 256 MiB"),
    "regex-groups": (lambda: judged("a", "regex", "(" * 100_000), "more than 200 deep"),
    "regex-count": (lambda: judged("a", "regex", "a{65536}"), "limit of 65535"),
    "schema-steps": (lambda: judged("1", "is-json", "file://steps.json"), "more than 100000000 steps"),
    "schema-depth": (lambda: judged("1", "is-json", "file://chain.json"), "or 2000 levels"),
    "levenshtein": (
        lambda: judged("ab" * 50_000, "levenshtein", "cd" * 50_000, threshold=9999),
        "over 200000000 steps",
    ),
    "rouge-l": (lambda: judged("a b " * 50_000, "rouge-l", "b c " * 50_000), "over 200000000 steps"),
    "contains-json": (lambda: judged('{"a":' * 200 + '"' + "x" * MIB, "contains-json"), "after reading 32 MiB"),
    "ref": (lambda: {"definitions": doubling("definitions", 60)}, "limit of 100 MB"),
    "rows": (lambda: {"tests": [{"vars": dict.fromkeys("abcdefghijkl", MANY)}]}, "limit of 10000000 rows"),
    "columns": (lambda: {"providers": ["echo"] * 11, "prompts": MANY}, "limit of 10000"),
    "scenarios": (lambda: {"scenarios": [{"config": [{}] * 1001, "tests": [{}] * 1001}]}, "limit of 1000000 tests"),
    "repeat": (lambda: {"evaluateOptions": {"repeat": 1_000_001}}, "to 1000000"),
    "concurrency": (lambda: {"evaluateOptions": {"maxConcurrency": 4097}}, "to 4096"),
    "template-steps": (
        lambda: rendered("{% for i in range(9999) %}" * 3 + "{% endfor %}" * 3),
        "limit of 10000000 steps",
    ),
    "template-size": (lambda: rendered("{% for i in range(9999) %}" + "x" * 9999 + "{% endfor %}"), "limit of 64 MiB"),
    "template-depth": (lambda: rendered("{{ " + "(" * 100_000 + "}}"), "more than 200 levels"),
    "template-arguments": (lambda: rendered("{{ range(" + "1," * 20 + "1) }}"), "more than 16 arguments"),
    "child-output": (lambda: {"providers": ["exec:sh -c 'cat /dev/zero'"], "tests": [case("a")]}, "limit of 256 MiB"),
    "script-time": (
        lambda: judged("a", "javascript", "while (true) {}\nreturn 1") | {"evaluateOptions": {"timeoutMs": 300}},
        "0.3 s",
    ),
}


SECONDS_OF_WORK = {"regex-steps", "schema-steps"}


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.soak] * (name in SECONDS_OF_WORK)) for name in CONFIGS]
)
def test_a_config_past_a_limit(project, name):
    members, message = CONFIGS[name]
    project.write("steps.json", {"$ref": "#/definitions/d60", "definitions": doubling("definitions", 60)})
    project.write("chain.json", {"$ref": "#/definitions/d0", "definitions": CHAIN})
    write_config(project, **members())
    assert message in refusal(project, "eval")


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("command", [["check"], ["eval", "-c"]])
def test_yaml_past_a_limit(project, command, name):
    text, message = FILES[name]
    assert message in refusal(project, *command, project.write("a.yaml", text()))


def test_json_past_the_limit(project):
    assert "limit of 256 levels" in refusal(project, "report", project.write("a.json", nested(1_000_000)))


TINY_VALUES = {
    "rows.csv": (lambda: "q\n" + "a\n" * 5_000_000, "limit of 1000000 rows"),
    "short-rows.csv": (lambda: ",".join(f"c{n}" for n in range(9999)) + "\na" * 99_999, "limit of 10000000 cells"),
    "one-row.csv": (lambda: "q\na" + "," * 50_000_000, "limit of 10000000 cells"),
    "numbers.json": (lambda: '[{"metadata": {"z": [' + "0," * 20_000_000 + "0]}}]", "limit of 20000000 values"),
    "tests.json": (lambda: "[" + "{}," * 1_000_000 + "{}]", "limit of 1000000 tests"),
    "rows.jsonl": (lambda: "{}\n" * 5_000_000, "limit of 1000000 rows"),
    "values.jsonl": (lambda: ("[" + "0," * 99 + "0]\n") * 200_000, "limit of 20000000 values"),
    "values.yaml": (lambda: "- 0\n" * 20_000_000, "limit of 10000000 values"),
}


@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=[pytest.mark.soak] * (name in ("one-row.csv", "values.yaml"))) for name in TINY_VALUES],
)
def test_a_file_of_too_many_values(project, name):
    text, message = TINY_VALUES[name]
    project.write(name, text())
    write_config(project, tests=f"file://{name}")
    said = refusal(project, "eval")
    assert message in said
    assert name in said
    assert "invalid" not in said


@pytest.mark.parametrize("name", [CONFIG, "endless.yaml"])
def test_a_file_past_the_limit(project, name):
    (project.path / "endless.yaml").symlink_to("/dev/zero")
    with open(project.path / CONFIG, "wb") as sparse:
        sparse.truncate(512 * MIB + 1)
    assert "limit of 512 MiB" in refusal(project, "eval", "-c", name)


@pytest.mark.parametrize(
    ("fixture", "message"),
    [
        (lambda: "entry: KB1\nx-a: &a {}\ntests: [" + "*a," * 1_000_001 + "]", "limit of 1000000"),
        (
            lambda: {"entry": "KB1", "tests": [claim("a", samples=[{}] * 10_001, rate="at-least-once")]},
            "limit of 10000",
        ),
        (lambda: {"entry": "KB1", "tests": [claim("a", timeout=86_401)]}, "up to 86400"),
    ],
)
def test_a_fixture_past_a_limit(project, fixture, message):
    assert message in refusal(project, "check", project.write("a.yaml", fixture()))


def test_folders_past_the_limits(project):
    project.write("fixtures/" + "a/" * 65 + "a.yaml", [])
    write_config(project, tests="file://fixtures/**/*.yaml")
    assert "limit of 32" in refusal(project, "check")
    assert "limit of 64" in refusal(project, "eval")


def test_a_probes_output_past_the_limits(checker):
    deep = "x = []\nfor _ in range(101):\n    x = [x]\nx"
    checker.fixture("KB1", claim("large", "'x' * (64 << 20)"), claim("deep", deep))
    claims = checker.run(exit=101, preexec_fn=cap).claims
    assert "limit of 64 MiB" in claims["large"]["problem"]
    assert "limit of 100 levels" in claims["deep"]["problem"]


def test_a_request_past_the_limit(project, upstream):
    write_config(project, providers=[model(upstream, apiKey="none")], tests=[case("file://large.txt")])
    project.write("large.txt", b"\x01" * (11 * MIB))  # each is six bytes in JSON
    assert "limit of 64 MiB" in refusal(project, "eval", "--no-table")
    assert upstream.calls == []


def test_a_reply_that_unpacks_past_the_limit(project, upstream):
    upstream.queue(Reply(gzip.compress(bytes(129 * MIB), 1), headers={"Content-Encoding": "gzip"}))
    write_config(project, providers=[model(upstream, apiKey="none")], tests=[case("a")])
    assert "limit of 128 MiB" in refusal(project, "eval")
