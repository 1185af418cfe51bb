"""Every command and report format on a large input, and on a tenth of it.

Each function prepares one size and yields its commands in order: a later one may use what an earlier one wrote.
"""

import dataclasses
import json
import re
import shutil

import eval_rows
from measure import Command, expect, expect_counts
from row import Growth, Place
from tools import BINARY, mellea_python

FORMATS = ["json", "jsonl", "yaml", "html", "md", "xml", "csv", "txt"]
PARAGRAPH = "A validator is handed the **context**, and reads the reply from `ctx.last_output()` as it should.\n" * 12


def command(place, *arguments, shows, count=1, within=None, **options):
    """It must print the pattern `shows` at least `count` times, or write it in the file `within`."""

    def check(output):
        text = (place.folder / within).read_text() if within else output
        expect(f"times that {shows} is shown", min(len(re.findall(shows, text)), count), count)

    return Command([BINARY, *arguments], place.folder, check, **options)


def formats(place, arguments, shows, count, exit=0):
    for extension in FORMATS:
        name = f"out.{extension}"
        least = 1 if extension == "md" else count  # its length is bounded
        work = f"`{arguments[0]} -o` .{extension}"
        yield work, command(place, *arguments, "-o", name, shows=shows, count=least, within=name, exit=exit)


def tests(place, count):
    failures = {"shows": "nobody", "count": count // 10, "exit": eval_rows.EXIT_FAILED}
    place.write("promptfooconfig.yaml", eval_rows.config(count))
    yield "`eval`", command(place, "eval", **failures)
    yield from formats(place, ["eval"], **failures)
    yield "`eval --against`", eval_rows.ours(place, count, "--against", "out.json")
    yield "`report`", command(place, "report", "out.json", **failures)


def recordings(place, count):
    def forget():
        (place.folder / "all.sqlite").unlink(missing_ok=True)

    def copy():
        shutil.copy(place.folder / "all.sqlite", place.folder / "copy.sqlite")

    def cassette(action, *arguments, **options):
        return f"`cassette {action}`", command(place, "cassette", action, *arguments, **options)

    def evaluation(*flags, **options):
        return eval_rows.ours(place, count, "-j", "64", "--cassette", "all.sqlite", *flags, **options)

    def all_missed(output):
        expect_counts(output, passed=0, error=count // 10)

    provider = eval_rows.model_provider(f"{place.url}/delay/0")
    place.write("promptfooconfig.yaml", eval_rows.config(count, provider))
    place.write("edited.yaml", eval_rows.config(count // 10, provider).replace("Tell", "Show"))
    yield "`eval`, recording", evaluation("--mode", "record", calls=count, prepare=forget)
    yield "`eval`, replaying", evaluation()
    yield "`eval`, missing a tenth", dataclasses.replace(evaluation("-c", "edited.yaml"), check=all_missed)
    yield cassette("list", "all.sqlite", shows=f" {count} ")
    yield cassette("show", "all.sqlite", shows="Tell customer", count=count)
    yield cassette("export", "all.sqlite", shows="Tell customer", count=2 * count)
    yield cassette("verify", "all.sqlite", shows=f"sound, {count} recordings")
    eval_rows.ours(place, count // 10, "-c", "edited.yaml", "--mode", "record", calls=count // 10).run()
    yield cassette("merge", "copy.sqlite", "cassettes/edited.sqlite", shows=f" {count // 10} taken", prepare=copy)
    yield cassette("prune", "copy.sqlite", "--model", "bench", shows=f"dropped {count} of", prepare=copy)


def reply(place, size):
    def check(*flags):
        arguments = ["--python", mellea_python(), "--upstream", url, "-o", "report.json", *flags]
        return command(place, "check", *arguments, shows='"outcome": "holds"', within="report.json")

    url = f"{place.url}/size/{size}"
    place.write("promptfooconfig.yaml", eval_rows.config(1, eval_rows.model_provider(url)))
    yield "`eval`, recording", eval_rows.ours(place, 1, "--mode", "record", calls=1)
    yield "`eval -o` .json and .html", eval_rows.ours(place, 1, "--mode", "replay", "-o", "out.json", "out.html")
    claim = {"id": "long", "probe": "m.instruct('Hello.')", "assert": [{"type": "contains", "value": "More words."}]}
    place.write("fixtures/kb_01.yaml", json.dumps({"entry": "KB1", "tests": [claim]}))
    check("--mode", "record").run()
    yield "`check`, replaying", check()


def knowledge_base(place, count):
    def check(*flags, shows=f" {count:,} verified|{count} verified", **options):
        return command(place, "check", "--python", mellea_python(), *flags, shows=shows, **options)

    def write_document():
        stamp = "**Added**: 2026-04-28 | **Last-validated**: 2026-04-28"
        entries = [f"## KB{number}: Trap {number}\n\n{PARAGRAPH}\n{stamp}\n\n" for number in range(1, count + 1)]
        place.write("fixtures/known-behaviours.md", "# Known behaviours\n\n" + "".join(entries))

    def forget():
        shutil.rmtree(place.folder / "copied", ignore_errors=True)

    write_document()
    for number in range(1, count + 1):
        assertions = [{"type": "equals", "value": number + 1}]
        probe = f"import mellea.core; int(mellea.core.CBlock('{number}').value) + 1"
        claim = {"id": f"sum-{number}", "says": "reads the reply", "probe": probe, "assert": assertions}
        place.write(f"fixtures/kb_{number}.yaml", json.dumps({"entry": f"KB{number}", "tests": [claim]}))
    stamps = {"shows": "verified on mellea", "count": count, "within": "fixtures/known-behaviours.md"}
    yield "`check --accept`", check("--accept")
    yield "`check --stamp`", check("--stamp", "-o", "report.json", prepare=write_document, **stamps)
    yield "`report --stamp`", command(place, "report", "report.json", "--stamp", prepare=write_document, **stamps)
    yield (
        "`matrix`",
        command(place, "matrix", mellea_python(), "-o", "m.json", shows='"holds"', count=count, within="m.json"),
    )
    yield "`status`", command(place, "status", shows="verified", count=count)
    yield "`history`", command(place, "history", "--json", shows='"verified"', count=count)
    init = ["init", "copied", "--kb", "fixtures/known-behaviours.md"]
    yield "`init`", command(place, *init, shows='"KB3"', within="copied/baseline.json", prepare=forget)
    yield from formats(place, ["report", "report.json"], r"KB\d+", count)


def growing(commands, size, noun):
    def row(place):
        sizes = [commands(Place(place.folder / str(each), place.url), each) for each in (size // 10, size)]
        for (work, small), (_, large) in zip(*sizes, strict=True):
            yield Growth(f"{noun}: {work}", small, large)

    return row


ROWS = {
    "many-tests": growing(tests, 100_000, "100,000 tests"),
    "many-recordings": growing(recordings, 100_000, "100,000 recordings"),
    "long-reply": growing(reply, 10_000_000, "A 10 MB reply"),
    "large-kb": growing(knowledge_base, 1000, "1,000 entries"),
}
