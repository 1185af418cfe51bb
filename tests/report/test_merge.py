"""`stilltrue report`: shards merge to the whole run, and nothing less passes for it."""

import random

import pytest
from helpers.claims import claim as fixture_claim
from helpers.sample_reports import changed, check, claim, entry, evaluation, matrix, result


def split(report, count):
    entries = report["entries"]
    return [
        report | check(*entries[index::count]) | {"entries": entries[index::count], "shard": shard(index + 1, count)}
        for index in range(count)
    ]


def shard(index, count):
    return {"index": index, "count": count, "run": "abc"}


def merge(project, reports, *arguments, exit):
    names = [project.write(f"{index}.json", report).name for index, report in enumerate(reports, 1)]
    return project.run("report", *names, "-o", "merged.json", *arguments, exit=exit)


@pytest.mark.parametrize("seed", range(12))
def test_shards_of_a_check_merge_to_the_whole_run_in_any_order(project, seed):
    chance = random.Random(seed)
    kinds = [("verified", claim("a"))] * 6 + [("regressed", changed("a")), ("error", claim("a", "error"))]
    whole = check(*(entry(f"KB{n}", *chance.choice(kinds)) for n in range(chance.randint(1, 12))), accepted=False)
    shards = split(whole, chance.randint(1, 8))
    chance.shuffle(shards)
    merge(project, shards, exit=whole["exit"])
    assert project.json("merged.json") == whole | {"shard": None}


ONE, TWO = split(check(entry("KB1", "verified", claim("a")), entry("KB2", "verified", claim("a"))), 2)


@pytest.mark.parametrize(
    ("reports", "message"),
    [
        ([], "no report is named"),
        ([ONE], "shard 2 of 2 is missing"),
        ([ONE | {"shard": shard(2, 10000)}], "shards 1, 3, 4, 5, 6, 7, 8, 9 and more of 10000 are missing"),
        ([ONE, TWO, ONE], "shard 1 is repeated, in 1.json and 3.json"),
        ([ONE, TWO | {"shard": shard(2, 3)}], "one is a shard of 2 and the other of 3"),
        ([ONE, TWO | {"shard": shard(2, 2) | {"run": "x"}}], "1.json and 2.json are not shards of one run"),
        ([ONE, TWO | {"mellea": "0.8.0"}], "they tested mellea 0.7.0 and 0.8.0"),
        ([ONE, TWO | {"versions": {"mellea": "0.7.0", "pydantic": "3"}}], "they ran with pydantic 2.12 and 3"),
        ([ONE, TWO | {"against": None}], "compared with different versions"),
        ([ONE, evaluation(shard=shard(2, 2))], "one is from check and the other from eval"),
        ([ONE, TWO | {"interrupted": True}], "2.json is from a run that was interrupted"),
        ([ONE, TWO | {"entries": ONE["entries"]}], "one is missing or repeated at KB1"),
        ([ONE | {"entries": []}, TWO], "one is missing or repeated at KB2"),
        ([ONE, check()], "2.json is a whole run, not a shard"),
        ([evaluation(result(0, "a"), shard=shard(index, 2)) for index in (1, 2)], "test 1 is repeated"),
        ([ONE, TWO | {"format": 2}], "2.json has report format 2, and this stilltrue reads format 1"),
        ([[]], "1.json is not a report of stilltrue"),
        ([{"format": 1, "mellea": "0.7.0", "entries": {}}], "1.json is not a report of stilltrue"),
        ([b'{"format": 1, "comm'], "1.json:1"),
        ([check() | {"exit": None}], "'exit' must be a whole number from 0 to 255"),
        ([check() | {"exit": 256}], "'exit' must be a whole number from 0 to 255"),
        ([check() | {"entries": [1]}], "'id' must be text"),
        ([ONE | {"shard": shard(3, 2)}], "'index' must be a whole number from 1 to 2"),
        ([evaluation(result(0, "a", prompt=1))], "'promptIdx' must be a whole number from 0 to 0"),
        ([matrix() | {"rows": None}], "'rows' must be a list"),
    ],
)
def test_what_is_not_one_whole_run_is_refused(project, reports, message):
    done = merge(project, reports, exit=1)
    assert message in done.stderr
    assert done.stdout == ""
    assert not (project.path / "merged.json").exists()


@pytest.mark.parametrize(
    ("report", "arguments", "message"),
    [
        (check(), ["--dry-run"], "--dry-run goes with --stamp"),
        (check(), ["--kb", "KB.md"], "--kb goes with --stamp"),
        (check(), ["--stamp"], "cannot read KB.md"),
        (check(kb=None), ["--stamp"], "this run had none"),
        (evaluation(), ["--stamp"], "--stamp needs a report of check, not of eval"),
    ],
)
def test_a_stamp_that_cannot_be_made_is_refused(project, report, arguments, message):
    assert message in merge(project, [report], *arguments, exit=1).stderr


def test_real_shards_merge_and_stamp_as_one_run_does(project, checker):
    titles = ["KB1: One", "KB2: Two", "Purple Elephant"]
    original = "".join(f"## {title}\n\nText.\n\nLast-validated: 2020-01-01\n\n" for title in titles)
    kb = project.write("fixtures/known-behaviours.md", original)
    checker.fixture("KB1", fixture_claim("a"))
    checker.fixture("KB2", fixture_claim("b", expect=2))
    checker.fixture("KB10", fixture_claim("c"), heading="Purple Elephant")
    checker.run("--accept", "--filter", "KB1", "--filter", "KB10")
    whole = checker.run("--stamp", exit=100).report
    stamped = kb.read_text()
    assert stamped.count("2020-01-01") == 1

    kb.write_text(original)
    shards = [checker.run("--shard", f"{index}/2", exit=None).report for index in (2, 1)]
    assert "+++ fixtures/known-behaviours.md" in merge(project, shards, "--stamp", "--dry-run", exit=100).stdout
    assert kb.read_text() == original
    merge(project, shards, "--stamp", exit=100)
    assert kb.read_text() == stamped
    merged = project.json("merged.json")
    assert merged == whole | {"started": merged["started"], "seconds": merged["seconds"]}


def without_times(item):
    if isinstance(item, list):
        return [without_times(one) for one in item]
    if not isinstance(item, dict):
        return item
    varying = {"evalId", "timestamp", "metadata", "outputPath", "durationMs", "latencyMs", "totalLatencyMs"}
    return {key: without_times(value) for key, value in item.items() if key not in varying}


@pytest.mark.parametrize("seed", range(8))
def test_real_shards_of_an_eval_merge_to_the_whole_run(project, seed):
    chance = random.Random(seed)

    def test(number):
        wanted = chance.choice(["number"] * 6 + ["Say", "absent", ""])
        return {"vars": {"n": number}, "assert": [{"type": "contains", "value": wanted, "metric": f"m{number % 2}"}]}

    config = {"prompts": ["Say number {{n}}", "Tell number {{n}}"], "providers": ["echo"]}
    size, count = chance.randint(1, 12), chance.randint(2, 5)
    project.write("promptfooconfig.yaml", config | {"tests": [{"vars": {"n": number}} for number in range(size)]})
    project.run("eval", "-o", "earlier.json")
    project.write("promptfooconfig.yaml", config | {"tests": [test(number) for number in range(size)]})
    gate = chance.choice([[], ["--repeat", 3, "--min-pass-rate", 0.5]])

    def run(*arguments):
        project.run("eval", "--against", "earlier.json", "-o", "out.json", *gate, *arguments, exit=None)
        return project.json("out.json")

    whole = run()
    shards = [run("--shard", f"{index}/{count}") for index in chance.sample(range(1, count + 1), count)]
    merge(project, shards, exit=whole["exit"])
    assert without_times(project.json("merged.json")) == without_times(whole)


@pytest.mark.parametrize("edited", ["want.txt", "model.py"])
def test_shards_of_an_eval_that_read_other_files_are_refused(project, edited):
    project.write("want.txt", "hi")
    project.write("model.py", "def call_api(prompt, options, context):\n    return {'output': prompt}\n")
    tests = [{"vars": {"n": n}, "assert": [{"type": "equals", "value": "file://want.txt"}]} for n in range(2)]
    project.write("promptfooconfig.yaml", {"prompts": ["hi"], "providers": ["file://model.py"], "tests": tests})
    for index in (1, 2):
        project.run("eval", "--shard", f"{index}/2", "-o", f"{index}.json")
    project.run("report", "1.json", "2.json")
    project.write(edited, project.read(edited) + "\n")
    project.run("eval", "--shard", "2/2", "-o", "2.json")
    assert "their input files or options differ" in project.run("report", "1.json", "2.json", exit=1).stderr
