"""What `eval` says of a config, a flag or a template that it cannot use."""

import pytest
from helpers.configs import CONFIG, ERROR, case, evaluate, outputs, rows, write_config

FILES = {
    "empty.csv": "a,__expected\n",
    "empty.txt": "---\n",
    "none.json": "[]",
    "plain.json": '[{"question": "x"}]',
    "typo.csv": "a,__expcted\nx,y\n",
    "twice.csv": "a, a\nx,y\n",
    "comma.csv": 'a,__threshold\nx,"0,5"\n',
    "config.csv": "a,__config:weight\nx,1\n",
    "table.csv": "text,label\nx,y\n",
    "sheet.xlsx": "",
    "run.sh": "",
    "two.yaml": "[echo, echo]",
    "nested.yaml": "[file://two.yaml]",
    "config.js": "",
    "raise.py": "def generate_tests():\n    raise OSError('no database')\n",
}
MANY = [str(number) for number in range(1001)]
DOUBLING = {f"d{n}": [{"$ref": f"#/definitions/d{n + 1}"}] * 2 for n in range(40)} | {"d40": "x" * 10_000}


@pytest.fixture
def project(project):
    for name, text in FILES.items():
        project.write(name, text)
    return project


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"tests": [{"asserts": []}]}, "did you mean 'assert'?"),
        ({"assert": [{"type": "is-json"}]}, "would never be checked"),
        ({"tests": [case("x", assertions=[{"type": "is-json"}])]}, "would never be checked"),
        ({"defaultTest": {"options": {"assert": [{"type": "is-json"}]}}}, "would never be checked"),
        ({"defaulTest": {}}, "did you mean 'defaultTest'?"),
        ({"tests": [{"options": {"tranform": "output"}}]}, "did you mean 'transform'?"),
        ({"evaluateOptions": {"repeats": 2}}, "did you mean 'repeat'?"),
        ({"tests": [{"assert": [{"type": "contians"}]}]}, "did you mean 'contains'?"),
        ({"tests": "typo.csv"}, "did you mean '__expected'?"),
        ({"extensions": ["file://hook.js:before"]}, "'extensions' is not supported"),
        ({"redteam": {"plugins": []}, "tests": None}, "'redteam' is not supported"),
        ({"nunjucksFilters": {"f": "f.js"}}, "'nunjucksFilters' is not supported"),
        ({"evaluateOptions": {"generateSuggestions": True}}, "generateSuggestions is not supported"),
        ({"evaluateOptions": {"repeat": 0}}, "repeat takes a whole number from 1"),
        ({"env": []}, "env must be a map"),
        ({"env": {"A=B": "x"}}, "cannot name a variable"),
        ({"targets": ["echo"]}, "not both"),
        ({"providers": []}, "names no providers"),
        ({"providers": [{"label": "x"}]}, "a provider needs an 'id'"),
        ({"providers": ["file://nested.yaml"]}, "cannot name another"),
        ({"providers": [{"id": "echo", "prompts": ["nope"]}]}, "unknown prompt 'nope'"),
        ({"providers": [{"id": "echo", "transform": "file://gone.js"}]}, "no Python or JavaScript file"),
        ({"providers": ["echo"] * 11, "prompts": MANY}, "limit of 10000"),
        ({"prompts": []}, "'prompts' is empty"),
        ({"prompts": [{"label": "x"}]}, "a prompt needs its text"),
        ({"prompts": [1]}, "a prompt must be text"),
        ({"prompts": ["gone.txt"]}, "there is no file gone.txt"),
        ({"prompts": ["empty.txt"]}, "holds no prompt"),
        ({"prompts": ["table.csv"]}, "a column named 'prompt'"),
        ({"prompts": ["file://run.sh"]}, "executables are not supported"),
        ({"prompts": ["langfuse://x"]}, "'langfuse://' are not supported"),
        ({"tests": "empty.csv"}, "holds no tests"),
        ({"tests": "plain.json"}, "put its variables under 'vars'"),
        ({"tests": "twice.csv"}, "two columns are named 'a'"),
        ({"tests": "comma.csv"}, "must be a number, not '0,5'"),
        ({"tests": "config.csv"}, "should be named like"),
        ({"tests": "sheet.xlsx"}, "save the sheet as CSV"),
        ({"tests": "run.sh"}, "use YAML or JSON"),
        ({"tests": "huggingface://datasets/x"}, "only local files"),
        ({"tests": "raise.py"}, "no database"),
        ({"tests": [[]]}, "a test must be a map"),
        ({"tests": [{"vars": 1}]}, "vars must be a map"),
        ({"tests": [{"assert": {"type": "is-json"}}]}, "assert must be a list"),
        ({"tests": [case("file://gone.txt")]}, "there is no file gone.txt"),
        ({"tests": [case("x", providers=["ecko"])]}, "did you mean 'echo'?"),
        ({"tests": [case("x", providers=[])]}, "nothing to run"),
        ({"tests": [case("x", provider="file://two.yaml")]}, "one provider is needed"),
        ({"tests": [case("x", options={"minPassRate": 80})]}, "above 0 and up to 1"),
        ({"tests": [case("x", options={"transformVars": "[]"})]}, "must return a map"),
        ({"tests": [{"vars": dict.fromkeys("abcdefghijkl", MANY)}]}, "limit of 10000000 rows"),
        ({"defaultTest": "file://*.json"}, "takes one file"),
        ({"scenarios": [{"tests": [case("x")]}]}, "a scenario needs"),
        ({"scenarios": ["file://none.json"]}, "hold no scenarios"),
        ({"scenarios": [{"config": [{}] * 1001, "tests": [{}] * 1001}]}, "limit of 1000000 tests"),
        ({"tests": [{"$ref": "#/nope"}]}, "points at nothing"),
        ({"tests": [{"$ref": "gone.yaml"}]}, "not a local file"),
        ({"tests": [{"$ref": "#/tests/0"}]}, "round in a circle"),
        ({"definitions": DOUBLING}, "past the limit of 100 MB"),
        ({"derivedMetrics": [{"name": "x"}]}, "needs a 'name' and a 'value'"),
        ({"derivedMetrics": [{"name": "x", "value": "a > 1 ? 1 : 0"}]}, "near character 3"),
        ({"plugins": ["gone.so"]}, "gone.so"),
    ],
    ids=lambda item: item if isinstance(item, str) else "",
)
def test_a_bad_config_stops_the_run(project, members, message):
    write_config(project, **members)
    assert message in project.run("eval", "-o", "out.json", exit=1).stderr
    assert not (project.path / "out.json").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--filter-pattern nope", "--filter-pattern leaves no test"),
        ("--filter-pattern (", "not a usable regular expression"),
        ("--filter-providers nope", "no provider matches"),
        ("--filter-prompts nope", "no prompt matches"),
        ("--filter-metadata k", "takes KEY=VALUE"),
        ("--filter-range 3", "takes START:END"),
        ("--filter-sample 1 --shard 1/2", "add --filter-sample-seed"),
        ("--shard 1/2", "cannot be split into shards"),
        ("--against plain.json", "not the JSON report of an eval"),
        ("--var k", "takes KEY=VALUE"),
        ("-j 0", "whole number from 1"),
        ("--min-pass-rate 0", "above 0"),
        ("--no-cahce", "did you mean '--no-cache'?"),
        ("--watch", "--watch is not supported"),
        ("--env-file gone.env", "gone.env"),
        ("--mode replai", "replay"),
        ("-o out.pdf", "out.pdf"),
        ("-c config.js", "JavaScript or TypeScript are not supported"),
        ("-c none.json", "a config must be a map"),
        ("-c ..", "no promptfooconfig.yaml in .."),
        ("-a none.json", "go together"),
        ("-a none.json --model-outputs none.json", "holds no outputs"),
        ("config.yaml", "name a config with -c"),
    ],
)
def test_bad_usage_stops_the_run(project, arguments, message):
    write_config(project, tests=[case("x", options={"storeOutputAs": "b"})])
    assert message in project.run("eval", *arguments.split(), exit=1).stderr


@pytest.mark.parametrize("name", ["DISABLE_TEMPLATING", "PASS_RATE_THRESHOLD", "CSV_DELIMITER"])
def test_an_unusable_variable_of_promptfoo_is_named(project, name):
    write_config(project)
    assert f"PROMPTFOO_{name}" in project.run("eval", env={f"PROMPTFOO_{name}": "true"}, exit=1).stderr


def test_no_config_and_a_fixture_are_told_apart(project):
    assert "no promptfooconfig.yaml here" in project.run("eval", exit=1).stderr
    project.write(CONFIG, {"entry": "KB1"})
    assert "stilltrue check" in project.run("eval", exit=1).stderr


def test_an_error_shows_its_line(project):
    project.write(CONFIG, "providers: [echo]\ntests:\n  - vars: {}\n    asserts: []\n")
    assert f"{CONFIG}:4:5\n  4 |     asserts: []" in project.run("eval", exit=1).stderr


def test_an_unknown_key_warns_once(project):
    write_config(project, tests=[case("x", owner="me"), case("y", owner="you")])
    assert project.run("eval").stderr.count("ignoring the unknown key 'owner'") == 1


@pytest.mark.parametrize(
    ("prompt", "message"),
    [
        ("{% if a %}\n\n{{ a ]}}", "expected '}}', found ']' on line 3"),
        ("{{ 'a }}", "a quote is never closed"),
        ("{{ r/a }}", "never closed"),
        ("{% raw %}x", "has no 'endraw'"),
        ("{# # x", "has no '#}'"),
        ("{% endif %}", "has nothing to end"),
        ("{% import 'x' %}", "the tag 'import' is not supported"),
        ("{% macro m(1) %}{% endmacro %}", "must be names"),
        ("{{ a | tojson }}", "Nunjucks calls it 'dump'"),
        ("{{ a.push(1) }}", "the method 'push' is not supported"),
        ("{{ r/a/ }}", "only in 'replace'"),
        ("{{ a | batch(0) }}", "from 1 up"),
        ("{{ range(" + "1," * 20 + "1) }}", "more than 16 arguments"),
        ("{{ " + "(" * 100_000 + "}}", "more than 200 levels"),
        ("{{ a" + " + a" * 100_000 + " }}", "more than 200 levels"),
        ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "too deeply"),
        ("{{ range(10 ** 12) }}", "10000000 steps"),
        ("{{ a.repeat(10 ** 12) }}", "64 MiB"),
        ("{{ a | center(10 ** 12) }}", "64 MiB"),
        ("{% set s = a.repeat(1000) %}{% for i in range(10 ** 5) %}{{ s }}{% endfor %}", "64 MiB"),
        ("{% set s = a.repeat(10 ** 6) %}{% for i in range(40) %}{% set s = [s, s] %}{% endfor %}", "10000000 steps"),
        ("{% set s = 1 %}{% for i in range(999) %}{% set s = [s] %}{% endfor %}", "more than 256 levels"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_template_is_an_error_of_its_own_rows(project, prompt, message):
    write_config(project, prompts=[prompt, "fine"], tests=[case("x")])
    broken, fine = rows(evaluate(project, exit=100))
    assert (broken["failureReason"], fine["success"]) == (ERROR, True)
    assert message in broken["error"] and f"{CONFIG}:" in broken["error"]


@pytest.mark.parametrize(
    ("test", "message"),
    [
        (case("file://paper.pdf"), "PDF files are not supported"),
        (case("file://wrong.py"), "must return a map with 'output'"),
        (case("{{a}}" + "x" * 5_000_000), "grow past the limit"),
        (case("x", "x", assertScoringFunction="file://wrong.py:get_var"), "must return 'pass' and 'score'"),
    ],
    ids=lambda item: item if isinstance(item, str) else "",
)
def test_a_step_that_fails_is_an_error_of_its_own_row(project, test, message):
    project.write("paper.pdf", "")
    project.write("wrong.py", "def get_var(*arguments):\n    return 'text'\n")
    write_config(project, tests=[test, case("fine")])
    report = evaluate(project, exit=100)
    assert message in rows(report)[0]["error"]
    assert (rows(report)[0]["failureReason"], outputs(report)[1]) == (ERROR, "fine")


def test_the_written_tests_of_a_red_team_config_run(project):
    write_config(project, redteam={"plugins": ["pii"]}, tests=[case("x", "y")])
    assert "no attacks are generated" in project.run("eval", exit=100).stderr
