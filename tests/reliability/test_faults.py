"""kill -9 and a full disk while recording, stamping and accepting. `make soak` runs these at their full counts."""

import fcntl
import itertools
import os
import re
import sys
from collections import Counter
from pathlib import Path

import pytest
from helpers.claims import claim
from helpers.configs import case, model, write_config
from helpers.faults import disk, killer, wait_until  # noqa: F401
from helpers.upstream import MODEL

# ruff: noqa: F811
pytestmark = [pytest.mark.once, pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")]

SOAK_KILLS = int(os.environ.get("STILLTRUE_KILLS", 0))
CALLS = 24
JOBS = 3
ASK = "[m.instruct(f\"{vars['job']} {n}\").value for n in range(vars['calls'])] and 1"


def drafts(folder):
    return list(folder.glob(".stilltrue*"))


def test_the_next_write_removes_an_abandoned_draft_and_no_other(project):
    write_config(project, tests=[case("a")])
    project.write(".stilltrue-draft-1", "abandoned")
    kept = {project.write(".stilltrue-draft-2", "being written"), project.write(".stilltrue-config", "the user's")}
    with open(project.path / ".stilltrue-draft-2") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        project.run("eval", "-o", "out.json")
    assert set(drafts(project.path)) == kept


def test_a_kill_just_as_a_command_starts_leaves_no_process(project, killer):
    project.write("start.sh", 'sleep 600 &\nkill -9 "$PPID"')
    write_config(project, providers=["exec:sh start.sh"], tests=[case("a")])
    for _ in range(SOAK_KILLS or 20):
        killer.spans.clear()
        assert killer.run("eval")


# Recording


class Recording:
    """A run that makes CALLS calls, JOBS at a time. Each reply names its prompt and the round that recorded it."""

    def __init__(self, project, upstream, checker=None):
        self.project = project
        self.upstream = upstream
        self.round = 0
        self.first_call = 0
        upstream.text = lambda request: f"<{request.prompt.strip()} in round {self.round}>" + "." * 5000
        if checker:
            work = [claim(f"c{job}", ASK, vars={"job": job, "calls": CALLS // JOBS}) for job in range(JOBS)]
            checker.fixture("KB1", *work)
            self.command = ["check", "--python", checker.python, "--upstream", upstream.url, "--model", MODEL]
            self.cassette = "fixtures/cassettes/kb1.sqlite"
        else:
            write_config(
                project, providers=[model(upstream, apiKey="none")], tests=[case(f"0 {n}") for n in range(CALLS)]
            )
            self.command = ["eval"]
            self.cassette = "cassettes/promptfooconfig.sqlite"

    def next_round(self, mode):
        self.round += 1
        self.first_call = len(self.upstream.calls)
        return [*self.command, "-j", JOBS, "--mode", mode]

    def calls(self):
        return len(self.upstream.calls) - self.first_call

    def stored(self, **options):
        """Each recorded prompt's round, from a cassette that must be sound."""
        if not (self.project.path / self.cassette).exists():
            return {}
        self.project.run("cassette", "verify", self.cassette, **options)
        text = self.project.run("cassette", "export", self.cassette, **options).stdout
        return {prompt: int(number) for prompt, number in re.findall(r"<(\d+ \d+) in round (\d+)>", text)}

    def assert_nothing_is_lost(self, before, **options):
        """A job makes a call only when its last one has finished, so all but JOBS of the calls had."""
        after = self.stored(**options)
        assert all(after.get(prompt) in (number, self.round) for prompt, number in before.items())
        assert list(after.values()).count(self.round) >= self.calls() - JOBS
        return after


@pytest.mark.parametrize("command", ["eval", pytest.param("check", marks=pytest.mark.soak)])
def test_kills_while_recording(project, upstream, killer, request, command):
    recording = Recording(project, upstream, request.getfixturevalue("checker") if command == "check" else None)
    cassette = project.path / recording.cassette
    wanted = {"eval": SOAK_KILLS or 8, "check": SOAK_KILLS // 4 or 1}[command]
    stored, seen = {}, Counter()

    def calling(_):
        upstream.wait_for_calls(recording.first_call + 1)

    while killer.kills < wanted:
        if recording.round % 5 == 4:
            cassette.unlink(missing_ok=True)
            stored = {}
        killed = killer.run(*recording.next_round("record"), begun=None if recording.round % 4 == 0 else calling)
        stored = recording.assert_nothing_is_lost(stored)
        seen["in a commit"] += killed and Path(f"{cassette}-journal").exists()
        seen["between the first call and the last"] += killed and 0 < recording.calls() < CALLS
    project.run(*recording.next_round("fill"))
    assert recording.calls() <= CALLS - len(stored)
    assert len(recording.stored()) == CALLS
    print(f"{killer.kills} kills of {command}: {dict(seen)}")


def test_full_disk_while_recording(project, upstream, disk):
    recording = Recording(project, upstream)
    inside = {"preexec_fn": disk.enter}
    stored = {}
    for mode, pages in [("fill", 0), ("fill", 2), ("fill", 5), ("fill", 24), ("record", 0), ("record", 3), ("fill", 1)]:
        with disk.with_room_for(pages):
            done = project.run(*recording.next_round(mode), exit=100, **inside)
        assert re.search("disk is full|No space left", done.stdout + done.stderr)
        stored = recording.assert_nothing_is_lost(stored, **inside)
        assert drafts(project.path / "cassettes") == []
    assert 0 < len(stored) < CALLS
    project.run(*recording.next_round("fill"), **inside)
    assert recording.calls() == CALLS - len(stored)


# Stamping and accepting


class Rewrite:
    """A command that replaces one file, under a lock on `lock`. The file is large, so that this takes a while."""

    def __init__(self, project, command, path, lock):
        self.project = project
        self.command = command
        self.path = path
        self.lock = lock
        self.old = path.read_bytes()

    def finish(self, **options):
        self.project.run(*self.command, **options)
        new = self.path.read_bytes()
        assert new != self.old
        assert drafts(self.path.parent) == []
        return new


def stamping(checker, **options):
    checker.fixture("KB1", claim("one"))
    text = "## KB1: a\n\nLast-validated: never\n\n## KB2: b\n\n" + "Words of another entry.\n" * 20_000
    path = checker.project.write("kb.md", text)
    checker.run("--kb", "kb.md", **options)
    return Rewrite(checker.project, ["report", "out.json", "--stamp"], path, lock=path)


def accepting(checker, **_):
    checker.fixture("KB1", claim("one"))
    failure = {"outcome": "fails", "observed": "0" * 200}
    others = {f"KB{n}": {"fixture": "other.yaml", "claims": {"a@mellea:ollama": failure}} for n in range(2, 2000)}
    baseline = {"format": 1, "mellea": "0.7.0", "entries": others}
    path = checker.project.write("fixtures/baseline.json", baseline)
    return Rewrite(
        checker.project, ["check", "--python", checker.python, "--accept", "--filter", "KB1"], path, lock=path.parent
    )


@pytest.mark.parametrize(("prepare", "few"), [(stamping, 8), (accepting, 1)])
def test_kills_while(checker, killer, prepare, few):
    rewrite = prepare(checker)
    new, seen, left = None, Counter(), set()

    def writing(process):
        wait_until(lambda: re.search(rf"-> FLOCK .* {process.pid} ", Path("/proc/locks").read_text()))
        fcntl.flock(lock, fcntl.LOCK_UN)

    for number in itertools.takewhile(lambda _: killer.kills < (SOAK_KILLS or few), itertools.count(1)):
        rewrite.path.write_bytes(rewrite.old)
        lock = os.open(rewrite.lock, os.O_RDONLY)
        aimed = number % 4 != 0
        fcntl.flock(lock, fcntl.LOCK_EX if aimed else fcntl.LOCK_UN)
        killed = killer.run(*rewrite.command, begun=writing if aimed else None)
        os.close(lock)
        found = rewrite.path.read_bytes()
        new = new or found
        assert new != rewrite.old
        assert found == new or (killed and found == rewrite.old)
        assert all(draft.read_bytes() == new for draft in drafts(rewrite.path.parent))
        seen["new" if found == new else "old"] += killed
        left.update(drafts(rewrite.path.parent))
    print(f"{killer.kills} kills while {prepare.__name__}: {dict(seen)}; {len(left)} left a whole draft")
    if SOAK_KILLS:
        rewrite.path.write_bytes(rewrite.old)
        assert rewrite.finish() == new
    checker.project.run("history")


@pytest.mark.parametrize("prepare", [stamping, accepting])
def test_full_disk_while(checker, disk, prepare):
    rewrite = prepare(checker, preexec_fn=disk.enter)
    for pages in [40, 0, 1, 100] if SOAK_KILLS else [40]:
        with disk.with_room_for(pages):
            done = checker.project.run(*rewrite.command, exit=1, preexec_fn=disk.enter)
        assert f"{rewrite.path.name}: No space left on device" in done.stderr
        assert rewrite.path.read_bytes() == rewrite.old
        assert drafts(rewrite.path.parent) == []
    if SOAK_KILLS:
        rewrite.finish(preexec_fn=disk.enter)
