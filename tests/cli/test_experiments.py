"""Experiments, with real mellea and a model server whose answers the test controls."""

import json

import pytest
from upstream import MODEL, Reply, upstream  # noqa: F401

ASK = """m.instruct(f"{vars.get('arm', 'plain')} {vars['n']}").value"""
ARMS = {"treatment": {"vars": {"arm": "treatment"}}, "control": {"vars": {"arm": "control"}}}
SAME_ARMS = {"treatment": {"vars": {"unused": 1}}, "control": {}}


def numbers(count):
    return [{"n": n} for n in range(count)]


def say_yes(**below):
    """A model that says yes to the samples below a number, which is given for each arm."""

    def text(request):
        arm, number = request.prompt.split()
        return f"{'yes' if int(number) < below[arm] else 'no'} to {arm}"

    return text


def write_fixture(project, **keys):
    claim = {"id": "trial", "probe": ASK, "assert": [{"type": "contains", "value": "yes"}]} | keys
    project.write("fixtures/kb.yaml", {"entry": "KB1", "tests": [{k: v for k, v in claim.items() if v is not None}]})


@pytest.fixture
def check(project, mellea_python, upstream):
    """Writes the fixture, if it is given keys, runs it, and returns the claim's result."""

    def run(mode="live", exit=0, **keys):
        if keys:
            write_fixture(project, **keys)
        source = ["--upstream", upstream.url, "--model", MODEL] if mode != "replay" else []
        done = project.run("check", "--python", mellea_python, "--mode", mode, *source, "-o", "r.json", exit=exit)
        entry = project.json("r.json")["entries"][0]
        return entry["claims"][0] | {"verdict": entry["verdict"], "stdout": done.stdout}

    return run


def counts(claim):
    return [(arm["successes"], arm["samples"], arm["errors"]) for arm in claim["experiment"]["arms"]]


def seeds(upstream):
    return {call.prompt: call.json["options"]["seed"] for call in upstream.calls}


def test_comparison_is_recorded_and_replays_with_counts_and_intervals(check, upstream):
    upstream.text = say_yes(treatment=9, control=3)
    recorded = check("record", samples=numbers(10), arms=ARMS)
    replayed = check("replay")

    assert len(upstream.calls) == 20
    assert (recorded["evidence"], replayed["evidence"]) == ("live", "replayed")
    assert (replayed["outcome"], replayed["verdict"], replayed["model"]["name"]) == ("holds", "verified", MODEL)
    assert replayed["experiment"] == recorded["experiment"]
    assert counts(replayed) == [(9, 10, 0), (3, 10, 0)]
    assert replayed["experiment"]["difference"] == pytest.approx(
        {"estimate": 0.6, "low": 0.1705, "high": 0.8090}, abs=1e-4
    )
    assert "treatment 9/10, control 3/10" in replayed["observed"]
    assert replayed["samples"][-1] == {
        "arm": "control",
        "vars": {"n": 9},
        "seed": seeds(upstream)["control 9"],
        "success": False,
        "replies": ["no to control"],
    }


@pytest.mark.once
@pytest.mark.parametrize(
    ("treatment", "control", "outcome", "verdict", "exit"),
    [
        (3, 2, "inconclusive", "inconclusive", 0),
        (0, 0, "inconclusive", "inconclusive", 0),
        (0, 4, "fails", "disputed", 100),
    ],
)
def test_comparison_that_shows_no_gain_is_not_verified(check, upstream, treatment, control, outcome, verdict, exit):
    upstream.text = say_yes(treatment=treatment, control=control)
    claim = check(samples=numbers(4), arms=ARMS, exit=exit)
    assert (claim["outcome"], claim["verdict"]) == (outcome, verdict)


@pytest.mark.once
@pytest.mark.parametrize(
    ("rate", "successes", "outcome"),
    [
        ({"min": 0.5}, 4, "holds"),
        ({"min": 0.6}, 4, "inconclusive"),
        ({"max": 0.5}, 4, "fails"),
        ("at-least-once", 1, "holds"),
        ("at-least-once", 0, "inconclusive"),
    ],
)
def test_one_arm_is_decided_on_its_rate(check, upstream, rate, successes, outcome):
    upstream.text = say_yes(plain=successes)
    claim = check(samples=numbers(4), rate=rate, exit=100 if outcome == "fails" else 0)
    assert (claim["outcome"], counts(claim)) == (outcome, [(successes, 4, 0)])


def test_seed_belongs_to_the_sample_so_a_new_row_records_only_itself(check, upstream):
    check("fill", samples=numbers(2), arms=ARMS)
    check("fill", samples=[{"n": 7}, *reversed(numbers(2))], arms=ARMS)

    sent = seeds(upstream)
    assert len(upstream.calls) == 6
    assert len(set(sent.values())) == 3
    assert all(sent[f"treatment {n}"] == sent[f"control {n}"] for n in (0, 1, 7))


def test_arm_overrides_sample_which_overrides_claim(check, upstream):
    check(
        vars={"a": "claim", "b": "claim", "c": "claim"},
        samples=[{"b": "sample", "c": "sample"}],
        probe="m.instruct(' '.join(vars[name] for name in 'abc')).value",
        arms={"treatment": {"vars": {"c": "arm"}}, "control": {"probe": "m.instruct('its own probe').value"}},
    )
    assert set(seeds(upstream)) == {"claim sample arm", "its own probe"}


@pytest.mark.once
def test_samples_files_give_what_the_inline_list_gives(project, check, upstream):
    samples = [{"n": "1", "arm": "café,"}, {"n": "2", "arm": "{{x"}]
    project.write("fixtures/in/rows.CSV", '\ufeffarm;n\r\ncafé,;1\r\n\r\n"{{x";2\r\n'.encode())
    project.write("fixtures/in/rows.jsonl", "\n".join(map(json.dumps, samples)))
    keys = {"rate": "at-least-once", "probe": "m.chat(vars['arm'] + vars['n']).content"}

    inline = check("record", samples=samples, **keys)
    for source in ["in/rows.CSV", "file://in/rows.jsonl"]:
        assert check("replay", samples=source, **keys)["samples"] == inline["samples"]
    assert set(seeds(upstream)) == {"café,1", "{{x2"}


def test_identical_requests_fail_without_sampling(check, upstream):
    claim = check(samples=numbers(3), arms=SAME_ARMS, exit=100)
    assert (claim["outcome"], claim["reason"], claim["evidence"]) == ("fails", "identical requests", "scripted")
    assert upstream.calls == []


@pytest.mark.once
def test_arms_that_differ_only_in_a_later_sample_are_sampled(check, upstream):
    claim = check(samples=numbers(2), arms=ARMS, probe="m.instruct(vars['arm'] if vars['n'] else 'same').value")
    assert counts(claim) == [(0, 2, 0), (0, 2, 0)]


@pytest.mark.once
def test_identical_requests_fail_after_sampling_if_the_probe_cannot_be_rehearsed(check, upstream):
    upstream.text = lambda request: json.dumps({"answer": "yes"})
    claim = check(samples=numbers(2), arms=SAME_ARMS, probe=f"import json; json.loads({ASK})['answer']", exit=100)
    assert (claim["reason"], len(upstream.calls)) == ("identical requests", 4)


@pytest.mark.once
def test_arms_that_part_only_after_a_real_reply_can_skip_the_rehearsal(check, upstream):
    upstream.text = lambda request: "yes" if request.prompt == "treatment" else "again"
    probe = "m.instruct(vars['arm']).value if m.instruct(str(vars['n'])).value == 'again' else ''"
    assert "rehearse: false" in check(samples=numbers(3), arms=ARMS, probe=probe, exit=100)["observed"]
    assert check(samples=numbers(3), arms=ARMS, probe=probe, rehearse=False)["outcome"] == "holds"


@pytest.mark.once
@pytest.mark.parametrize(("count", "outcome", "exit"), [(16, "fails", 100), (4, "inconclusive", 0)])
def test_identical_replies_are_no_effect(check, upstream, count, outcome, exit):
    upstream.text = lambda request: ["yes", "no"][int(request.prompt.split()[1]) % 2]
    claim = check(samples=numbers(count), arms=ARMS, exit=exit)
    assert claim["outcome"] == outcome
    assert claim["experiment"]["note"].startswith("no effect")


@pytest.mark.once
def test_probe_that_favours_an_arm_earns_nothing_from_identical_replies(check, upstream):
    upstream.text = lambda request: "same"
    claim = check(samples=numbers(3), arms=ARMS, probe=f"{ASK}; 'yes' if vars['arm'] == 'treatment' else 'no'")
    assert (counts(claim), claim["outcome"]) == ([(3, 3, 0), (0, 3, 0)], "inconclusive")


def test_one_prompt_with_many_seeds_decides_nothing(check, upstream):
    upstream.text = lambda request: "yes" if request.prompt == "treatment" else "no"
    claim = check(samples=numbers(3), arms=ARMS, probe="m.instruct(vars['arm']).value")
    assert (counts(claim), claim["outcome"]) == ([(3, 3, 0), (0, 3, 0)], "inconclusive")
    assert "not independent" in claim["observed"]


def test_error_is_not_a_sample_and_the_rest_decide_nothing(check, upstream):
    upstream.text = say_yes(plain=9)
    upstream.handler = lambda request: Reply({"error": "too long"}, status=400) if request.prompt == "plain 2" else None
    claim = check(samples=numbers(5), rate={"min": 0.3}, exit=101)
    assert (claim["outcome"], counts(claim)) == ("error", [(4, 4, 1)])
    assert claim["problem"].startswith("the sample at kb.yaml:")


@pytest.mark.once
def test_missing_recording_is_met_once_and_says_how_to_record(check):
    claim = check("replay", samples=numbers(30), arms=ARMS, exit=101)
    assert counts(claim) == [(0, 0, 1), (0, 0, 1)]
    assert "--mode fill" in claim["problem"]


@pytest.mark.once
@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ({"probe": "'no'"}, "the probe called no model"),
        ({"probe": f"{ASK}; 1 / 0"}, "the probe raised ZeroDivisionError"),
        ({"probe": f"{ASK}; 1 / 0", "assert": [{"type": "raises", "value": "KeyError"}]}, "raised ZeroDivisionError"),
        ({"assert": [{"type": "equals", "at": "calls[0].txet", "value": "yes"}]}, "calls[0].txet selects nothing"),
    ],
)
def test_broken_probe_is_no_evidence_of_a_low_rate(check, keys, problem):
    claim = check(samples=numbers(4), rate={"max": 0.5}, exit=101, **keys)
    assert problem in claim["problem"]


@pytest.mark.once
def test_expected_exception_is_a_success(check, upstream):
    upstream.text = lambda request: request.prompt.split()[1]
    keys = {"probe": f"1 / int({ASK})", "assert": [{"type": "raises", "value": "ZeroDivisionError"}]}
    assert counts(check(samples=numbers(3), rate="at-least-once", **keys)) == [(1, 3, 0)]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"samples": None}, "an experiment needs samples"),
        ({"samples": []}, "there are no samples here"),
        ({"samples": 40}, "samples must be a list, or the name of a CSV or JSONL file"),
        ({"samples": ["text"]}, "a sample must be a map"),
        ({"samples": [{"a": 1, "b": {"c": 1, "d": 2}}, {"b": {"d": 2, "c": 1.0}, "a": 1}]}, "repeats the one on line"),
        ({"samples": "twice.csv"}, "repeats the one on line 2\n  fixtures/twice.csv:4"),
        ({"samples": "gone.csv"}, "there is no samples file fixtures/gone.csv"),
        ({"samples": "rows.xlsx"}, "must be .csv or .jsonl"),
        ({"samples": numbers(10_001)}, "more than the limit of 10000"),
        ({"replies": ["yes"]}, "cannot have scripted replies"),
        ({"arms": None}, "nothing says what these samples should show"),
        ({"rate": "at-least-once"}, "either arms or a rate"),
        ({"arms": ["treatment"]}, "arms must be a map"),
        ({"arms": {"treatment": {}}}, "the arm 'control' is missing"),
        ({"arms": {"treatment": {}, "contrl": {}}}, "did you mean 'control'"),
        ({"arms": {"treatment": {"var": {}}, "control": {}}}, "did you mean 'vars'"),
        ({"arms": {"treatment": {"vars": [1]}, "control": {}}}, "vars must be a map"),
        ({"arms": {"treatment": {"probe": "1"}, "control": {}}, "probe": None}, "neither the arm 'control' nor"),
        ({"rehearse": "no"}, "rehearse must be"),
        ({"arms": None, "rate": "at-least-once", "rehearse": False}, "rehearse applies only"),
        ({"arms": None, "rate": 0.8}, "rate must be at-least-once, or a map with min or max"),
        ({"arms": None, "rate": {"min": 0}}, "above 0 and below 1"),
        ({"arms": None, "rate": {"max": 80}}, "above 0 and below 1"),
        ({"arms": None, "rate": {"min": 0.6, "max": 0.4}}, "min must be below its max"),
    ],
)
def test_unsound_experiment_is_refused(project, keys, message):
    project.write("fixtures/twice.csv", "n\n1\n2\n1\n")
    write_fixture(project, **{"samples": numbers(2), "arms": ARMS} | keys)
    assert message in project.run("check", exit=1).stderr
