"""What other tools read in a report: cases to pair with an earlier run, JUnit names, prompts."""

from xml.etree import ElementTree

from helpers.configs import case, evaluate, write_config


def test_promptfoos_way_of_writing_variables_is_paired(project):
    """The earlier rows have the variables as promptfoo 0.126.0 reports them."""
    written = ["file://docs/a.txt", '{"b": 1,  "a": [1, 2]}', {"b": 1, "2": 0}]
    reported = ["file:///ci/evals/docs/a.txt", '{"b":1,"a":[1,2]}', {"2": 0, "b": 1}]
    project.write("docs/a.txt", "text")
    write_config(project, tests=[case(a, "absent") for a in written])
    rows = [{"promptIdx": 0, "success": True, "vars": {"a": a}} for a in reported]
    results = {
        "prompts": [{"raw": "{{a}}", "label": "evals/p.txt: {{a}}", "provider": "old"}, {"label": "gone"}],
        "results": rows,
    }
    project.write("before.json", {"results": results, "config": {"basePath": "/ci/evals"}})
    report = evaluate(project, "--against", "before.json", exit=100)
    assert [regression["testIdx"] for regression in report["regressions"]] == [0, 1, 2]
    assert report["unpaired"] == []


def test_what_could_not_be_paired_is_not_counted_as_no_regression(project):
    write_config(project, tests=[case("a", "a")])
    evaluate(project, output="before.json")
    assert "Regressions: 0" in project.run("eval", "--against", "before.json").stdout
    write_config(project, tests=[case("a", "a"), case("b", "b")])
    for shard in (1, 2):
        evaluate(project, "--against", "before.json", "--shard", f"{shard}/2", output=f"{shard}.json")
    for command in (["eval", "--against", "before.json"], ["report", "1.json", "2.json"]):
        assert "Regressions: not known, with 1 case that the earlier run lacks" in project.run(*command).stdout


def test_no_two_junit_cases_share_a_name(project):
    write_config(project, prompts=["x" * 300 + "1", "x" * 300 + "2"], providers=["echo", "echo"])
    project.run("eval", "-o", "out.xml")
    names = [
        (each.get("classname"), each.get("name"))
        for each in ElementTree.parse(project.path / "out.xml").iter("testcase")
    ]
    assert len(set(names)) == len(names) == 4


def test_a_chat_prompt_is_reported_on_one_line(project):
    write_config(project, prompts=['[{"role": "user", "content": "{{a}}"}]'], tests=[case("x", "x")])
    assert evaluate(project)["results"]["results"][0]["prompt"]["raw"] == '[{"role":"user","content":"x"}]'
