"""Pass rates over repeats, comparison with an earlier run, and shards."""

import pytest
from helpers.configs import case, evaluate, rows, write_config

# Its output is "yes" in the first `a` repeats.
FLAKY = "{{ 'yes' if __repeatIndex < a else 'no' }}"


def rates(report):
    return [(rate["description"], rate["passed"], rate["runs"], rate["pass"]) for rate in report["passRates"]]


def changes(report):
    return [(change["description"], change["before"], change["now"]) for change in report["regressions"]]


def test_each_test_must_meet_the_pass_rate_by_itself(project):
    write_config(project, prompts=[FLAKY], tests=[case(10, "yes"), case(7, "yes")])
    report = evaluate(project, "--repeat", 10, "--min-pass-rate", 0.8, exit=100)
    assert rates(report) == [("a=10", 10, 10, True), ("a=7", 7, 10, False)]
    evaluate(project, "--repeat", 10, "--min-pass-rate", 0.7)
    evaluate(project, "--repeat", 10, "--min-pass-rate", 0.8, env={"PROMPTFOO_PASS_RATE_THRESHOLD": "0"}, exit=100)


def test_a_tests_own_rate_excuses_no_other_test(project):
    lenient = case(["1", "2"], "yes", options={"repeat": 2, "minPassRate": 0.5})
    write_config(project, prompts=[FLAKY], tests=[lenient])
    assert rates(evaluate(project)) == [("a=1", 1, 2, True), ("a=2", 2, 2, True)]
    write_config(project, prompts=[FLAKY], tests=[lenient, case(0, "yes")])
    evaluate(project, exit=100)


def test_an_error_counts_against_the_pass_rate(project):
    write_config(project, prompts=["{{ nope() if __repeatIndex else 'yes' }}"], tests=[case(1, "yes")])
    assert rates(evaluate(project, "--repeat", 3, "--min-pass-rate", 0.5, exit=100)) == [("a=1", 1, 3, False)]


def test_against_lists_only_what_got_worse(project):
    write_config(project, prompts=["old {{a}}"], tests=[case("a", "old"), case("b", "new"), case("c", "z"), case("d")])
    evaluate(project, output="old.json", exit=100)
    tests = [case("added", "z"), case("d"), case("c", "z"), case("b", "new"), case("a", "old")]
    write_config(project, prompts=["new {{a}}"], tests=tests)
    done = project.run("eval", "--against", "old.json", "-o", "old.json", exit=100)
    assert changes(project.json("old.json")) == [("a=a", "pass", "fail")]
    assert "pass → fail" in done.stdout
    assert "nothing to compare with 1 of" in done.stderr


def test_against_pairs_columns_by_name_and_tests_by_their_assertions(project):
    tests = [case("x", "1"), case("x", "2")]
    write_config(project, prompts=[{"raw": "1", "label": "one"}, {"raw": "2", "label": "two"}], tests=tests)
    evaluate(project, output="old.json", exit=100)
    write_config(project, prompts=[{"raw": "2", "label": "two"}, {"raw": "2", "label": "one"}], tests=tests)
    [change] = evaluate(project, "--against", "old.json", exit=100)["regressions"]
    assert (change["prompt"], change["testIdx"]) == ("one", 0)


def test_against_compares_rates_over_repeats(project):
    write_config(project, prompts=[FLAKY], tests=[case(2, "yes"), case(9, "yes")])
    evaluate(project, "--repeat", 2, output="old.json")
    report = evaluate(project, "--repeat", 4, "--against", "old.json", exit=100)
    assert changes(report) == [("a=2", "2 of 2 passed", "2 of 4 passed")]


def without_times(report):
    for row in rows(report):
        del row["latencyMs"]
    for prompt in report["results"]["prompts"]:
        del prompt["metrics"]["totalLatencyMs"]
    del report["results"]["stats"]["durationMs"], report["results"]["timestamp"], report["evalId"]
    return report


@pytest.mark.parametrize(("rate", "code"), [(0.3, 0), (0.6, 100)])
def test_merged_shards_equal_the_whole_run(project, rate, code):
    scored = {"assert": [{"type": "contains", "value": "yes", "metric": "m"}]}
    derived = [{"name": "share", "value": "m / __count"}]
    tests = [case(["1", "2", "3"]), case(3)]
    write_config(project, prompts=[FLAKY, "yes"], defaultTest=scored, derivedMetrics=derived, tests=tests)
    flags = ["--repeat", 3, "--min-pass-rate", rate]
    whole = evaluate(project, *flags, exit=code)
    shards = [evaluate(project, *flags, "--shard", f"{i}/5", output=f"{i}.json", exit=None) for i in range(1, 6)]

    assert [{row["testIdx"] for row in rows(shard)} for shard in shards] == [
        {0, 3, 6},
        {1, 4, 7},
        {2, 5, 8},
        {9, 10, 11},
        set(),
    ]
    project.run("report", *(f"{i}.json" for i in range(5, 0, -1)), "-o", "merged.json", exit=code)
    assert without_times(project.json("merged.json")) == without_times(whole)


@pytest.mark.parametrize("other", [["--var", "b=1"], ["--repeat", 2], ["-n", 1], ["-p", "other"]])
def test_shards_of_different_runs_do_not_merge(project, other):
    write_config(project, tests=[case("x"), case("y")])
    evaluate(project, "--shard", "1/2", output="1.json")
    evaluate(project, "--shard", "2/2", *other, output="2.json")
    assert "not shards of one run" in project.run("report", "1.json", "2.json", exit=1).stderr
