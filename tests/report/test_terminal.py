"""What is printed: the answer, the findings, and the manners of a terminal, a log and GitHub Actions."""

import re

import pytest
from helpers.claims import claim as fixture_claim
from helpers.read_reports import COLOUR, on_terminal, width
from helpers.sample_reports import (
    LONG,
    changed,
    check,
    claim,
    disputed,
    entry,
    evaluation,
    eventful_check,
    hostile_reports,
    matrix,
    render,
    result,
)

FINE = entry("KB1", "verified", claim("a"), claim("b", evidence="replayed"))


def test_a_run_in_which_all_is_well_is_short(project):
    assert render(project, check(FINE)).stdout.splitlines() == [
        "mellea 0.7.0 against 0.6.0",
        "",
        "KB1  verified  2 hold  scripted, replayed  about KB1",
        "",
        "1 entry: 1 verified. 2 claims in 1.5 s.",
        "Does the KB still hold on mellea 0.7.0? Yes. 2 claims were compared, and none changed.",
        "That covers the KB alone. To see what this mellea changes for your programs:",
        "  stilltrue compare 0.6.0 0.7.0 YOUR_PROGRAMS",
    ]


@pytest.mark.parametrize(
    ("report", "answer"),
    [
        (check(FINE, whole=False), "? Yes, as far as tested."),
        (check(FINE, entry("KB2", "untested")), "? Not confirmed."),
        (check(FINE, entry("KB2", "unreviewed", claim("n", baseline=None, change="new"))), "? Not confirmed."),
        (check(FINE, entry("KB2", "inconclusive", claim("n", change="other-model"))), "1 entry is not verified."),
        (check(entry("KB3", "disputed", disputed("d"))), "? Not as written. 1 claim was compared, and none changed."),
        (check(entry("KB1", "verified", claim("n", baseline=None)), against=None), "? Cannot tell. No claim had a"),
        (check(FINE, entry("KB2", "error", claim("e", "error"))), "? Cannot tell. 1 claim could not be run."),
        (check(FINE | {"exit": 101, "not_compared": 2}), "? Cannot tell. 2 claims could not be run on mellea 0.6.0"),
        (check(FINE, exit=101), "? Cannot tell. The run ended with exit code 101."),
        (check(FINE, entry("KB2", "regressed", changed("c"))), "? No. 1 claim changed, in KB2."),
        (check(entry("KB2", "disputed", disputed("d", change="new"), exit=100)), "? No. 1 new claim fails, in KB2."),
        (check(entry("KB2", "regressed", changed("c")), mellea="0.6.0"), "still hold on mellea 0.6.0? No."),
        (check(entry("KB2", "disputed", disputed("d"), exit=100), strict=True), "? Not under --strict."),
        (check(entry("KB2", "regressed", changed("c")), accepted=True, exit=0), "Accepted. This run on mellea 0.7.0"),
        (check(FINE, interrupted=True, exit=130), "? Interrupted."),
    ],
)
def test_a_plain_yes_must_be_earned(project, report, answer):
    assert answer in render(project, report).stdout.split("\n\n")[-1]


def test_a_change_shows_before_now_the_words_that_differ_and_the_rerun(project):
    assert (
        "  KB6 message (ollama) holds → fails\n"
        "    about message\n"
        f"    before      {LONG.format('slot')}\n"
        f"    now         {LONG.format('stub')}\n"
        "    differs     “slot” → “stub”\n"
        "    document    KB.md:12\n"
        "    rerun       stilltrue check --filter message\n"
    ) in render(project, eventful_check()).stdout


def test_a_new_message_is_shown_but_does_not_count(project):
    before = {"outcome": "fails", "observed": "x " * 500 + "slot"}
    reworded = claim("m", "fails", change="message", before=before, observed="x " * 500 + "stub", corrected=True)
    printed = render(project, check(entry("KB6", "verified", reworded))).stdout
    assert "Differences that do not count\n  KB6 m (ollama) still fails, in other words" in printed
    assert "“slot” → “stub”" in printed
    assert "1 fails as expected" in printed


def test_a_dispute_is_printed_once_for_all_providers(project):
    printed = render(project, eventful_check()).stdout
    assert printed.count("It takes one.") == 1
    assert (
        "  KB3 two-arguments (ollama, openai)\n"
        "    about two-arguments\n"
        "    document    KB.md:96\n"
        "    says        It takes two arguments.\n"
        "    observed    TypeError: one argument\n"
        "    correction  It takes one.\n"
    ) in printed


def test_errors_with_one_cause_are_one_finding(project):
    errors = [claim(f"c{n}", "error", problem=f"the server is down\nrequest {n}") for n in range(50)]
    printed = render(project, check(entry("KB1", "error", *errors, claim("x", "error", problem="timed out")))).stdout
    assert printed.count("the server is down") == printed.count("timed out") == 1
    assert "KB1 c2 (ollama) and 47 more could not be run" in printed


def test_many_causes_are_counted_and_not_all_printed(project):
    errors = [claim(f"c{n}", "error", problem=f"cause {n}") for n in range(50)]
    assert "and 40 more errors" in render(project, check(entry("KB1", "error", *errors))).stdout


def test_an_experiment_shows_counts_intervals_and_the_model(project):
    assert (
        "    treatment   56 of 70, 95% interval 69% to 88%\n"
        "    control     48 of 80, 95% interval 49% to 70%\n"
        "    difference  +20 points, 95% interval +5.2 to +33.4\n"
        "    model       tiny:1b, replayed, recorded 2026-05-01\n"
    ) in render(project, eventful_check()).stdout


def test_dependencies_that_differ_from_the_baseline_are_named(project):
    report = check(FINE, versions={"mellea": "0.7.0", "pydantic": "3.0"})
    assert "\nAlso changed: pydantic 2.12 → 3.0\n" in render(project, report).stdout


def test_a_matrix_puts_changed_rows_first_and_gives_their_values(project):
    report = matrix(("steady", ("holds", "1"), ("holds", "1")), ("flips", ("holds", "yes"), ("fails", "no")))
    printed = render(project, report).stdout
    assert (
        "Claim                0.6.0  0.7.0    Last observed\n"
        "KB1 flips (ollama)   holds  → fails  no\n"
        "KB1 steady (ollama)  holds  holds    1\n"
    ) in printed
    assert "holds → fails in 0.7.0\n    0.6.0       yes\n    0.7.0       no\n" in printed


def test_a_matrix_shows_one_rewording_once(project):
    rows = [(f"c{n}", *(("holds", f"{n} {LONG.format(word)}") for word in ["slot", "stub"])) for n in range(9)]
    printed = render(project, matrix(*rows)).stdout
    assert "KB1 c0 and 8 more (ollama) still holds in 0.7.0, in other words" in printed
    assert printed.count("“slot” → “stub”") == 1


def test_an_eval_prints_its_table_gates_and_summary(project):
    test = {"description": "flaky", "provider": "echo", "prompt": "first"}
    report = evaluation(
        result(0, "a"),
        result(0, "b", "fail", prompt=1),
        labels=["first", "second"],
        regressions=[test | {"before": "pass", "now": "fail"}],
        passRates=[test | {"passed": 3, "runs": 5, "required": 0.8, "pass": False}],
    )
    printed = render(project, report).stdout
    assert "text=a  PASS a        FAIL Expected something else · Output: b\n" in printed
    assert "flaky (echo) pass → fail" in printed
    assert "flaky (echo) passed 3 of 5, which is under the required 80%" in printed
    assert printed.splitlines()[-1].startswith("Failed. 1 passed, 1 failed, 0 errors")
    assert "PASS" not in render(project, report, "--no-table").stdout


def test_an_eval_compares_its_columns_and_owns_up_to_tolerated_failures(project):
    report = evaluation(result(0, "a"), result(1, "b", "fail"), exit=0)
    scores = {"namedScores": {"tone": 3, "f1": 0.25}, "namedScoreWeights": {"tone": 4}}
    report["results"]["prompts"][0]["metrics"] = {"testPassCount": 1, "testFailCount": 1} | scores
    assert render(project, report, "--no-table").stdout.splitlines() == [
        "Column 1, [echo] first: 1 of 2 passed, tone 0.75, f1 0.25",
        "Passed, with failures that are tolerated. 1 passed, 1 failed, 0 errors in 0.0 s.",
    ]


@pytest.mark.parametrize("columns", [40, 80, 133])
def test_everything_but_a_command_fits_the_terminal(project, columns):
    rows = [result(0, "日本語の長い文 " * 40 + "x" * 300, prompt=prompt) for prompt in range(12)]
    wide = evaluation(*rows, labels=[f"p{prompt}." for prompt in range(12)])
    for report in [eventful_check(), *hostile_reports().values(), wide]:
        for item in report.get("entries", []):
            item["claims"] = [one | {"rerun": None} for one in item["claims"]]
        for item in report.get("differences", []) + report.get("programs", []):
            item["rerun"] = None
        project.write("in.json", report)
        shown = on_terminal(project, "report", "in.json", columns=columns)
        assert all(width(line) <= columns for line in shown.split("\n") if "stilltrue compare" not in line)
    assert all(f"p{prompt}." in shown for prompt in range(12))


def test_an_entry_is_one_line_on_a_common_terminal(project):
    project.write("in.json", check(FINE | {"description": LONG}, entry("KB10", "regressed", changed("c"))))
    assert (
        "KB1   verified   2 hold · scripted, replayed\nKB10  regressed  why KB10 · 1 fails · scripted\n"
        in COLOUR.sub("", on_terminal(project, "report", "in.json"))
    )


def test_wrapping_loses_no_word_and_never_breaks_a_command(project):
    command = "stilltrue check " + "--filter word " * 10
    project.write("in.json", check(entry("KB6", "regressed", changed("m", "", LONG, rerun=command))))
    shown = COLOUR.sub("", on_terminal(project, "report", "in.json", columns=50))
    assert command in shown
    assert LONG.strip() in " ".join(shown.split())


def test_colour_needs_a_terminal_and_no_NO_COLOR(project):
    assert "\x1b" not in render(project, eventful_check()).stdout
    assert "\x1b[31mslot\x1b[0m" in on_terminal(project, "report", "in.json")
    assert "\x1b" not in on_terminal(project, "report", "in.json", env={"NO_COLOR": "1"})
    assert "\x1b" not in on_terminal(project, "report", "in.json", env={"TERM": "dumb"})


def test_a_log_cuts_nothing(project):
    assert "PASS " + "long " * 2000 + "end\n" in render(project, evaluation(result(0, "long " * 2000 + "end"))).stdout


def test_progress_is_drawn_on_a_terminal_and_erased(project, checker):
    checker.fixture("KB1", fixture_claim("a"))
    shown = on_terminal(project, "check", "--python", checker.python, stream="stderr")
    assert " 0/1" in shown
    assert shown.endswith("\r\x1b[K")
    assert "\x1b" not in checker.run().stderr


def obeyed_commands(log):
    """The lines that the runner of GitHub Actions would act on."""
    commands, resume = [], None
    for line in re.split("[\r\n]", log):
        if resume:
            resume = None if line == resume else resume
        elif line.startswith("::stop-commands::"):
            resume = f"::{line.removeprefix('::stop-commands::')}::"
        elif line.lstrip().startswith("::") or "##[" in line:
            commands.append(line)
    assert resume is None
    return commands


def test_annotations_mark_the_kb_in_actions_only(project):
    assert obeyed_commands(render(project, eventful_check()).stdout) == []
    env = {"GITHUB_ACTIONS": "true", "GITHUB_WORKSPACE": str(project.path.resolve().parent)}
    commands = obeyed_commands(render(project, eventful_check(), env=env).stdout)
    assert [command.split("::")[1] for command in commands] == [
        "error file=project/KB.md,line=12,title=KB6 message%3A holds → fails",
        "error file=project/fixtures/kb.yaml,line=7,title=KB9 late (ollama)%3A could not be run",
        "warning file=project/KB.md,line=96,title=KB3 two-arguments%3A fails",
    ]
    assert "%0Acorrection: It takes one." in commands[2]


@pytest.mark.parametrize(("command", "annotations"), [("check", 3), ("compare", 3), ("matrix", 1), ("eval", 2)])
def test_no_text_can_pose_as_a_workflow_command_or_drive_the_terminal(project, command, annotations):
    printed = render(project, hostile_reports()[command], env={"GITHUB_ACTIONS": "true"}).stdout
    commands = obeyed_commands(printed)
    assert len(commands) == annotations
    assert all(re.match(r"::(error|warning) (file=[^:,]*,line=\d+,)?title=[^:,]*::", line) for line in commands)
    assert not re.search("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]", printed)


def test_an_error_message_cannot_pose_as_a_workflow_command(project):
    printed = project.run("report", "absent\n::error::forged", exit=1, env={"GITHUB_ACTIONS": "true"}).stderr
    assert "\n::error::forged" in printed
    assert obeyed_commands(printed) == []
