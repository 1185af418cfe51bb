"""`compare` on real releases: what it finds, what it sets aside, and how it ends."""

import pytest

HELLO = """
    from mellea import start_session
    print(start_session().instruct("Greet me."))
"""
NAMED = """
    from mellea import start_session
    print(start_session("ollama", "granite4.1:3b").instruct("Greet me."))
"""
NOISY = """
    import asyncio, datetime, os, random, tempfile, time, uuid
    from mellea import start_session

    m = start_session("ollama", "granite4.1:3b")
    started = time.time()
    print(datetime.datetime.now(), uuid.uuid4(), os.getpid(), object(), random.choice(["heads", "tails"]))
    with tempfile.TemporaryDirectory() as folder:
        print(folder)
    m.instruct(f"It is {time.time()}. Write.", requirements=["Short", "Polite", "Mentions a heron"])
    print(f"took {time.time() - started:.2f}s")
"""
NO_STRATEGY = """
    from mellea import start_session
    from mellea.stdlib.components import Instruction
    from mellea.stdlib.requirements import req

    m = start_session("ollama", "granite4.1:3b")
    m.act(Instruction("Write."), requirements=[req("Short")], strategy=None)
"""


def compare(project, *arguments, **options):
    done = project.run("compare", "-o", "out.json", *arguments, **options)
    done.report = project.json("out.json")
    done.results = {program["id"]: program["result"] for program in done.report["programs"]}
    done.found = done.report["differences"]
    return done


@pytest.mark.once
def test_an_upgrade_s_differences_stand_once_with_breaks_first_until_they_are_accepted(project):
    for name, text in {"a.py": HELLO, "b.py": HELLO.replace("Greet", "Thank"), "c.py": NO_STRATEGY}.items():
        project.write(name, text)
    done = compare(project, "0.7.0", "0.8.0", "a.py", "b.py", "c.py", exit=100)
    assert done.results == {"a.py": "differs", "b.py": "differs", "c.py": "breaks"}
    assert (done.report["old"]["mellea"], done.report["new"]["mellea"]) == ("0.7.0", "0.8.0")
    raised = done.found[0]
    assert (raised["kind"], raised["programs"], raised["at"]) == ("raised", ["c.py"], "c.py:6")
    assert "without a SamplingStrategy" in raised["new"]
    [model] = [found for found in done.found if "granite4.2:3b" in found["summary"]]
    assert model["summary"] == "model: granite4.1:3b is now granite4.2:3b"
    assert (model["kind"], model["programs"]) == ("request", ["a.py", "b.py"])
    assert model["rerun"] == "stilltrue compare 0.7.0 0.8.0 a.py"
    assert not (project.path / "accepted-differences.json").exists()

    compare(project, "0.7.0", "0.8.0", "b.py", "--accept")
    accepted = project.json("accepted-differences.json")
    assert accepted["format"] == 1
    assert accepted["accepted"][model["id"]] == model["summary"]
    assert list(accepted["accepted"]) == sorted(accepted["accepted"])
    again = compare(project, "0.7.0", "0.8.0", "a.py", "c.py", exit=100)
    assert [found["id"] for found in again.found if not found["accepted"]] == [raised["id"]]


def test_a_release_against_itself_differs_in_nothing_however_noisy_the_program(project, mellea_python):
    project.write("noisy.py", NOISY)
    done = compare(project, mellea_python, mellea_python, "noisy.py")
    assert (done.results, done.found) == ({"noisy.py": "same"}, [])
    assert done.report["noise"]


def test_a_program_that_asks_until_it_hears_yes_comes_to_an_end(project, mellea_python):
    loop = """
        from mellea import start_session
        m = start_session("ollama", "granite4.1:3b")
        while not m.chat("Done?").content.startswith("Yes"):
            pass
    """
    project.write("loop.py", loop)
    assert compare(project, mellea_python, mellea_python, "loop.py").results == {"loop.py": "same"}


def test_a_program_that_was_not_compared_is_an_error_and_costs_no_other(project, mellea_python):
    project.write("fine.py", NAMED)
    project.write("broken.py", "import mellea, my_missing_project")
    project.write("plain.py", "print('no model here')")
    project.write("stuck.py", "import mellea, threading; threading.Event().wait()")
    programs = ["fine.py", "broken.py", "plain.py", "stuck.py"]
    done = compare(project, mellea_python, mellea_python, "--timeout", "10", *programs, exit=101)
    assert done.results == {"fine.py": "same", "broken.py": "error", "plain.py": "error", "stuck.py": "error"}
    problems = [program.get("problem") for program in done.report["programs"]]
    assert problems[1] == "it fails on both sides: ModuleNotFoundError: No module named 'my_missing_project'"
    assert problems[2] == "it never uses mellea"
    assert "timed out after 10 s" in problems[3]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["0.7.0"], "name the old mellea, the new one, and the programs"),
        (["0.7.0", "0.8.0", "missing.py"], "missing.py"),
        (["0.7.0", "0.8.0", "app.py", "--mode", "live"], "different replies to the same request"),
        (["0.7.0", "0.8.0", "app.py", "--timeout", "-1"], "--timeout takes a number of seconds"),
        (["0.7.0", "0.8.0", "app.py", "--accepted", "newer.json"], "newer.json has format 2"),
        (["0.7.0", "0.8.0", "app.py", "--accepted", "other.json"], "is not a file of accepted differences"),
        (["0.7.0", "./no/such/python", "app.py"], "no/such/python"),
    ],
)
def test_bad_usage_is_refused(project, arguments, message):
    project.write("app.py", HELLO)
    project.write("newer.json", {"format": 2, "accepted": {}})
    project.write("other.json", ["3f2a9c"])
    done = project.run("compare", *arguments, exit=1)
    assert message in done.stderr
    assert done.stdout == ""


def test_a_changed_request_borrows_the_old_side_s_recorded_reply(project, mellea_python, upstream):
    project.write("app.py", HELLO)
    compare(project, mellea_python, mellea_python, "app.py", "--mode", "fill", "--upstream", upstream.url)
    assert len(upstream.calls) == 1

    done = compare(project, "0.7.0", "0.8.0", "app.py", "--mode", "replay", exit=100)
    assert len(upstream.calls) == 1
    assert done.report["programs"][0]["borrowed"] == 1
    assert [(found["field"], found["scenarios"], found["borrowed"]) for found in done.found] == [
        ("model", ["recorded"], True)
    ]


def test_a_model_s_two_answers_to_a_noisy_prompt_are_no_difference(project, mellea_python, upstream):
    project.write("app.py", NAMED.replace('"Greet me."', "f\"Greet {__import__('uuid').uuid4()}.\""))
    done = compare(project, mellea_python, mellea_python, "app.py", "--mode", "fill", "--upstream", upstream.url)
    assert (done.results, len(upstream.calls)) == ({"app.py": "same"}, 2)


@pytest.mark.once
def test_bisect_names_the_release_that_brought_each_difference(project):
    project.write("app.py", HELLO)
    project.run("bisect", "--good", "0.6.0", "--bad", "0.8.0", "app.py", "-o", "out.json")
    causes = {found["summary"]: found["since"] for found in project.json("out.json")["differences"]}
    assert causes["model: granite4.1:3b is now granite4.2:3b"] == "0.8.0"


@pytest.mark.once
def test_check_says_when_requests_changed_though_no_claim_did(project):
    def says_hi(id, probe):
        return {"id": id, "replies": ["hi"], "probe": probe, "assert": [{"type": "equals", "value": "hi"}]}

    default = says_hi("default", "from mellea import start_session\nstart_session().instruct('Greet.').value")
    clock = says_hi("clock", "import time\nm.instruct(f'It is {time.monotonic()}.').value")
    project.write("kb.yaml", {"entry": "KB1", "tests": [default, clock]})
    done = project.run("check", "kb.yaml", "--mellea", "0.8.0", "--against", "0.7.0", "-o", "out.json")
    assert "Requests changed: in 1 claim that did not" in done.stdout
    claims = project.json("out.json")["entries"][0]["claims"]
    assert [claim.get("requests") for claim in claims] == [["model: granite4.1:3b is now granite4.2:3b"], None]
