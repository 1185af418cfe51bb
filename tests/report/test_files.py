"""Each file format, read back by a parser that is not ours."""

import csv
import io
import json
import os
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
import yaml
from helpers.read_reports import junit
from helpers.sample_reports import (
    HOSTILE,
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
    render_file,
    result,
)
from markdown_it import MarkdownIt

COMMANDS = ["check", "compare", "matrix", "eval"]
FINE = entry("KB1", "verified", claim("a"))


def test_junit_has_a_case_for_each_claim(project):
    assert junit(project, eventful_check()) == {
        "fine": None,
        "guidance-helps": None,
        "two-arguments": "skipped",
        "message": "failure",
        "late": "error",
    }
    assert "rerun: stilltrue check --filter message" in project.read("junit.xml")


@pytest.mark.parametrize(
    "report",
    [
        check(entry("KB3", "disputed", disputed("d"))),
        check(entry("KB3", "disputed", disputed("d"), exit=100), strict=True),
        check(entry("KB2", "untested")),
        check(entry("KB2", "untested", exit=100), strict=True),
        check(entry("KB2", "regressed", changed("c")), accepted=True, exit=0),
        check(entry("KB2", "regressed", claim("c", baseline="fails", change="outcome"))),
        check(entry("KB2", "untested", claim("c", "gone", change="gone"), exit=100)),
        check(FINE | {"exit": 101}),
        check(FINE, interrupted=True, exit=130),
        check(),
        matrix(("a", ("holds", "1"), ("fails", "2"))),
        matrix(("a", ("holds", "1"), ("holds", "1"))) | {"exit": 101},
        evaluation(result(0, "a"), result(1, "b", "fail")),
        evaluation(result(0, "a"), result(1, "b", "fail"), exit=0),
        evaluation(result(0, "a"), exit=100),
        *hostile_reports().values(),
    ],
)
def test_junit_is_valid_and_red_exactly_when_the_run_fails(project, report):
    assert bool({"failure", "error"} & {*junit(project, report).values()}) == (report["exit"] != 0)


def read_csv(project, report):
    return list(csv.reader(io.StringIO(render_file(project, report, "out.csv"))))


def test_the_csv_of_an_eval_has_promptfoos_columns(project):
    scored = result(0, 'a, "b"\nc', description="one") | {"namedScores": {"m": 0.5}}
    header, *rows = read_csv(project, evaluation(scored, result(1, "-5", "fail")))
    assert ",".join(header) == "Description,text,[echo] first,Status,Score,Named Scores,Metric: m,Grader Reason,Comment"
    assert rows == [
        ["one", 'a, "b"\nc', 'a, "b"\nc', "PASS", "1.00", '{"m":0.5}', "0.50", "", ""],
        ["", "-5", "-5", "FAIL", "0.00", "", "", "Expected something else", ""],
    ]


def test_the_csv_of_a_check_has_every_claim_and_every_entry(project):
    rows = read_csv(project, check(entry("KB1", "regressed", claim("a"), changed("b")), entry("KB2", "untested")))
    assert [row[:7] for row in rows] == [
        ["entry", "verdict", "id", "provider", "outcome", "baseline", "change"],
        ["KB1", "regressed", "a", "mellea:ollama", "holds", "holds", ""],
        ["KB1", "regressed", "b", "mellea:ollama", "fails", "holds", "outcome"],
        ["KB2", "untested", "", "", "", "", ""],
    ]


def test_no_csv_cell_is_a_formula(project):
    formulas = ["=1+1", "+1", "-1+1", "@SUM(A1)", "\t=1", " =1", "\n=1"]
    rows = read_csv(project, evaluation(*(result(index, text) for index, text in enumerate(formulas))))
    assert [row[1] for row in rows[1:]] == ["'" + text for text in formulas]
    for report in hostile_reports().values():
        rows = read_csv(project, report)
        assert len({len(row) for row in rows}) == 1
        assert not any(cell.startswith("=") for row in rows for cell in row)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data


def markdown(project, report):
    text = render_file(project, report, "out.md")
    assert len(text.encode()) <= 65536
    assert text.count("\n<details>") == text.count("\n</details>")
    return Page(MarkdownIt().enable(["table", "strikethrough"]).render(text))


@pytest.mark.parametrize("command", COMMANDS)
def test_text_in_markdown_makes_no_markup(project, command):
    report = hostile_reports()[command]
    harmless = json.loads(json.dumps(report).replace(json.dumps(HOSTILE)[1:-1], "word " * 60))
    page = markdown(project, report)
    assert page.tags == markdown(project, harmless).tags
    assert "<img src=x onerror=alert(1)>" in page.text


def test_markdown_mentions_nobody(project):
    text = render_file(project, check(entry("KB1", "verified", description="@generative, see #12")), "out.md")
    assert "@generative" not in text
    assert "#12" not in text


def test_long_markdown_keeps_what_is_urgent_and_counts_the_rest(project):
    disputes = [entry(f"KB{n}", "disputed", disputed(f"d{n}")) for n in range(2000)]
    page = markdown(project, check(*disputes, entry("LAST", "regressed", changed("the-change"))))
    assert page.text.startswith("🔴 Does the KB still hold on mellea 0.7.0? No")
    assert "LAST about LAST" in page.text
    assert "LAST the-change" in page.text
    assert "more findings did not fit" in page.text

    page = markdown(project, evaluation(*(result(n, "fine") for n in range(3000)), result(3000, "the-last", "fail")))
    assert "the-last" in page.text
    assert f"{3002 - page.tags.count('tr')} more rows did not fit" in page.text


@pytest.mark.parametrize("command", COMMANDS)
def test_json_and_yaml_keep_every_value(project, command):
    lookalikes = ["no", "1e3", "null", "2026-01-01", "", " a", "a: b", "a #b", "a\n b \n\n", 1.5, True, None, [], {}]
    report = hostile_reports()[command] | {"more": lookalikes}
    render(project, report, "-o", "out.json", "-o", "out.yaml", "-o", "out.jsonl")
    assert project.json("out.json") == yaml.safe_load(project.read("out.yaml")) == report
    items = report.get("entries") or report.get("rows") or report.get("differences") or report["results"]["results"]
    assert [json.loads(line) for line in project.read("out.jsonl").split("\n")[:-1]] == items


def test_a_text_file_is_the_log(project):
    assert render(project, eventful_check(), "-o", "new/folder/OUT.TXT").stdout == project.read("new/folder/OUT.TXT")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("out.pdf", "cannot tell the format of the report 'out.pdf'"),
        ("out", "end its name in one of .json, .jsonl, .html"),
        ("in.json/out.md", "cannot write in.json/out.md"),
        ("folder.md", "cannot write folder.md: it is a folder"),
    ],
)
def test_an_output_that_cannot_be_written_is_refused_first(project, name, message):
    project.write("in.json", check(FINE))
    (project.path / "folder.md").mkdir()
    done = project.run("report", "in.json", "-o", name, exit=1)
    assert message in done.stderr
    assert done.stdout == ""


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_disk_fails_the_command_and_spares_the_other_files(project):
    project.write("in.json", check(FINE))
    (project.path / "full.html").symlink_to("/dev/full")
    done = project.run("report", "in.json", "-o", "full.html", "-o", "out.json", exit=1)
    assert "cannot write full.html: No space left" in done.stderr
    assert project.json("out.json") == check(FINE)


def test_broken_utf8_from_a_real_provider_is_replaced_in_every_format(project):
    project.write("reply.sh", r"printf 'caf\351 ]]> \007 end'")
    test = {"assert": [{"type": "equals", "value": "other"}]}
    project.write("promptfooconfig.yaml", {"prompts": ["hi"], "providers": ["exec: sh reply.sh"], "tests": [test]})
    names = [f"out.{extension}" for extension in ["json", "jsonl", "yaml", "html", "md", "xml", "csv", "txt"]]
    project.run("eval", *(f"--output={name}" for name in names), exit=100)
    for name in names:
        assert "caf\ufffd ]]" in project.read(name), name
        assert "\x07" not in project.read(name), name
    assert "\\x07 end" in ElementTree.parse(project.path / "out.xml").find(".//failure").text
