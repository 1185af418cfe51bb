"""`stilltrue lint`, against real mellea."""

import textwrap
from pathlib import Path

import pytest
from helpers.claims import claim
from helpers.lint_runs import lint, places, unpack
from helpers.lint_samples import CUT, FLAGGED, HEADER, PASSED, TRIP, TWINS
from helpers.paths import DATA

pytestmark = pytest.mark.usefixtures("shared_index")


def test_each_rule_flags_its_sample_and_not_the_twin(project, mellea_python):
    for name, (_, flagged, clean, _) in TWINS.items():
        project.write(f"flagged/{name}.py", HEADER + flagged)
        project.write(f"clean/{name}.py", HEADER + clean)
    report = lint(project, mellea_python)
    found = [(each["file"], each["rule"]) for each in report["findings"]]
    assert found == sorted((f"flagged/{name}.py", twin[0]) for name, twin in TWINS.items())
    assert {rule for _, rule in found} == {rule["id"] for rule in report["rules"]}
    assert report["format"] == 1


@pytest.mark.once
def test_only_the_flagged_twin_raises_on_real_mellea(checker):
    tests = []
    for name, (rule, flagged, clean, exception) in TWINS.items():
        replies = [(CUT if rule == "KB2" else {"text": TRIP}) | {"times": "any"}]
        if exception:
            caught = f"try:\n{textwrap.indent(flagged, '    ')}\nexcept {exception}:\n    raised = 1\nraised"
            tests.append(claim(f"{name}-flagged", f"m.chat('Hi.')\n{caught}", replies=replies))
            tests.append(claim(f"{name}-clean", f"m.chat('Hi.')\n{clean}\n1", replies=replies))
    replies = [{"text": TRIP, "times": "any"}]
    never = "async def never(ctx):\n    return ValidationResult(False)\n"
    tests += [
        claim("key-passes", TWINS["key"][1], True, replies=replies),
        claim("twin-can-fail", TWINS["key"][2], False, replies=replies),
        claim("pair-passes", PASSED.replace("FUNCTION", 'lambda ctx: (False, "no")'), True, replies=replies),
        claim("async-passes", never + PASSED.replace("FUNCTION", "never"), True, replies=replies),
    ]
    checker.fixture("KB1", *tests, setup=f"{HEADER}\nfrom pydantic import ValidationError")
    assert checker.run().outcomes == {test["id"]: "holds" for test in tests}


@pytest.mark.parametrize("archive", sorted((DATA / "lint").glob("*.txt")), ids=lambda path: path.stem)
def test_exactly_the_marked_lines_are_flagged(project, mellea_python, archive):
    marked = unpack(project, archive)
    report = lint(project, mellea_python)
    assert (places(report), report["problems"]) == (marked, [])


@pytest.mark.once
def test_findings_in_melleas_own_source_are_real(project, mellea_python):
    (package,) = Path(mellea_python).parents[1].glob("lib/*/site-packages/mellea")
    report = lint(project, mellea_python, package)
    lines = [Path(each["file"]).read_text().splitlines()[each["line"] - 1].strip() for each in report["findings"]]
    assert report["files"] > 100
    assert list(zip([each["rule"] for each in report["findings"]], lines, strict=True)) == [
        (
            "KB4",
            "validation_fn=lambda ctx: ValidationResult(",
        ),  # NoImportRestrictions, which says that it always passes
        ("KB3", "validation_fn=self._create_judge_validate_function("),  # SOFAI's judge is async, and is never awaited
    ]


def test_files_as_people_save_them_give_the_right_place(project, mellea_python):
    text = FLAGGED.replace("return ", 'return "é日本😀", ')
    files = {
        "plain.py": (text.encode(), 2, 20),
        "bom.py": (b"\xef\xbb\xbf" + text.encode(), 2, 20),
        "crlf.py": (text.replace("\n", "\r\n").encode(), 2, 20),
        "cr.py": (text.replace("\n", "\r").encode(), 2, 20),
        "latin.py": (("# coding: latin-1\n" + text.replace("日本😀", "àèù")).encode("latin-1"), 3, 20),
        "tabs.py": (text.replace("    ", "\t").encode(), 2, 17),
        "separators.py": (('x = "\u2028\x85"\n\x0c\n' + text).encode(), 4, 20),
        "a b#é.py": (text.rstrip().encode(), 2, 20),
    }
    for name, (content, _, _) in files.items():
        project.write(name, content)
    project.write("silenced.py", text.replace(".city", ".city  # stilltrue: ignore").replace("\n", "\r\n").encode())
    report = lint(project, mellea_python)
    found = {each["file"]: (each["line"], each["column"]) for each in report["findings"]}
    assert found == {name: (line, column) for name, (_, line, column) in files.items()}
    assert [each["file"] for each in report["silenced"]] == ["silenced.py"]


def test_text_and_sarif_show_findings_and_files_that_do_not_parse(project, mellea_python):
    project.write("a b.py", FLAGGED.replace("return m", "t = m").replace(".city", "\n    t.city"))
    project.write("broken.py", "x = 1\ndef (:\n")
    project.write("bytes.py", b"x = 1\n\n\ny = '\xff'\n")
    project.write("deep.py", "x = " + "+".join("1" * 5000))
    project.write(".venv/hidden.py", FLAGGED)
    done = project.run("lint", "--python", mellea_python, "-o", "out.sarif", "-o", "out.txt", exit=100)
    assert done.stdout == project.read("out.txt")
    assert done.stdout.startswith(
        textwrap.dedent("""\
        a b.py:3:5: KB1 'city' is read from a ModelOutputThunk, not from the schema: format= parses nothing
            the call: a b.py:2:9
            fix: parse it first: Schema.model_validate_json(result.value)
        broken.py:2:5: cannot be parsed: invalid syntax""")
    )
    assert "bytes.py:4:1: cannot be parsed: it is not utf-8\n" in done.stdout
    assert "deep.py:1:1: cannot be parsed: it is nested deeper than the limit" in done.stdout
    assert done.stdout.endswith("1 finding in 1 file, for mellea 0.7.0; 3 files not checked\n")

    log = project.json("out.sarif")
    (run,) = log["runs"]
    (result,) = run["results"]
    assert log["version"] == "2.1.0"
    assert run["tool"]["driver"]["rules"][result["ruleIndex"]]["id"] == result["ruleId"] == "KB1"
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "a%20b.py"},
        "region": {"startLine": 3, "startColumn": 5},
    }
    assert run["invocations"][0]["executionSuccessful"] is False
    assert len(run["invocations"][0]["toolExecutionNotifications"]) == 3


def test_a_file_that_does_not_parse_is_no_clean_run(project, mellea_python):
    project.write("fine.py", "x = 1")
    project.write("broken.py", "def (:")
    assert [each["file"] for each in lint(project, mellea_python, exit=101)["problems"]] == ["broken.py"]


def test_the_users_code_is_never_run(project, mellea_python):
    for name in ("main", "ast", "json", "mellea", "pydantic", "sitecustomize", "inspect"):
        project.write(f"{name}.py", "import main\nopen('ran', 'w')")
    done = project.run("lint", "--python", mellea_python)
    assert done.stdout == "0 findings in 7 files, for mellea 0.7.0\n"
    assert not (project.path / "ran").exists()


def test_a_fault_in_an_imported_file_is_shown_where_it_is_used(project, mellea_python):
    project.write("rules.py", HEADER + 'BAD = req("r", validation_fn=lambda x: x.lower())\nimport mellea.gone')
    project.write("main.py", 'from rules import BAD\ndef run(m):\n    m.instruct("Go.", requirements=[BAD])')
    (finding,) = lint(project, mellea_python, "main.py")["findings"]
    assert (finding["file"], finding["line"], finding["rule"]) == ("main.py", 3, "KB3")
    assert (finding["related"][0]["file"], finding["related"][0]["line"]) == ("rules.py", 12)


def test_tangled_code_is_read_to_its_end(project, mellea_python):
    fan = "".join(f"def f{i}(x):\n    return f{i + 1}(x), f{i + 1}(x), f{i + 1}(x)\n" for i in range(40))
    diamonds = "class A0: pass\n" + "".join(f"class A{i + 1}(A{i}, A{i}): x: 'A{i + 1}'\n" for i in range(60))
    doubled = "x = 'a'\n" + "x = x + x\n" * 60 + "y = [1]\n" + "y = [*y, *y]\n" * 60 + "A60().missing\n"
    project.write("main.py", "from m0 import *\n" + fan + diamonds + doubled + FLAGGED)
    for i in range(700):
        project.write(f"m{i}.py", f"from m{(i + 1) % 700} import *")
    assert [each["file"] for each in lint(project, mellea_python)["findings"]] == ["main.py"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.py"], "cannot read missing.py"),
        (["notes.txt"], "notes.txt is not a Python file"),
        (["empty"], "there is no Python file in empty"),
        (["-o", "out.html"], "lint writes .json, .sarif or .txt"),
        (["--json", "--sarif"], "only one of"),
        (["--python", "no-such-python"], "no-such-python"),
    ],
)
def test_bad_usage(project, arguments, message):
    project.write("main.py", "x = 1")
    project.write("notes.txt", "x")
    (project.path / "empty").mkdir()
    assert message in project.run("lint", *arguments, exit=1).stderr
