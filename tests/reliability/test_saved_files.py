"""Files as people save them, and other locales and time zones, give the clean file's result."""

import json
import os
import subprocess

import pytest
from helpers.claims import claim
from helpers.clock import NOW, stopped_at
from helpers.configs import case, evaluate, outputs, rows, write_config

BOM = "\ufeff"
FORMS = {
    "clean": lambda text: text.encode(),
    "bom": lambda text: (BOM + text).encode(),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "utf-16le": lambda text: (BOM + text.replace("\n", "\r\n")).encode("utf-16-le"),
    "utf-16be": lambda text: (BOM + text).encode("utf-16-be"),
    "no last line end": lambda text: text.rstrip("\n").encode(),
    "blank lines at the end": lambda text: (text + "\n\n").encode(),
}
UNREADABLE = {"cp1252": "not UTF-8 text (byte 0xe", "utf-16-le": "not UTF-8 text (byte 0x00)"}
FOLDER = "my tests (é)"

EVAL_FILES = {
    "the config.yaml": """\
providers: [echo]
prompts:
  - |-
    {{ env.GREETING }} {{ name }}
    é
tests: [file://my cases.csv, file://my cases.jsonl, file://my cases.json]
""",
    "my cases.csv": 'name;__expected\n\nZoë, 1;contains: Zoë\n;\n"two\nlines";contains: absent\n',
    "my cases.jsonl": '{"vars": {"name": "Éa"}}\n\n{"vars": {"name": "Bo"}}\n',
    "my cases.json": '[\n{"vars": {"name": "Åsa"}}\n]\n',
    "my.env": "# café\nOTHER=1\nGREETING=Grüß dich\n",
}
EVAL_FLAGS = ["-c", f"{FOLDER}/the config.yaml", "--env-file", f"{FOLDER}/my.env"]


@pytest.mark.parametrize("form", FORMS)
def test_evals_files(project, form):
    for name, text in EVAL_FILES.items():
        project.write(f"{FOLDER}/{name}", FORMS[form](text))
    report = evaluate(project, *EVAL_FLAGS, exit=100)
    assert outputs(report) == [f"Grüß dich {name}\né" for name in ["Zoë, 1", "two\nlines", "Éa", "Bo", "Åsa"]]
    assert [row["success"] for row in rows(report)] == [True, False, True, True, True]


@pytest.mark.parametrize("encoding", UNREADABLE)
@pytest.mark.parametrize("odd", [name for name in EVAL_FILES if name != "my cases.json"])
def test_an_encoding_that_must_be_guessed_is_named(project, odd, encoding):
    for name, text in EVAL_FILES.items():
        project.write(f"{FOLDER}/{name}", text.replace("É", "é").encode(encoding if name == odd else "utf-8"))
    message = project.run("eval", *EVAL_FLAGS, exit=1).stderr
    assert all(part in message for part in [f"{odd}:", UNREADABLE[encoding], "save the file as UTF-8"])


FIXTURE = """\
entry: KB{number}
tests:
  - id: text-{number}
    probe: |
      m.ctx
      '''Zoë
      two'''
    assert: [{{type: equals, value: "Zoë\\ntwo"}}]
"""
EXPERIMENT = """\
  - id: {kind}-{number}
    samples: my samples/{number}.{kind}
    rate: at-least-once
    probe: m.instruct(vars['topic'] + vars['n']).value
    assert: [{{type: contains, value: "thé, vert1"}}]
"""
SAMPLES = {"csv": "topic;n\n\nthé, vert;1\n;\n", "jsonl": '\n{"topic": "thé, vert", "n": "1"}\n'}


@pytest.mark.once
def test_checks_files(project, checker, upstream):
    upstream.text = lambda request: request.prompt
    home = f"{FOLDER}/fixtures"
    for number, save in enumerate(FORMS.values(), 1):
        experiments = "".join(EXPERIMENT.format(kind=kind, number=number) for kind in SAMPLES)
        project.write(f"{home}/kb {number}.yaml", save(FIXTURE.format(number=number) + experiments))
        for kind, text in SAMPLES.items():
            project.write(f"{home}/my samples/{number}.{kind}", save(text))
    held = {"fixture": "kb 1.yaml", "claims": {"text-1@mellea:ollama": {"outcome": "holds", "observed": "é"}}}
    baseline = json.dumps({"format": 1, "mellea": "0.7.0", "entries": {"KB1": held}}, indent=1, ensure_ascii=False)
    project.write(f"{home}/baseline.json", FORMS["utf-16le"](baseline))

    done = checker.run(home, "--mode", "fill", "--upstream", upstream.url, "--model", upstream.models[0])
    assert list(done.outcomes.values()) == ["holds"] * 3 * len(FORMS)
    assert done.claims["text-1"]["baseline"] == "holds"
    assert len({call.body for call in upstream.calls}) == 1


DOCUMENT = "# Notes\n\n## KB1: Café\n\nWords.\n\nLast-validated: {}\n\n## KB2: Thé\n\nMore.{}\n"


def test_a_stamp_keeps_the_form_of_the_document(project, checker):
    checker.fixture("KB1", claim("one"))
    checker.fixture("KB2", claim("two"))
    path = project.write(f"{FOLDER}/our kb.md", DOCUMENT.format("never", ""))
    stamp = checker.run("--kb", path, "--accept").report["started"][:10] + " | Verdict: verified on mellea 0.7.0"
    for form, save in FORMS.items():
        path.write_bytes(save(DOCUMENT.format("never", "")))
        project.run("report", "out.json", "--stamp")
        assert path.read_bytes() == save(DOCUMENT.format(stamp, f"\n\nLast-validated: {stamp}")), form


# At NOW, the first zone is a day ahead of UTC, and the second a day behind.
PLACES = {"tr_TR.ISO-8859-9": "<+14>-14", "C": "<-12>12", "de_DE.UTF-8": "<+0545>-5:45"}


@pytest.fixture(params=["tr_TR.ISO-8859-9", "C", pytest.param("de_DE.UTF-8", marks=pytest.mark.soak)])
def abroad(request, tmp_path):
    """The environment of a user with a decimal comma, a dotless i, or only ASCII."""
    name = request.param
    env = {"LOCPATH": str(tmp_path), "LC_ALL": name, "TZ": PLACES[name]}
    if name != "C":
        language, charset = name.split(".")
        subprocess.run(["localedef", "-i", language, "-f", charset, tmp_path / name], check=True)
        assert subprocess.check_output(["locale", "decimal_point"], env=os.environ | env) == b",\n"
    return env


@pytest.mark.once
def test_locale_and_time_zone_change_nothing(project, checker, abroad):
    project.write("é 語.py", "def get_assert(output, context):\n    return open('語.txt').read() in output\n")
    project.write("語.txt", "語")
    checks = [
        {"type": "icontains", "value": "title"},
        {"type": "javascript", "value": "output.length / 100", "threshold": 0.05},
        {"type": "python", "value": "print(output) or '語' in output"},
        {"type": "python", "value": "file://é 語.py"},
    ]
    write_config(
        project,
        prompts=["{{ a | upper }} {{ 1.5 * 3 }}"],
        tests=[case("title 語", description="語", **{"assert": checks})],
    )
    report = evaluate(project, "--filter-pattern", "^語", output="語.json", env=abroad)
    assert (outputs(report), rows(report)[0]["score"]) == (["TITLE 語 4.5"], pytest.approx((3 + 0.11) / 4))

    checker.fixture("KB1", claim("語", "m.instruct('語').value + f'{0.5:n}'", "é0.5", replies=["é"], timeout=59.5))
    path = project.write("語.md", "## KB1: 語\n\nLAST-VALIDATED: 1 APRIL 2026\n")
    done = checker.run("--kb", path, "--filter", "語", "--accept", "--stamp", env=abroad | stopped_at())
    started = done.report["started"]
    assert started[:10] == NOW.date().isoformat()
    assert f"LAST-VALIDATED: {started[:10]} | Verdict: verified" in path.read_text()
