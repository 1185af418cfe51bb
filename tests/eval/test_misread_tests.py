"""Tests that would pass having checked nothing give the clean file's result, or a message that names the cause."""

import pytest
from helpers.configs import case, evaluate, outputs, write_config
from helpers.provider_runs import run_eval

NOT_DUBLIN = {"assert": [{"type": "not-contains", "value": "Dublin"}]}
TITLE = "this row looks like the header"
UNCHECKED = "what it expects would never be checked"


def write_sheet(project, text, **members):
    project.write("t.csv", text)
    write_config(project, prompts=["Q {{question}}"], tests="file://t.csv", **members)


@pytest.mark.parametrize(
    ("text", "defaults", "said"),
    [
        ("Geo tests,April\nquestion,__expected\nDublin,Oslo\n", {}, TITLE),
        ("Geo tests\nquestion;__expected\nDublin;Oslo\n", {}, TITLE),
        ("Geo tests\nquestion\nDublin\n", NOT_DUBLIN, TITLE),
        ("Geo tests\nquestion,__expected\nDublin,Oslo\n", {}, "no title above it"),
        ("question,__expected\na,Q a\nquestion,__expected\n", {}, TITLE),
        ("question,Expected\nDublin,contains: Oslo\n", NOT_DUBLIN, UNCHECKED),
        ("question,Expected answer\nDublin,Oslo\n", {}, UNCHECKED),
        ("Question,__expected\nDublin,not-contains: Dublin\n", {}, "has 'Question' but no 'question'"),
        ("question,City Name,__expected\nx,Q,not-equals: Q {{city_name}}\n", {}, "has 'City Name' but no 'city_name'"),
    ],
)
def test_the_cause_is_named(project, text, defaults, said):
    write_sheet(project, text, defaultTest=defaults)
    stderr = project.run("eval", exit=1).stderr
    assert said in stderr
    assert "t.csv:" in stderr


@pytest.mark.parametrize(
    ("text", "defaults", "said"),
    [
        ("query\nDublin\n", NOT_DUBLIN, "t.csv has no column 'question'"),
        ("question,expected\nOslo,Bern\n", NOT_DUBLIN, "nothing checks the column 'expected'"),
        ("question,__expected\na,Q a\nTotal,\n", {}, "the first is t.csv:3"),
    ],
)
def test_what_may_be_meant_gets_one_warning(project, text, defaults, said):
    write_sheet(project, text + text.splitlines()[-1], defaultTest=defaults)
    assert project.run("eval").stderr.count(said) == 1


def test_a_column_of_expectations_may_be_used_by_the_default_test(project):
    defaults = {"assert": [{"type": "contains", "value": "{{expected}}"}]}
    write_sheet(project, "question,expected\nOslo,Oslo\n", defaultTest=defaults)
    assert project.run("eval").stderr == ""


def test_spaces_after_separators_go_if_the_header_has_them_too(project):
    write_sheet(project, 'n, question\n1, Oslo\n2, " Bern, CH"\n')
    assert outputs(evaluate(project)) == ["Q Oslo", "Q  Bern, CH"]
    write_sheet(project, "n,question\n1, Oslo\n")
    assert outputs(evaluate(project)) == ["Q  Oslo"]


def test_a_variable_in_another_case_is_refused_in_yaml_too_unless_both_are_used(project):
    write_config(project, tests=[{"vars": {"A": "x"}}])
    assert "has 'A' but no 'a'" in project.run("eval", exit=1).stderr
    write_config(project, prompts=["{{A}}{{a}}"], tests=[{"vars": {"A": "x"}}])
    assert outputs(evaluate(project)) == ["x"]


def test_a_run_that_asserted_nothing_says_so(project):
    write_config(project, tests=[case("x")])
    done = project.run("eval", "-o", "out.md")
    assert "no assertion was checked" in done.stderr
    assert "Nothing was asserted" in done.stdout
    assert "Nothing was asserted" in project.read("out.md")
    write_config(project, tests=[case("x", "x")])
    assert "Nothing was asserted" not in project.run("eval").stdout


def test_an_empty_list_or_needle_is_an_error_of_its_test(project):
    empty = [
        {"type": "contains-all", "value": []},
        {"type": "not-icontains-any", "value": []},
        {"type": "contains-all", "value": ", ,"},
        {"type": "contains-any", "value": ["bye", "{{unset}}"]},
        {"type": "assert-set", "assert": []},
    ]
    tests = [{"assert": [assertion]} for assertion in [*empty, {"type": "contains-all", "value": "h, i,"}]]
    done = run_eval(project, "echo", tests, exit=100)
    assert [row["failureReason"] for row in done.rows] == [2] * len(empty) + [0]
