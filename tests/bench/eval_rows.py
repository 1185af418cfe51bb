"""`stilltrue eval` and `promptfoo eval`, on the same config with the same flags. Every tenth test must fail."""

import json
import shutil
from pathlib import Path

import model_server
from measure import Command, WrongResult, expect_counts
from row import Contest, Peer
from tools import BINARY, PROMPTFOO, mellea_python, promptfoo_environment

EXIT_FAILED = 100


def three_assertions(number, wanted):
    return [
        {"type": "contains", "value": wanted},
        {"type": "not-icontains", "value": "sorry"},
        {"type": "regex", "value": f"order {number}\\b"},
    ]


def python_assertion(_, wanted):
    return [{"type": "python", "value": f"{wanted!r} in output"}]


def javascript_assertion(_, wanted):
    return [{"type": "javascript", "value": f"output.includes({wanted!r})"}]


def model_provider(url):
    return {"id": "openai:chat:bench", "config": {"apiBaseUrl": f"{url}/v1", "apiKey": "bench-key"}}


def config(count, provider="echo", assertions=three_assertions):
    lines = ["prompts: ['Tell {{name}} where order {{order}} is.']", f"providers: [{json.dumps(provider)}]", "tests:"]
    for number in range(count):
        wanted = "nobody" if number % 10 == 9 else f"customer {number}"
        lines += ["  - vars:", f"      name: customer {number}", f"      order: {number}", "    assert:"]
        for assertion in assertions(number, wanted):
            lines += [f"      - type: {assertion['type']}", f"        value: {json.dumps(assertion['value'])}"]
    return "\n".join(lines) + "\n"


def evaluation(place, count, argv, calls=0, stray_calls=0, prepare=lambda: None, **options):
    def check(output):
        expect_counts(output, passed=count - count // 10, failed=count // 10, error=0)
        made = model_server.take_count(place.url)
        if not calls <= made <= calls + stray_calls:
            raise WrongResult(f"{made} calls to the model, not {calls}")

    def start():
        model_server.take_count(place.url)
        prepare()

    return Command(argv, place.folder, check, exit=EXIT_FAILED if count >= 10 else 0, prepare=start, **options)


def ours(place, count, *flags, **options):
    return evaluation(place, count, [BINARY, *PROMPTFOO[1:], *flags], **options)


def promptfoo(place, count, *flags, env=None, **options):
    environment = promptfoo_environment(place.folder) | (env or {})
    if not Path(environment["NODE_COMPILE_CACHE"]).exists():  # its first start sets up a database and compiles its code
        argv = [*PROMPTFOO, "--no-cache", "-c", place.write("first.yaml", config(1))]
        evaluation(place, 1, argv, env=environment).run()
    return evaluation(place, count, [*PROMPTFOO, *flags], env=environment, **options)


def echo_row(count, times_smaller=None):
    def row(place):
        place.write("promptfooconfig.yaml", config(count))
        peer = Peer("promptfoo", lambda: promptfoo(place, count, "--no-cache"), 100, times_smaller)
        work = f"`eval`, {count:,} test{'s' * (count > 1)} with 3 assertions"
        yield Contest(work, ours(place, count, "--no-cache"), [peer])

    return row


def replayed_calls(place):
    def warmed():
        promptfoo(place, 1000, "-j", "64", calls=1000).run()
        return promptfoo(place, 1000, "-j", "64", stray_calls=64)  # its cache loses a few replies

    place.write("promptfooconfig.yaml", config(1000, model_provider(f"{place.url}/delay/0")))
    peer = Peer("promptfoo, warm cache", warmed, 50)
    ours(place, 1000, "--mode", "record", calls=1000).run()
    yield Contest("`eval`, 1,000 replayed calls", ours(place, 1000, "--mode", "replay"), [peer])


def live_calls(place):
    def side(command, store, *flags):
        def forget():
            shutil.rmtree(place.folder / store, ignore_errors=True)

        return command(place, 1000, "-j", "64", *flags, calls=1000, prepare=forget)

    place.write("promptfooconfig.yaml", config(1000, model_provider(f"{place.url}/delay/50")))
    peer = Peer("promptfoo, caching", lambda: side(promptfoo, "cache"))
    work = "`eval`, 1,000 live calls of 50 ms at `-j 64`, recording"
    yield Contest(work, side(ours, "cassettes", "--mode", "record"), [peer], seconds_max=1.25 * 0.8)


def script_row(count, language, assertions, times_faster):
    def row(place):
        env = {"PROMPTFOO_PYTHON": mellea_python()}  # and not a slow shim on PATH
        place.write("promptfooconfig.yaml", config(count, assertions=assertions))
        peer = Peer("promptfoo", lambda: promptfoo(place, count, "--no-cache", env=env), times_faster)
        yield Contest(
            f"`eval`, {count:,} inline {language} assertions", ours(place, count, "--no-cache", env=env), [peer]
        )

    return row


ROWS = {
    "eval-1": echo_row(1),
    "eval-1000": echo_row(1000, times_smaller=8),
    "eval-10000": echo_row(10_000, times_smaller=8),
    "replay": replayed_calls,
    "live": live_calls,
    "python": script_row(200, "Python", python_assertion, 100),
    "javascript": script_row(1000, "JavaScript", javascript_assertion, 20),
}
