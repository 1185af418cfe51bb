"""A claim that tested nothing is an error that says what to change, and its sound twin still holds or fails."""

from helpers.claims import claim

NEVER_USES = "the probe never uses mellea"
OWN_LINES = "the probe's own lines raised"
UNCOMPUTED = "was never computed"
UNUSED = "was left unused"
MISSING = "a package is missing"
ONE_REPLY = {"replies": ["purple"]}
USE = "m.ctx\n"


def case(probe, *assertions, **keys):
    return {"probe": probe, "assert": list(assertions), "replies": []} | keys


def that(type, value=None, **keys):
    return {"type": type} | ({} if value is None else {"value": value}) | keys


def check(checker, cases, **fixture):
    """Each case comes with "holds", "fails", or words of the error that it must be."""
    checker.fixture("KB1", *({"id": id} | test for id, (test, _) in cases.items()), **fixture)
    done = checker.run(exit=None)
    found = {}
    for id, (_, expected) in cases.items():
        problem = done.claims[id].get("problem") or ""
        found[id] = expected if expected in problem and "\n  hint: " in problem else problem or done.outcomes[id]
    assert found == {id: expected for id, (_, expected) in cases.items()}
    return done


def test_a_probe_must_use_mellea(checker):
    two, true = that("equals", 2), that("equals", True)
    checker.project.write("fixtures/helper.py", "import mellea\ndef has(name):\n    return hasattr(mellea, name)\n")
    maybe = "try:\n    from mellea import {}\n    found = True\nexcept ImportError:\n    found = False\nfound"
    threaded = "import threading\nt = threading.Thread(target=lambda: m.ctx)\nt.start()\nt.join()\n2"
    signature = "import inspect, mellea\n'ctx' in inspect.signature(mellea.start_session).parameters"
    child = 'import subprocess, sys\nsubprocess.run([sys.executable, "-c", "{}"], check=True)\n2'
    version = "import importlib.metadata\nimportlib.metadata.version('mellea')"
    cases = {
        "sum": (case("1 + 1", two), NEVER_USES),
        "import": (case("import mellea\n1 + 1", two), NEVER_USES),
        "only-import": (case("import mellea", that("not-raises")), NEVER_USES),
        "import-of-a-name": (case("from mellea.stdlib.components.genslot import generative\n2", two), NEVER_USES),
        "mention": (case("m\nx = m\nassert m\n2", two), NEVER_USES),
        "none-test": (case("m is not None", true), NEVER_USES),
        "only-defined": (case("def test(): assert m.instruct('Hi.')", that("not-raises")), NEVER_USES),
        "dead-branch": (case("m.instruct('Hi.') if vars else 2", two), NEVER_USES),
        "own-m": (case("m = 'ab'\nlen(m.upper())", two), NEVER_USES),
        "only-the-setup": (case("len(text)", two), NEVER_USES),
        "wrong-sum": (case("1 + 2", two), "fails"),
        "call": (case("m.instruct('Hi.')", that("equals", "purple"), **ONE_REPLY), "holds"),
        "through-the-setup": (case("block()", that("equals", "ab")), "holds"),
        "through-a-module": (case("import helper\nhelper.has('generative')", true), "holds"),
        "in-a-thread": (case(threaded, two), "holds"),
        "signature": (case(signature, true), "holds"),
        "attribute": (
            case("from mellea.backends import ModelOption\nModelOption.SEED", that("regex", "seed")),
            "holds",
        ),
        "constant": (case("from mellea import __all__ as names\n'generative' in names", true), "holds"),
        "version": (case(version, that("equals", "0.7.0")), "holds"),
        "imports": (case(maybe.format("generative"), true), "holds"),
        "does-not-import": (case(maybe.format("gone"), that("equals", False)), "holds"),
        "in-a-child": (case(child.format("import importlib.util as u; u.find_spec('mellea').name"), two), "holds"),
        "other-child": (case(child.format("pass"), two), NEVER_USES),
        "import-is-the-point": (case("from mellea import generative", that("not-raises")), "holds"),
    }
    setup = "from mellea.core import CBlock\ndef block(): return CBlock('ab').value\ntext = block()"
    done = check(checker, cases, setup=setup)
    assert NEVER_USES in done.claims["wrong-sum"]["failures"]


def test_an_exception_must_be_melleas_or_named(checker):
    refused = "m.instruct('Hi.', strategy=None, return_sampling_results=True)"
    validator = "from mellea.stdlib.requirements import req\n"
    validator += "m.instruct('Hi.', requirements=[req('r', validation_fn=lambda x: x.lowr())])"
    caught = "try:\n    {}\nexcept {}:\n    {}\n1"
    one = that("equals", 1)
    thread = "import threading, time\nt = threading.Thread(target=lambda: {})\nt.start()\n{}\n1"
    cases = {
        "name": (case("sesion()", that("raises")), OWN_LINES),
        "attribute": (case("m.instrcut('Hi.')", that("raises", "AttributeError")), OWN_LINES),
        "keyword": (case("m.instruct('Hi.', requirments=[])", that("raises", "TypeError")), OWN_LINES),
        "passed-on-keyword": (case("session(bse_url='x')", that("raises", "TypeError")), OWN_LINES),
        "import": (case("import mellea.stdlb", that("raises", "ImportError")), OWN_LINES),
        "library": (case(USE + "import json\njson.loads('{')", that("raises", "ValueError")), OWN_LINES),
        "callback": (case(validator, that("raises", "AttributeError"), **ONE_REPLY), OWN_LINES),
        "in-a-set": (case(USE + "1 / 0", {"type": "assert-set", "assert": [that("raises")]}), OWN_LINES),
        "exit": (case(USE + "raise SystemExit('done')", that("raises", message="done")), "SystemExit"),
        "melleas": (case(refused, that("raises")), "holds"),
        "named": (case("m.gone", that("raises", "AttributeError", message="gone")), "holds"),
        "named-import": (case("import mellea.gone\n1", that("raises", "ImportError", message="gone")), "holds"),
        "unexpected": (case("m.gone", one), "fails"),
        "swallowed": (case(caught.format(refused, "Exception", "pass"), one), "swallowed AssertionError"),
        "swallowed-slip": (case(caught.format("m.instrcut()", "", "x = 1"), one), "swallowed AttributeError"),
        "suppressed": (case("import contextlib\nwith contextlib.suppress(Exception): m.gone\n1", one), "swallowed"),
        "caught-by-name": (case(caught.format("m.gone", "AttributeError", "pass"), one), "holds"),
        "caught-and-used": (case(caught.format(refused, "Exception as e", "x = e"), one), "holds"),
        "dead-thread": (case(thread.format("m.gone", "t.join()"), one), "a thread of the probe raised"),
        "live-thread": (case(USE + thread.format("time.sleep(600)", "time.sleep(0)"), one), "still running"),
        "package": (case(USE + "import not_installed\n1", one), MISSING),
        "package-expected": (case(USE + "import not_installed", that("raises", "ImportError")), MISSING),
        "extra": (case("import mellea.backends.huggingface\n1", one), MISSING),
        "extra-named": (case("import mellea.backends.huggingface", that("raises", message="mellea[hf]")), "holds"),
        "module-of-mellea": (case("import mellea.gone\n1", one), "fails"),
        "name-of-mellea": (case("from mellea import gone\n1", one), "fails"),
    }
    check(checker, cases)


def test_results_must_be_computed_and_replies_used(checker):
    absent, purple = that("not-contains", "purple"), that("equals", "purple")
    ask, one_call = "m.instruct('Hi.')", that("call-count", 1)
    spare = {"text": "spare", "times": "any"}
    with_word = ONE_REPLY | {"vars": {"word": "purple"}}
    unmatched = {"text": "no", "when": "misspelt"}
    cases = {
        "thunk": (case("await m.ainstruct('Hi.', strategy=None)", absent, replies=[spare]), UNCOMPUTED),
        "map": (case("{'a': map(m.instruct, ['Hi.'])}", absent), UNCOMPUTED),
        "coroutine": (case("m.ainstruct('Hi.')", that("call-count", 0)), UNCOMPUTED),
        "dropped-coroutine": (case("m.ainstruct('Hi.')\n1", that("call-count", 0)), "was never awaited"),
        "own-coroutine": (case(USE + "async def main(): 1 / 0\nmain()\n1", that("not-raises")), "was never awaited"),
        "future": (case(USE + "from concurrent.futures import Future\nFuture()", absent), UNCOMPUTED),
        "template": (case(ask, that("not-contains", "{{ word }}"), **with_word), "does not fill in"),
        "braces": (case(ask, that("not-contains", "{{ other }}"), **with_word), "holds"),
        "method": (case("m.instruct", absent), "shows no result"),
        "opaque": (case("m.backend", absent), "shows no result"),
        "opaque-but-unread": (case("m.backend", that("call-count", 0)), "holds"),
        "now-lazy": (case("m.ainstruct('Hi.')", purple), "fails"),
        "print": (case(f"print({ask})", that("not-equals", "purple"), **ONE_REPLY), "has no output"),
        "statement": (case(f"x = {ask}", purple, **ONE_REPLY), "has no output"),
        "statement-but-unread": (case(f"x = {ask}", one_call, **ONE_REPLY), "holds"),
        "none": (case(f"def f(): {ask}\nf()", that("not-equals", "purple"), **ONE_REPLY), "nothing to look at"),
        "no-calls": (case("m.ctx", absent | {"at": "calls"}), "nothing to look at"),
        "empty-lists": (case(USE + "[[], '']", absent), "nothing to look at"),
        "same-nothing": (case(USE + "[[], []]", that("same-request", "output[1]", at="output[0]")), "nothing to look"),
        "empty-is-meant": (case(USE + "[]", that("equals", []), that("not-warns", "UserWarning")), "holds"),
        "no-such-path": (case("m.ctx", absent | {"at": "calls[*].text"}), "fails"),
        "any-score": (case(ask, that("rouge-n", "green", threshold=0), **ONE_REPLY), "any score meets"),
        "no-distance": (case(ask, that("levenshtein", "purple", threshold=0), **ONE_REPLY), "holds"),
        "no-weight": (case(ask, absent | {"weight": 0}, **ONE_REPLY), "fails"),
        "lenient-set": (case(ask, {"type": "assert-set", "threshold": 0, "assert": [absent]}, **ONE_REPLY), "fails"),
        "extra-reply": (case(ask, purple, replies=["purple", "more"]), "reply 2 " + UNUSED),
        "used-too-seldom": (case(ask, purple, replies=[{"text": "purple", "times": 2}]), UNUSED),
        "loosely-counted": (case(ask, that("not-call-count", 0), replies=["purple", "more"]), UNUSED),
        "never-matched": (case(ask, one_call, replies=[unmatched, "purple"]), "reply 1 " + UNUSED),
        "spare-without-a-call": (case(USE + "1", that("equals", 1), replies=[spare]), UNUSED),
        "counted": (case(ask, one_call, replies=["purple", "more"]), "holds"),
        "spare": (case(ask, purple, replies=["purple", spare]), "holds"),
        "fewer-calls": (case(ask, that("call-count", 2), replies=["purple", "more"]), "fails"),
    }
    check(checker, cases)


def test_two_runs_that_die_in_the_setup_were_not_compared(checker):
    checker.fixture("KB1", claim("package"), setup="import not_installed")
    assert MISSING in checker.run(exit=101).claims["package"]["problem"]

    checker.fixture("KB1", claim("name"), setup="from mellea import gone")
    assert checker.run("--accept").outcomes == {"name": "fails"}
    assert "neither run got as far as the probe" in checker.run(exit=101).claims["name"]["problem"]
    checker.project.run("matrix", checker.python, checker.python, exit=101)


def test_a_computed_thunk_is_a_result_though_it_can_be_iterated(project):
    test = claim("thunk", "m.instruct('Hi.')", "purple", **ONE_REPLY)
    project.write("fixtures/kb1.yaml", {"entry": "KB1", "tests": [test]})
    project.run("check", "--mellea", "0.8.0")


def test_a_slip_that_python_keeps_quiet_about_is_an_error(checker):
    slip = "import asyncio\nasync def ask():\n    return m.instrcut('Hi.')\n" + USE
    absent = that("not-contains", "purple")
    cases = {
        "gathered": (case(slip + "await asyncio.gather(ask(), return_exceptions=True)", absent), "own AttributeError"),
        "lost": (case(slip + "asyncio.create_task(ask())\nawait asyncio.sleep(0)\n'done'", absent), "a task of"),
        "none": (case(USE + "str(None)", absent), "had nothing to look at"),
        "class": (case(USE + "1", that("not-warns", "DepreciationWarning")), "DeprecationWarning"),
        "other-class": (case(USE + "1", that("not-warns", "PydanticDeprecatedSince20")), "holds"),
    }
    check(checker, cases)


def test_a_quirk_that_was_edited_to_fail_has_not_stopped_and_accepting_is_not_strict(checker):
    checker.fixture("KB1", claim("trap", quirk=True))
    checker.run("--accept")
    checker.fixture("KB1", claim("trap", expect=2, quirk=True))
    assert checker.run("--accept", "--strict", exit=100).verdicts == {"KB1": "regressed"}
