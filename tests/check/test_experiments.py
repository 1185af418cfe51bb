"""Experiments, with real mellea and a model server whose answers the test controls.

Importing mellea is most of a run's cost, so each test runs several claims at once.
"""

import json

import pytest
from helpers.upstream import MODEL, Reply

# The model says yes to the first `yes` samples of an arm.
ASK = """m.instruct(f"{vars['arm']} {vars['n']} {vars['yes']}").value"""


def answer(request):
    arm, number, yes = request.prompt.split()
    return f"{'yes' if int(number) < int(yes) else 'no'} to {arm}"


def arms(treatment, control, names=("treatment", "control")):
    return {
        "treatment": {"vars": {"arm": names[0], "yes": treatment}},
        "control": {"vars": {"arm": names[1], "yes": control}},
    }


ARMS = arms(9, 0)
SAME_ARMS = {"treatment": {"vars": {"unused": 1}}, "control": {}}


def numbers(count):
    return [{"n": n} for n in range(count)]


def experiment(id, count, yes=0, **keys):
    says_yes = [{"type": "contains", "value": "yes"}]
    return {
        "id": id,
        "samples": numbers(count),
        "vars": {"arm": id, "yes": yes},
        "probe": ASK,
        "assert": says_yes,
    } | keys


@pytest.fixture
def check(checker, upstream):
    upstream.text = answer

    def run(*tests, mode="live", exit=0, flags=()):
        checker.fixture("KB1", *tests)
        source = [] if mode == "replay" else ["--upstream", upstream.url, "--model", MODEL]
        return checker.run("--mode", mode, *source, *flags, exit=exit)

    return run


def counts(claim):
    return [(arm["successes"], arm["samples"], arm["errors"]) for arm in claim["experiment"]["arms"]]


def seeds(upstream):
    return {call.prompt: call.json["options"]["seed"] for call in upstream.calls}


def test_comparison_is_recorded_and_replays_with_counts_and_intervals(check, upstream):
    gain = experiment("gain", 20, arms=arms(18, 6))
    recorded = check(gain, mode="record", flags=["--accept"]).claims["gain"]
    run = check(gain, mode="replay")
    replayed = run.claims["gain"]

    assert len(upstream.calls) == 40
    assert (recorded["evidence"], replayed["evidence"]) == ("live", "replayed")
    assert (replayed["outcome"], run.verdicts["KB1"], replayed["model"]["name"]) == ("holds", "verified", MODEL)
    assert replayed["experiment"] == recorded["experiment"]
    assert counts(replayed) == [(18, 20, 0), (6, 20, 0)]
    difference = {"estimate": 0.6, "low": 0.3027, "high": 0.7705}
    assert replayed["experiment"]["difference"] == pytest.approx(difference, abs=1e-4)
    assert "treatment 18/20, control 6/20" in replayed["observed"]
    assert replayed["samples"][-1] == {
        "arm": "control",
        "vars": {"n": 19},
        "seed": seeds(upstream)["control 19 6"],
        "success": False,
        "replies": ["no to control"],
    }


@pytest.mark.once
def test_outcome_follows_the_interval_and_not_the_counts(check):
    run = check(
        experiment("too-few", 5, arms=arms(5, 0)),
        experiment("loss", 20, arms=arms(0, 9)),
        experiment("above-min", 4, yes=4, rate={"min": 0.5}),
        experiment("perhaps-above-min", 4, yes=4, rate={"min": 0.6}),
        experiment("above-max", 4, yes=4, rate={"max": 0.5}),
        experiment("once", 2, yes=1, rate="at-least-once"),
        experiment("never", 2, yes=0, rate="at-least-once"),
        exit=100,
    )
    assert run.outcomes == {
        "too-few": "inconclusive",
        "loss": "fails",
        "above-min": "holds",
        "perhaps-above-min": "inconclusive",
        "above-max": "fails",
        "once": "holds",
        "never": "inconclusive",
    }
    assert run.claims["above-max"]["failures"] == ["expected it at most 50%, found 4/4, 95% interval 0.510 to 1.000"]


@pytest.mark.once
def test_seed_belongs_to_the_sample_so_a_new_row_records_only_itself(check, upstream):
    check(experiment("rows", 2, arms=arms(0, 0)), mode="fill")
    check(experiment("rows", 2, arms=arms(0, 0), samples=[{"n": 7}, {"n": 1}, {"n": 0}]), mode="fill")

    sent = seeds(upstream)
    assert len(upstream.calls) == 6
    assert len(set(sent.values())) == 3
    assert all(sent[f"treatment {n} 0"] == sent[f"control {n} 0"] for n in (0, 1, 7))


def test_vars_come_from_the_claim_then_the_sample_then_the_arm(project, check, upstream):
    upstream.text = lambda request: request.prompt
    samples = [{"b": "café,", "c": "1"}, {"b": "{{x", "c": "2"}]
    project.write("fixtures/in/rows.CSV", '\ufeffc;b\r\n1;café,\r\n\r\n2;"{{x"\r\n'.encode())
    project.write("fixtures/in/rows.jsonl", "\n".join(map(json.dumps, samples)))
    keys = {
        "vars": {"a": "claim", "b": "claim", "c": "claim"},
        "probe": "m.chat(' '.join(vars[name] for name in 'abc')).content",
        "arms": {"treatment": {"vars": {"c": "arm"}}, "control": {"probe": "m.chat(vars['c']).content"}},
    }
    sources = {"inline": samples, "csv": "in/rows.CSV", "jsonl": "file://in/rows.jsonl"}
    claims = check(*(experiment(id, 0, samples=source, **keys) for id, source in sources.items())).claims

    replies = [sample["replies"] for sample in claims["inline"]["samples"]]
    assert replies == [["claim café, arm"], ["1"], ["claim {{x arm"], ["2"]]
    assert "# control\nm.chat(vars['c'])" in claims["inline"]["probe"]
    assert claims["csv"]["samples"] == claims["jsonl"]["samples"] == claims["inline"]["samples"]


def test_identical_requests_fail_without_sampling(check, upstream):
    claim = check(experiment("same", 3, arms=SAME_ARMS), exit=100).claims["same"]
    assert (claim["outcome"], claim["reason"], claim["evidence"]) == ("fails", "identical requests", "scripted")
    assert "rehearse: false" in claim["observed"]
    assert upstream.calls == []


@pytest.mark.once
def test_model_is_sampled_when_a_rehearsal_cannot_settle_it(check):
    later_sample = f"{ASK} if vars['n'] else m.instruct('same 0 0').value"
    needs_real_reply = f"{ASK}.split()[2]"
    later_call = f"{ASK} if m.instruct(f\"first {{vars['n']}} 0\").value == 'no to first' else ''"
    claims = check(
        experiment("later-sample", 2, arms=ARMS, probe=later_sample),
        experiment("needs-real-reply", 2, arms=SAME_ARMS, probe=needs_real_reply),
        experiment("later-call", 3, arms=ARMS, probe=later_call, rehearse=False),
        exit=100,
    ).claims

    assert counts(claims["later-sample"]) == [(1, 2, 0), (0, 2, 0)]
    assert claims["needs-real-reply"]["reason"] == "identical requests"
    assert claims["needs-real-reply"]["evidence"] == "live"
    assert counts(claims["later-call"]) == [(3, 3, 0), (0, 3, 0)]


@pytest.mark.once
def test_identical_replies_or_repeated_inputs_never_hold(check):
    unheard = {"arms": arms(8, 9, names=("same", "same"))}
    unheard_by_many = {"arms": arms(99, 98, names=("same", "same"))}
    run = check(
        experiment("few", 2, **unheard),
        experiment("biased-probe", 20, probe=f"{ASK} if vars['yes'] == 99 else ({ASK} and '')", **unheard_by_many),
        experiment("one-prompt", 3, arms=ARMS, probe=f"vars['n'] = 0; {ASK}"),
        exit=100,
    )
    assert run.outcomes == {"biased-probe": "fails"} | dict.fromkeys(["few", "one-prompt"], "inconclusive")
    assert "no effect" in run.claims["biased-probe"]["observed"]
    assert "needs 20 samples" in run.claims["few"]["observed"]
    assert "not independent" in run.claims["one-prompt"]["observed"]
    assert counts(run.claims["biased-probe"]) == [(20, 20, 0), (0, 20, 0)]
    assert counts(run.claims["one-prompt"]) == [(3, 3, 0), (0, 3, 0)]


def test_what_goes_wrong_is_not_a_sample_and_the_rest_decide_nothing(check, upstream):
    refusal = Reply({"error": "too long"}, status=400)
    upstream.text = lambda request: refusal if request.prompt == "refused 2 9" else answer(request)
    low = {"rate": {"max": 0.5}}
    divide = {"probe": f"{ASK}; 1 / vars['n']"}
    claims = check(
        experiment("refused", 4, yes=9, rate={"min": 0.3}),
        experiment("no-call", 4, probe="'no'", **low),
        experiment("raises", 4, **divide, **low),
        experiment("raises-another", 4, **divide, **low, **{"assert": [{"type": "raises", "value": "KeyError"}]}),
        experiment("misspelt", 4, **low, **{"assert": [{"type": "equals", "at": "calls[0].txet", "value": "yes"}]}),
        experiment(
            "expected",
            2,
            rate="at-least-once",
            **divide,
            **{"assert": [{"type": "raises", "value": "ZeroDivisionError", "message": "by zero"}]},
        ),
        exit=101,
    ).claims

    assert (claims["refused"]["outcome"], counts(claims["refused"])) == ("error", [(3, 3, 1)])
    assert claims["refused"]["problem"].startswith("the sample at kb1.yaml:")
    assert "the probe called no model" in claims["no-call"]["problem"]
    assert "the probe raised ZeroDivisionError" in claims["raises"]["problem"]
    assert "the probe raised ZeroDivisionError" in claims["raises-another"]["problem"]
    assert "calls[0].txet selects nothing" in claims["misspelt"]["problem"]
    assert (claims["expected"]["outcome"], counts(claims["expected"])) == ("holds", [(1, 2, 0)])


@pytest.mark.once
def test_missing_recording_is_met_once_and_says_how_to_record(check):
    claim = check(experiment("new", 30, arms=ARMS), mode="replay", exit=101).claims["new"]
    assert counts(claim) == [(0, 0, 1), (0, 0, 1)]
    assert "--mode fill" in claim["problem"]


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
    test = experiment("trial", 2, arms=ARMS) | keys
    test = {key: value for key, value in test.items() if value is not None}
    project.write("fixtures/kb1.yaml", {"entry": "KB1", "tests": [test]})
    assert message in project.run("check", exit=1).stderr
