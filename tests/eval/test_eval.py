"""The command line of `eval`, its report, its cache and its recordings."""

import signal
import sqlite3
import threading
import time
from contextlib import closing
from pathlib import Path

import pytest
from helpers.configs import ERROR, case, evaluate, model, outputs, rows, write_config
from helpers.upstream import Reply

KEY = {"OPENAI_API_KEY": "sk-0123456789abcdef0123"}


def cache_of(project):
    return Path(project.env["XDG_CACHE_HOME"], "stilltrue/eval.sqlite")


def test_report_has_promptfoos_shape(project):
    write_config(project, description="d", tests=[case("x", "x", metadata={"k": 1}), case("y", "z"), case("{{ 1 + }}")])
    report = evaluate(project, exit=100)
    passed, failed, broken = rows(report)

    assert (report["format"], report["command"], report["exit"], report["shard"]) == (1, "eval", 100, None)
    assert [report["results"]["stats"][key] for key in ("successes", "failures", "errors")] == [1, 1, 1]
    assert passed["prompt"] == {"raw": "x", "label": "{{a}}"}
    assert (passed["provider"]["id"], passed["vars"], passed["metadata"]) == ("echo", {"a": "x"}, {"k": 1})
    assert (failed["failureReason"], failed["error"]) == (1, failed["gradingResult"]["reason"])
    assert (broken["failureReason"], broken["gradingResult"]) == (ERROR, None)
    [column] = report["results"]["prompts"]
    assert column["id"] == passed["promptId"]
    assert [column["metrics"][key] for key in ("score", "assertPassCount", "assertFailCount")] == [1, 1, 1]


def test_without_table_or_output_the_summary_still_counts_and_explains(project):
    write_config(project, tests=[case("x", "x"), case("y", "z"), case("{{ a | nope }}")])
    done = project.run("eval", "--no-table", exit=100)
    assert "1 passed, 1 failed, 1 error" in done.stdout
    assert "unknown filter 'nope'" in " ".join(done.stdout.split())


def test_flags_from_ci_scripts_are_accepted_and_take_several_values(project):
    write_config(project, "one.yaml", tests=[case("1")])
    write_config(project, "two.json", tests=[case("2")])
    harmless = ["--no-write", "--no-share", "--verbose", "--table", "--no-progress-bar", "--table-cell-max-length", 9]
    project.run("eval", "-c", "one.yaml", "two.json", "-o", "a.json", "b.csv", "-j8", "--output=c.junit.xml", *harmless)
    assert outputs(project.json("a.json")) == ["1", "2"]
    assert project.read("b.csv") and "<testsuite" in project.read("c.junit.xml")


def test_a_run_needs_no_config(project):
    project.write("p.txt", "say {{a}}")
    project.write("t.csv", "a,__expected\nhi,say hi\n")
    assert outputs(evaluate(project, "-p", "p.txt", "-r", "echo", "-t", "t.csv")) == ["say hi"]


def test_paths_follow_the_config_and_outputs_the_working_folder(project):
    write_config(project, "a [b]/promptfooconfig.yml", prompts=["p.txt"], tests="t/**/*.yaml", outputPath="o.json")
    project.write("a [b]/p.txt", "<{{a}}>")
    project.write("a [b]/docs/one.txt", "doc\n")
    project.write("a [b]/t/2.yaml", [case("file://docs/*.txt")])
    project.write("a [b]/t/1/deep/x.yaml", [case("deep")])
    project.run("eval", "-c", "a [b]")
    assert outputs(project.json("o.json")) == ["<deep>", "<doc>"]


def test_a_slash_or_a_star_does_not_make_a_prompt_a_path(project):
    write_config(project, prompts=["and/or", "2*3", "see notes.txt"])
    assert outputs(evaluate(project)) == ["and/or", "2*3", "see notes.txt"]


def test_flags_win_over_the_config(project):
    write_config(project, evaluateOptions={"repeat": 2}, commandLineOptions={"repeat": 3})
    assert len(rows(evaluate(project))) == 3
    assert len(rows(evaluate(project, "--repeat", 4))) == 4


@pytest.mark.parametrize(
    ("env", "code"),
    [
        ({}, 100),
        ({"PROMPTFOO_PASS_RATE_THRESHOLD": "75"}, 0),
        ({"PROMPTFOO_PASS_RATE_THRESHOLD": "75.1"}, 100),
        ({"PROMPTFOO_FAILED_TEST_EXIT_CODE": "7"}, 7),
    ],
)
def test_environment_sets_the_exit_code(project, env, code):
    write_config(project, tests=[case(["x", "xx", "xxx", "y"], "x")])
    assert evaluate(project, env=env, exit=code)["exit"] == code


def test_filters_select_tests(project):
    write_config(project, tests=[case(str(number), description=f"t{number}") for number in range(10)])
    assert outputs(evaluate(project, "--filter-range", "7:")) == ["7", "8", "9"]
    sample = outputs(evaluate(project, "--filter-sample", 4, "--filter-sample-seed", 1))
    assert len(set(sample)) == 4
    assert sample == outputs(evaluate(project, "--filter-sample", 4, "--filter-sample-seed", 1))
    assert sample != outputs(evaluate(project, "--filter-sample", 4, "--filter-sample-seed", 2))


@pytest.mark.parametrize(
    ("flag", "values"),
    [("failing", ["y", "z", "{{ + }}"]), ("failing-only", ["y", "z"]), ("errors-only", ["{{ + }}"])],
)
def test_filters_rerun_what_did_not_pass(project, flag, values):
    write_config(project, tests=[case("x", "x"), case(["y", "z"], "y"), case("{{ + }}")])
    evaluate(project, output="old.json", exit=100)
    assert [row["vars"]["a"] for row in rows(evaluate(project, f"--filter-{flag}", "old.json", exit=100))] == values


def test_rows_keep_the_configs_order_whatever_ends_first(project, upstream):
    last_arrived = threading.Event()

    def answer(request):
        if request.prompt == "3":
            last_arrived.set()
        assert request.prompt != "0" or last_arrived.wait(60)
        return request.prompt

    upstream.text = answer
    write_config(project, providers=[model(upstream)], tests=[case(["0", "1", "2", "3"])])
    assert outputs(evaluate(project, "-j", 2, env=KEY)) == ["0", "1", "2", "3"]


def test_settings_of_a_prompt_and_a_test_reach_the_provider(project, upstream):
    prompts = [{"raw": "{{a}}", "config": {"temperature": 0.5, "seed": 1}}]
    write_config(project, providers=[model(upstream)], prompts=prompts, tests=[case("x", options={"seed": 2})])
    evaluate(project, env=KEY)
    assert (upstream.calls[0].json["temperature"], upstream.calls[0].json["seed"]) == (0.5, 2)


def test_grader_flag_replaces_the_default_tests(project, upstream):
    upstream.text = lambda request: '{"pass": true, "score": 1, "reason": "fine"}'
    default = {"options": {"provider": "nosuch:grader"}, "assert": [{"type": "llm-rubric", "value": "kind"}]}
    write_config(project, defaultTest=default, tests=[case("x")])
    evaluate(project, "--grader", "openai:chat:judge", env=KEY | {"OPENAI_BASE_URL": f"{upstream.url}/v1"})
    assert [call.json["model"] for call in upstream.calls] == ["judge"]


def test_replies_are_cached_for_each_repeat(project, upstream):
    write_config(project, providers=[model(upstream)], tests=[case("x")])
    first = outputs(evaluate(project, "--repeat", 2, env=KEY))
    assert sorted(first) == ["reply 1", "reply 2"]
    assert outputs(evaluate(project, "--repeat", 2, env=KEY)) == first
    assert outputs(evaluate(project, "--no-cache", env=KEY)) == ["reply 3"]
    assert outputs(evaluate(project, env=KEY | {"PROMPTFOO_CACHE_ENABLED": "false"})) == ["reply 4"]
    assert outputs(evaluate(project, env=KEY)) == first[:1]


def test_cache_can_be_moved(project, upstream):
    write_config(project, providers=[model(upstream)], tests=[case("x")])
    evaluate(project, env=KEY | {"PROMPTFOO_CACHE_PATH": "kept"})
    with closing(sqlite3.connect(project.path / "kept/stilltrue.sqlite")) as database:
        assert any("reply 1" in line or b"reply 1".hex().upper() in line for line in database.iterdump())
    assert not cache_of(project).exists()


def test_a_damaged_cache_is_opened_only_when_needed_and_then_left_alone(project, upstream):
    cache_of(project).write_text("not a database")
    write_config(project, tests=[case("x", "x")])
    assert project.run("eval").stderr == ""
    write_config(project, providers=[model(upstream)], tests=[case("x", "reply")])
    assert "running without the cache" in project.run("eval", env=KEY).stderr
    assert cache_of(project).read_text() == "not a database"


def test_replay_needs_no_key_and_never_calls(project, upstream):
    write_config(project, "evals/chat.yaml", providers=[model(upstream)], tests=[case("x")])
    evaluate(project, "-c", "evals/chat.yaml", "--mode", "fill", env=KEY)
    assert (project.path / "evals/cassettes/chat.sqlite").exists() and not cache_of(project).exists()

    write_config(project, "evals/chat.yaml", providers=[model(upstream)], tests=[case("x"), case("new")])
    replayed, missed = rows(evaluate(project, "-c", "evals/chat.yaml", "--mode", "replay", exit=100))
    assert (replayed["response"]["output"], missed["failureReason"], len(upstream.calls)) == ("reply 1", ERROR, 1)
    assert "stilltrue eval --no-table -o out.json -c evals/chat.yaml --mode fill" in missed["error"]


def test_a_named_cassette_is_replayed_unless_a_mode_says_otherwise(project, upstream):
    write_config(project, providers=[model(upstream)], tests=[case("x")])
    evaluate(project, "--cassette", "c.sqlite", env=KEY, exit=100)
    assert outputs(evaluate(project, "--cassette", "c.sqlite", "--mode", "record", env=KEY)) == ["reply 1"]
    assert outputs(evaluate(project, "--cassette", "c.sqlite", "--mode", "live", env=KEY)) == ["reply 2"]
    assert outputs(evaluate(project, "--cassette", "c.sqlite")) == ["reply 1"]


def test_no_secret_reaches_a_report(project, upstream):
    upstream.text = lambda request: f'{{"pass": true, "score": 1, "reason": "{request.headers["authorization"]}"}}'
    project.write(".env", "SHORT_TOKEN=hush-dotenv\n")
    graded = {"type": "llm-rubric", "value": "kind", "provider": model(upstream, apiKey="hush-grader")}
    write_config(
        project,
        env={"ODDLY_NAMED": "hush-env"},
        providers=[model(upstream, apiKey="hush-provider", headers={"X-Auth": "hush"})],
        tests=[{"vars": {"a": "x", "password": "test data"}, "assert": [graded]}, case("{{env.SHORT_TOKEN}}")],
        **{"x-unused": {"apiKey": "hush-anchor"}},
    )
    names = [f"out.{extension}" for extension in ("json", "jsonl", "csv", "html", "xml", "md")]
    done = project.run("eval", "--mode", "fill", "-o", *names)
    for text in [done.stdout, done.stderr, *map(project.read, names)]:
        assert "hush" not in text
    assert rows(project.json("out.json"))[0]["vars"]["password"] == "test data"
    assert b"hush" not in (project.path / "cassettes/promptfooconfig.sqlite").read_bytes()


def test_hiding_a_secret_does_not_pass_the_test_for_its_leak(project, upstream):
    upstream.text = lambda request: "it is open-sesame" if request.prompt == "leak" else "no"
    keeps_quiet = {"assert": [{"type": "not-contains", "value": "{{env.DOOR_PASSWORD}}"}]}
    write_config(project, providers=[model(upstream)], defaultTest=keeps_quiet, tests=[case(["leak", "keep"])])
    for _ in ("live", "cached"):
        leaked, kept = rows(evaluate(project, env=KEY | {"DOOR_PASSWORD": "open-sesame"}, exit=100))
        assert "repeats a secret" in leaked["error"] and kept["success"]


def test_a_stored_output_cannot_name_a_file(project):
    project.write("private.txt", "private")
    first = {"providerOutput": "file://private.txt", "options": {"storeOutputAs": "a"}}
    write_config(project, tests=[first, {"vars": {}}])
    assert outputs(evaluate(project)) == ["file://private.txt"] * 2


def stall_second_call(upstream, release):
    upstream.handler = lambda request: Reply(chunks=[release, b"{}"]) if request.number == 2 else None


def test_ctrl_c_reports_what_finished(project, upstream):
    release = threading.Event()
    stall_second_call(upstream, release)
    write_config(project, providers=[model(upstream)], tests=[case(["1", "2", "3"])])
    with project.start("eval", "-j", 1, "-o", "out.json", env=KEY) as process:
        upstream.wait_for_calls(2)
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=60)
    release.set()
    report = project.json("out.json")
    assert (process.returncode, report["exit"], report["interrupted"]) == (130, 130, True)
    assert outputs(report) == ["reply 1"]


def test_time_limit_of_the_run_makes_the_rest_errors(project, upstream):
    release = threading.Event()
    upstream.handler = lambda request: Reply(chunks=[release, b"{}"])
    write_config(project, providers=[model(upstream)], evaluateOptions={"maxEvalTimeMs": 50}, tests=[case(["1", "2"])])
    report = evaluate(project, "-j", 1, env=KEY, exit=100)
    release.set()
    assert [row["failureReason"] for row in rows(report)] == [ERROR, ERROR]


def test_delay_follows_each_real_call(project, upstream):
    upstream.text = lambda request: str(time.monotonic())
    write_config(project, providers=[model(upstream)], tests=[case(["1", "2"])])
    first, second = map(float, outputs(evaluate(project, "--delay", 100, env=KEY)))
    assert second - first >= 0.09
    evaluate(project, "--delay", 10**9, env=KEY)  # cached replies are not waited for


def test_the_table_is_the_same_whether_or_not_a_report_is_written(project):
    tests = [
        {"description": "passes", "vars": {"q": "one"}, "assert": [{"type": "contains", "value": "one"}]},
        {"vars": {"q": "two"}, "assert": [{"type": "contains", "value": "three", "metric": "found"}]},
        {"vars": {"q": "("}, "assert": [{"type": "regex", "value": "{{q}}"}]},
    ]
    project.write("promptfooconfig.yaml", {"prompts": ["{{q}}!", "{{q}}?"], "providers": ["echo"], "tests": tests})
    # The last line tells how long it took.
    plain, written = (
        project.run("eval", *flags, exit=100).stdout.splitlines()[:-1] for flags in ([], ["-o", "a.json"])
    )
    assert plain == written
    assert all(text in "".join(plain) for text in ("passes", "one?", "q=two", "three"))
