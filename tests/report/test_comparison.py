"""The reports of `compare`, and how two texts that differ are shown."""

import csv
import io
import itertools
import re

import pytest
from helpers.read_reports import COLOUR, junit, on_terminal, width
from helpers.sample_reports import (
    changed,
    check,
    comparison,
    difference,
    entry,
    eventful_comparison,
    program,
    render,
    render_file,
)

APP = program("app.py", "differs")
WORDS = " ".join(f"word{n}" for n in range(700))


def test_the_log_says_each_thing_once(project):
    assert render(project, eventful_comparison()).stdout.splitlines() == [
        "mellea 0.8.0 against mellea 0.7.0",
        "",
        "Breaks",
        "  b0b0 now raises ImportError: cannot import name 'stream_with_chunking'",
        "    stream.py:3 · agreeable · since 1a2b3c4 “Drop the old stream”",
        "",
        "Differences",
        "  d1d1 model: granite4.1:3b is now granite4.2:3b",
        "    app.py · all 4 scenarios",
        "  d2d2 messages[].content: well is now closely",
        "    … below as [-well-]{+closely+} as you can.⏎⏎…",
        "    app.py · recorded, with borrowed replies",
        "",
        "Not compared",
        "  one.py, two.py",
        "    it never uses mellea",
        "",
        "To rerun one program, name it alone:",
        "  rerun b0b0",
        "",
        "Other versions that differ: pydantic 2.1 → 2.2",
        "Packages added: nltk",
        "Packages removed: rouge",
        "New side: it overrides the project's pin",
        "Refused hosts: example.com",
        "Tools: 2 offered and not called; the stand-in calls tools only with --call-tools",
        "Borrowed replies: 2, for changed requests, which a model may answer otherwise",
        "Noise: 1 difference set aside, which reruns of one side show too",
        "Scope: these programs and scenarios; the stand-in is no evidence about a model",
        "5 programs: 1 broken, 1 different, 1 the same, 2 not compared. 24 runs in 1.5 s.",
        "Do the programs behave the same on mellea 0.8.0? No. 3 differences, of which 1 breaks a program. "
        "1 accepted difference, in accepted.txt. 2 programs could not be compared.",
    ]


@pytest.mark.parametrize(
    ("report", "answer"),
    [
        (comparison([program("a.py")]), "? Yes, as far as tested. No difference showed in 1 program."),
        (
            comparison([program("a.py"), program("b.py", "error")]),
            "? Cannot tell. No difference showed in 1 program. 1 program",
        ),
        (comparison([program("b.py", "error")], exit=0), "? Cannot tell. 1 program could not be compared."),
        (comparison([], exit=101), "? Cannot tell. No program was run."),
        (comparison([APP], difference("a", accepted=True)), "? Accepted. 1 accepted difference."),
        (comparison([APP, program("b.py", "error")], difference("a", accepted=True)), "? Cannot tell."),
        (comparison([APP], difference("a"), exit=0), "? No. 1 difference."),
        (comparison([program("a.py")], interrupted=True, exit=130), "? Interrupted."),
    ],
)
def test_the_answer_and_junit_claim_only_what_was_shown(project, report, answer):
    assert answer in render(project, report).stdout
    assert bool({"failure", "error"} & {*junit(project, report).values()}) == (report["exit"] != 0)


def test_files_have_each_program_and_each_difference(project):
    cases = {name.split()[0]: tag for name, tag in junit(project, eventful_comparison()).items()}
    assert cases == dict.fromkeys(["b0b0", "d1d1", "d2d2", "app.py", "stream.py"], "failure") | {
        "acce": "skipped",
        "fine.py": None,
        "one.py": "error",
        "two.py": "error",
    }
    rows = csv.DictReader(io.StringIO(render_file(project, eventful_comparison(), "out.csv")))
    assert [row["id"] or row["result"] for row in rows] == ["same", "d1d1", "d2d2", "acce", "b0b0", "error", "error"]
    markdown = render_file(project, eventful_comparison(), "out.md")
    assert re.findall(r"\*\*(\w{4})\*\*", markdown) == ["b0b0", "d1d1", "d2d2"]
    assert "“well” → “closely”" in markdown


def test_two_environments_with_one_mellea_go_by_their_names(project):
    sides = {side: {"spec": f"{side}/bin/python", "mellea": "0.8.0"} for side in ["old", "new"]}
    assert render(project, comparison([], **sides)).stdout.startswith("new/bin/python against old/bin/python\n")


def test_a_report_without_a_side_is_refused(project):
    project.write("in.json", comparison([], old=None))
    assert "this is not a whole report" in project.run("report", "in.json", exit=1).stderr


def test_a_difference_takes_at_most_four_lines_of_a_terminal(project):
    ids = [f"docs/examples/instruct_validate_repair/{n}_email.py" for n in range(139)]
    summary = f'messages[].content: "{WORDS[:70]}" is now "{WORDS[70:140]}"'
    changes = [
        difference(f"{n:010}", summary, WORDS, re.sub(rf"word\d*{n % 10} ", "other " * n, WORDS), programs=ids[n:])
        for n in range(25)
    ]
    project.write("in.json", comparison([program(id, "differs") for id in ids], *changes))
    for columns in (80, 120):
        lines = COLOUR.sub("", on_terminal(project, "report", "in.json", columns=columns)).splitlines()
        starts = [index for index, line in enumerate(lines) if re.match(r"  \d{10} ", line)]
        assert len(starts) == 25
        assert max(after - before for before, after in itertools.pairwise(starts)) <= 4
        assert max(map(width, lines)) <= columns


PAIRS = [
    (f"{WORDS} old end", f"{WORDS} new end", "old", "new"),
    ("one two", "one  two", "", "␣"),
    ("one two", "one\ttwo", "␣", "⇥"),
    ("one two", "one\u00a0two", "one␣two", "one\\u00a0two"),
    ("end", "end\n", "", "⏎"),
    ("say \\x1b now", "say \x1b now", "\\\\x1b", "\\x1b"),
    (f'"{WORDS}\\nfirst"', f'"{WORDS}\\nsecond"', "first", "second"),
    ("長い文" * 700 + "古", "長い文" * 700 + "新", "古", "新"),
]


@pytest.mark.parametrize(("old", "new", "removed", "added"), PAIRS, ids=range(len(PAIRS)))
def test_texts_that_differ_never_look_alike(project, old, new, removed, added):
    compared = comparison([APP], difference("a", "stdout has changed", old, new))
    assert f"{f'[-{removed}-]' if removed else ''}{{+{added}+}}" in render(project, compared).stdout
    checked = check(entry("KB1", "regressed", changed("c", old, new)))
    said = f"“{removed}” → “{added}”" if removed else f"adds “{added}”"
    assert said in render(project, checked).stdout
    for report in (compared, checked):
        assert said in render_file(project, report, "out.md")


def test_no_cut_falls_inside_a_word_or_an_escape(project):
    unit = "alphabet\\u00e9\\n\x1b"
    changes = [difference(str(n), "-" * n + unit * 30, unit * 30 + "x", "-" * n + unit * 60) for n in range(20)]
    project.write("in.json", comparison([APP], *changes))
    shown = COLOUR.sub("", on_terminal(project, "report", "in.json")) + render_file(
        project, comparison([APP], *changes), "out.md"
    ).replace("\\\\", "\\")
    cuts = re.findall(r"\S{0,8}…", shown)
    assert len(cuts) >= 40
    assert [cut for cut in cuts if not re.search(r"(^|alphabet|\\u00e9|\\n|\\x1b|\W)…$", cut) or "\\…" in cut] == []


def test_texts_that_were_stored_cut_are_not_passed_off_as_equal(project):
    report = check(entry("KB1", "regressed", changed("c", "a long te…", "a long te…")))
    assert "nowhere in what was kept" in render(project, report).stdout
