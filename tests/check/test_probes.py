"""The mellea providers: what a probe sees, what counts as evidence, and that no claim can harm another."""

import fcntl
import os
import signal
import subprocess
import sys
import textwrap

import pytest
from helpers.claims import claim, raises, using_mellea

BOTH = ["mellea:ollama", "mellea:openai"]


def holding_lock(project, then):
    """A probe whose descendants, even in a session of their own, hold a lock for as long as any of them lives."""
    return f"""
import fcntl, os, time
lock = open({str(project.path / "lock")!r}, "w")
fcntl.flock(lock, fcntl.LOCK_EX)
for escape in (False, True):
    if os.fork() == 0:
        if escape:
            os.setsid()
        time.sleep(600)
{then}"""


def wait_until_all_have_ended(project):
    subprocess.run(["flock", "--timeout", "30", project.path / "lock", "true"], check=True)


def test_a_probe_drives_real_mellea_on_both_backends(checker):
    test = {
        "id": "call",
        "vars": {"word": "{{ kept }}"},
        "replies": ["An {{ answer }}."],
        "probe": "[m.instruct('Say {{ w }}.', user_variables={'w': vars['word']}), BACKEND]",
        "assert": [{"type": "contains", "at": "calls[0].request.messages", "value": "Say {{ kept }}."}],
    }
    checker.fixture("KB1", test, providers=BOTH)
    proxies = dict.fromkeys(("HTTP_PROXY", "http_proxy", "ALL_PROXY"), "http://127.0.0.1:1")
    claims = checker.run(env=proxies).report["entries"][0]["claims"]
    assert [(item["details"]["output"], item["details"]["calls"][0]["path"], item["evidence"]) for item in claims] == [
        (["An {{ answer }}.", "ollama"], "/api/chat", "scripted"),
        (["An {{ answer }}.", "openai"], "/v1/chat/completions", "scripted"),
    ]


def test_what_a_probe_can_do_and_return(checker):
    checker.project.write("fixtures/helper.py", "ANSWER = 42\n")
    model = "import pydantic\nclass A(pydantic.BaseModel):\n    x: 'int'\n"
    checker.fixture(
        "KB1",
        claim("containers", model + "(A(x=1), {2, 1}, {3: None})", [{"x": 1}, [1, 2], {"3": None}]),
        claim("awaits", "r = await m.ainstruct('Hi.')\nawait r.avalue()", "Hello.", replies=["Hello."]),
        claim("m-in-a-function", "def f(): return m\nf() is m is not session()", True),
        claim("setup-and-defaults", "[shared, vars]", ["yes", {"a": 1, "b": 3}], vars={"b": 3}),
        claim("imports-beside-the-fixture", "import helper\nhelper.ANSWER", 42),
        claim("odd-text", "'a\\0\\ud800'", "a\0\ufffd"),
        claim("scratch-folder", "import os\nos.listdir()", []),
        claim("no-real-key", "import os\n'sk-real' in str(os.environ)", False),
        {
            "id": "warning",
            "probe": using_mellea("import warnings; warnings.warn('old', DeprecationWarning)"),
            "assert": [{"type": "warns", "value": "DeprecationWarning"}],
        },
        setup="shared = 'yes'",
        defaultTest={"vars": {"a": 1, "b": 2}},
    )
    done = checker.run(env={"OPENAI_API_KEY": "sk-real"})
    assert set(done.outcomes.values()) == {"holds"}
    assert done.claims["scratch-folder"]["evidence"] == "none"


def test_nothing_holds_by_accident(checker):
    swallowing = "try:\n    m.instruct('Hi.')\nexcept Exception:\n    pass\n1"
    absent = [{"type": "not-contains", "value": "x"}]
    checker.fixture(
        "KB1",
        claim("overrun", swallowing, replies=[]),
        claim("miss", swallowing),
        {"id": "unexpected", "probe": "1 / 0", "assert": [{"type": "call-count", "value": 0}]},
        {"id": "other-exception", "probe": "1 / 0", "assert": [{"type": "not-raises", "value": "TypeError"}]},
        {"id": "no-output", "probe": "y = 'x'", "assert": absent},
        {"id": "never-run", "probe": "(c for c in 'x')", "assert": absent},
        raises("syntax", "1\ndef", "SyntaxError"),
    )
    checker.fixture("KB2", raises("setup", "1", "ImportError"), setup="from mellea import nothing")
    broken = "import mellea\nmellea.start_session = None"
    checker.fixture("KB3", raises("session", "m", "TypeError"), claim("session-swallowed", swallowing), setup=broken)
    done = checker.run(exit=100)
    errors = {"miss", "no-output", "never-run", "syntax"}
    assert done.outcomes == {id: "error" if id in errors else "fails" for id in done.outcomes}
    assert "line 3 of the probe is not valid Python" in done.claims["syntax"]["problem"]
    assert "--mode fill" in done.claims["miss"]["problem"]


def test_a_bad_claim_harms_no_other(checker):
    good = {"probe": "m.instruct('Hi.')", "expect": "Hello.", "replies": ["Hello."]}
    noisy = "import os\nprint('{' * 1000000)\nos.write(2, b'\\xff' * 1000000)\n1"
    checker.fixture(
        "KB1",
        claim("hangs", "while True: pass", timeout=0.5),
        claim("crashes", "import os, signal\nos.kill(os.getpid(), signal.SIGSEGV)"),
        claim("exits", "import os\nos._exit(0)"),
        claim("too-deep", "x = []\nx.append(x)\nx"),
        claim("prints", noisy),
        claim("patches", "import mellea, os\nmellea.start_session = None\nos.environ.clear()\n1"),
        claim("leaves-children", holding_lock(checker.project, "1")),
        claim("after", **good),
    )
    done = checker.run(exit=101)
    problems = {id: item["problem"] for id, item in done.claims.items() if item["outcome"] != "holds"}
    assert list(problems) == ["hangs", "crashes", "exits", "too-deep"]
    for problem, cause in zip(
        problems.values(), ("timed out after 0.5 s", "signal 11", "without a result", "limit"), strict=True
    ):
        assert cause in problem
    assert "{{{" not in done.stdout + done.stderr
    wait_until_all_have_ended(checker.project)


def test_a_dead_worker_is_replaced(checker):
    checker.fixture("KB1", claim("kills", "import os, time\nos.kill(os.getppid(), 9)\ntime.sleep(600)"), claim("after"))
    assert checker.run("-j", "1", exit=101).outcomes == {"kills": "error", "after": "holds"}


def start_and_hang(checker, *arguments):
    project = checker.project
    os.mkfifo(project.path / "started")
    hang = holding_lock(project, f"open({str(project.path / 'started')!r}, 'w').close()\ntime.sleep(600)")
    checker.fixture("KB1", claim("done"))
    checker.fixture("KB2", claim("first"), claim("hangs", hang, timeout=600))
    (project.path / "tmp").mkdir()
    process = project.start(
        "check", "--python", checker.python, "-j", "1", *arguments, env={"TMPDIR": str(project.path / "tmp")}
    )
    project.read("started")
    return process


def test_ctrl_c_stops_every_child_and_reports_what_finished(checker):
    with start_and_hang(checker, "--accept", "-o", "out.json") as process:
        process.send_signal(signal.SIGINT)
        process.communicate()
    report = checker.project.json("out.json")
    assert (process.returncode, report["interrupted"]) == (130, True)
    assert [entry["verdict"] for entry in report["entries"]] == ["unreviewed", "untested"]
    assert not (checker.project.path / "fixtures/baseline.json").exists()
    assert not list((checker.project.path / "tmp").iterdir())
    with open(checker.project.path / "lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)


def test_no_process_outlives_a_killed_run(checker):
    with start_and_hang(checker) as process:
        process.kill()
    wait_until_all_have_ended(checker.project)


def test_an_interpreter_without_mellea_suggests_installing_one(project):
    project.write("fixtures/a.yaml", {"entry": "KB1", "tests": [claim("c")]})
    project.write("mellea/__init__.py", "start_session = None\n")
    message = project.run("check", "--python", sys.executable, exit=1).stderr
    assert "No module named 'mellea'" in message
    assert "--mellea latest" in message
    assert "no-such-python" in project.run("check", "--python", "no-such-python", exit=1).stderr


@pytest.mark.once
def test_a_template_from_the_warm_up_is_compiled_anew_for_other_settings(checker):
    probe = """
        import jinja2
        loader = jinja2.PackageLoader("mellea")
        def render(**settings):
            environment = jinja2.Environment(loader=loader, **settings)
            return environment.get_template("prompts/default/Instruction.jinja2").render(description="<b>")
        ["<b>" in render(), "<b>" in render(autoescape=True), "<b>" in render(variable_start_string="${")]
    """
    enough_to_warm_up = [claim(f"filler-{number}") for number in range(50)]
    checker.fixture("KB1", claim("settings", textwrap.dedent(probe), [True, False, False]), *enough_to_warm_up)
    assert checker.run().outcomes["settings"] == "holds"
