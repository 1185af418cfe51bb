"""`stilltrue cassette`, the file format, and cassettes in git."""

import os
import re
import shlex
import shutil
import subprocess

import pytest
from helpers.claims import claim
from helpers.driven_gateway import CASSETTE, query
from helpers.paths import BINARY, DATA, ROOT
from helpers.upstream import MODEL, Reply


def test_format_1_always_opens_and_replay_changes_no_byte(gateways, project):
    """Never record this file again: it stands for those that users have committed."""
    path = project.write(CASSETTE, (DATA / "format-1.sqlite").read_bytes())
    path.chmod(0o444)
    route = gateways().route()
    assert [route.ask(), route.ask(format={"properties": {"b": {}, "a": {}}})] == ["reply 1", "reply 2"]
    assert project.run("cassette", "show", path, "").stdout == (DATA / "format-1.txt").read_text()
    assert path.read_bytes() == (DATA / "format-1.sqlite").read_bytes()
    assert list(path.parent.iterdir()) == [path]


def rewrite(change):
    return lambda path: path.write_bytes(change(path.read_bytes()))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (rewrite(lambda _: b""), "is damaged: the file is empty"),
        (rewrite(lambda _: b"<<<<<<< HEAD\n"), "is damaged: it is not an SQLite file"),
        (rewrite(lambda _: b"version https://git-lfs.github.com/spec/v1\n"), "is a Git LFS pointer"),
        (rewrite(lambda old: old[:-4096]), "is damaged"),
        (rewrite(lambda old: old.replace(b"reply 1", b"reply 7")), "does not match its checksum"),
        (lambda path: query(path, "DROP TABLE recordings"), "is damaged: no such table"),
        (lambda path: query(path, "PRAGMA user_version = 2"), "has format 2, and this stilltrue reads only up to 1"),
        (lambda path: query(path, "PRAGMA application_id = 0"), "is an SQLite file, but not a cassette"),
    ],
)
def test_bad_file_is_refused_by_name_and_left_alone(gateways, project, upstream, damage, message):
    path = project.write(CASSETTE, (DATA / "format-1.sqlite").read_bytes())
    damage(path)
    before = path.read_bytes()
    gateway = gateways("fill")
    refusal = gateway.open().error
    if not refusal:
        route = gateway.route()
        assert route.ask() == 502
        refusal = route.close().problem
    for text in [refusal, project.run("cassette", "verify", "cassettes", exit=1).stderr]:
        assert CASSETTE in text
        assert message in text
    assert (path.read_bytes(), upstream.requests) == (before, [])


def test_list_show_and_verify(gateways, project, upstream):
    upstream.queue("an \x1b[31m owl", Reply(b"\x1b[0m\xff", content_type="text/plain"))
    route = gateways("record").route()
    route.ask("Name a bird")
    route.send(upstream.url, "raw")
    listed = project.run("cassette", "list", "cassettes").stdout.splitlines()
    assert listed[-1].split()[:5] == [CASSETTE, "1", MODEL, "a" * 12, "0.24.0"]
    assert project.run("cassette", "verify", CASSETTE).stdout == f"{CASSETTE}: sound, 2 recordings\n"

    label, rest = project.run("cassette", "show", CASSETTE).stdout.splitlines()[1].split(maxsplit=1)
    assert rest.split() == ["Name", "a", "bird", "an", "\\x1b[31m", "owl"]
    whole = project.run("cassette", "show", CASSETTE, label).stdout
    assert '"content": "Name a bird"' in whole
    assert project.run("cassette", "show", CASSETTE, "owl").stdout == whole
    assert project.run("cassette", "export", CASSETTE).stdout.endswith("\\x1b[0m\ufffd\n\n")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Actions:"),
        (["lsit"], "did you mean 'list'?"),
        (["list"], "there is no cassette in fixtures/cassettes"),
        (["export", "nowhere.sqlite"], "cannot read the cassette nowhere.sqlite: No such file"),
        (["merge", "a.sqlite"], "usage: stilltrue cassette merge OURS THEIRS"),
        (["merge", "a", "b", "--prefer", "their"], "did you mean 'theirs'?"),
        (["show", DATA / "format-1.sqlite", "owl"], "matches 'owl'"),
        (["prune", "a.sqlite"], "say what to drop"),
        (["prune", "--model", "m", "--mellea", "latest"], "go only with --unused"),
    ],
)
def test_bad_usage(project, arguments, message):
    assert message in project.run("cassette", *arguments, exit=1).stderr


def test_prune_by_model_and_age_leaves_no_deleted_text(gateways, project):
    route = gateways("record").route()
    route.ask("private words " * 1000, model="other")
    route.ask("kept")
    before = gateways.cassette.read_bytes()
    assert "would drop 1 of 2" in project.run("cassette", "prune", CASSETTE, "--model", "other", "--dry-run").stdout
    assert "dropped 0 of 2" in project.run("cassette", "prune", CASSETTE, "--older-than", "1").stdout
    assert gateways.cassette.read_bytes() == before
    assert (
        "dropped 1 of 2" in project.run("cassette", "prune", CASSETTE, "--model", "other", "--older-than", "0").stdout
    )
    assert b"private" not in gateways.cassette.read_bytes()
    assert gateways.cassette.stat().st_size < len(before)
    assert gateways().ask("kept") == ["reply 2"]


@pytest.mark.once
def test_prune_unused_needs_a_whole_replay_and_spares_other_models(gateways, checker, project, upstream):
    cassette = "fixtures/cassettes/kb1.sqlite"
    route = gateways("record", cassette).route()
    route.ask("for another model", model="other")
    route.ask("stale")
    used = claim("used", "str(m.instruct('Hi'))", "reply 3")
    checker.fixture("KB1", used)
    checker.run("--mode", "fill", "--upstream", upstream.url)
    prune = ["cassette", "prune", "--unused", "--python", checker.python]

    checker.fixture("KB1", used, claim("misses", "m.instruct('New')"))
    assert "nothing was pruned: KB1/misses" in project.run(*prune, exit=1).stderr
    checker.fixture("KB1", used, claim("skipped", mellea="<0.1"))
    assert "is for another mellea" in project.run(*prune, exit=1).stderr
    checker.fixture("KB1", used)
    assert "dropped 1 of 3" in project.run(*prune).stdout
    assert b"stale" not in (project.path / cassette).read_bytes()


class Repository:
    """Set up with the lines that the manual gives."""

    def __init__(self, project):
        self.project = project
        self.env = project.env | {"PATH": f"{BINARY.parent}:{os.environ['PATH']}", "GIT_CONFIG_GLOBAL": os.devnull}
        shutil.copy(ROOT / ".gitattributes", project.path)
        self.git("init", "-b", "main")
        for line in (ROOT / "docs/recordings.md").read_text().splitlines():
            if line.startswith("git config "):
                self.git(*shlex.split(line)[1:])
        self.commit()

    def git(self, *arguments, exit=0):
        command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *arguments]
        done = subprocess.run(command, cwd=self.project.path, env=self.env, capture_output=True, text=True, check=False)
        assert done.returncode == exit, done.stdout + done.stderr
        return done.stdout + done.stderr

    def commit(self):
        self.git("add", "--all")
        self.git("commit", "--message", "Record")


def test_git_diffs_cassettes_as_text_and_merges_them(gateways, project):
    repository = Repository(project)
    gateways("record").ask("same", "changed by them", "changed by both")
    gateways("record").route().ask("deleted by them", model="other")
    repository.commit()
    repository.git("switch", "--create", "theirs")
    gateways("record").ask("changed by them", "changed by both", "added by them")
    project.run("cassette", "prune", CASSETTE, "--model", "other")
    assert '+    "content": "reply 5"' in repository.git("diff")
    repository.commit()
    repository.git("switch", "main")
    gateways("record").ask("changed by both", "added by us")
    repository.commit()

    before = gateways.cassette.read_bytes()
    assert re.search(r"new reply to 1 request.*\n.* changed by both", repository.git("merge", "theirs", exit=1))
    assert gateways.cassette.read_bytes() == before
    repository.git("merge", "--abort")
    driver = "merge.stilltrue.driver=stilltrue cassette merge --prefer ours --base %O %A %B"
    assert "merged: 2 taken, 1 deleted, 1 settled" in repository.git("-c", driver, "merge", "theirs")
    prompts = ["same", "changed by them", "added by them", "changed by both", "added by us"]
    assert gateways().ask(*prompts) == [f"reply {number}" for number in [1, 5, 7, 8, 9]]
    assert "sound, 5 recordings" in project.run("cassette", "verify", CASSETTE).stdout


@pytest.mark.parametrize("our_digest", ["a" * 64, "b" * 64])
def test_git_merges_a_cassette_that_both_added_unless_the_builds_differ(gateways, project, upstream, our_digest):
    repository = Repository(project)
    repository.git("switch", "--create", "theirs")
    gateways("record").ask("theirs")
    repository.commit()
    repository.git("switch", "main")
    upstream.digest = our_digest
    gateways("record").ask("ours")
    repository.commit()

    conflicts = our_digest != "a" * 64
    assert ("different builds of" in repository.git("merge", "theirs", exit=int(conflicts))) == conflicts
    assert gateways().ask("theirs", "ours") == [502 if conflicts else "reply 1", "reply 2"]


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "flags", "kept"),
    [
        ("old", "new", "other", [], None),
        (None, "new", "other", [], None),
        ("old", "new", "other", ["--prefer", "theirs"], "other"),
        ("old", "new", "new", [], "new"),
        ("old", "old", "other", [], "other"),
        ("old", "new", "old", [], "new"),
    ],
)
def test_merge_of_a_request_that_both_recorded(gateways, project, upstream, base, ours, theirs, flags, kept):
    for name, text in {"base": base, "ours": ours, "theirs": theirs}.items():
        if text:
            upstream.queue(Reply({"model": MODEL, "message": {"content": text}, "done": True, "created_at": name}))
            gateways("record", name).ask("a")
    project.run("cassette", "merge", "ours", "theirs", *flags, *["--base", "base"] * bool(base), exit=0 if kept else 1)
    assert gateways("replay", "ours").ask("a") == [kept or ours]


@pytest.mark.parametrize("content_type", ["application/json", "application/x-ndjson"])
def test_export_changes_with_the_answer_and_not_with_its_timing(gateways, project, upstream, content_type):
    def exported(reply):
        upstream.queue(Reply(reply, content_type=content_type))
        gateways("record").route().send(upstream.url)
        return project.run("cassette", "export", CASSETTE).stdout

    said = {"model": MODEL, "response": "owl", "done": True, "created_at": "then", "total_duration": 5}
    first = exported(said)
    assert exported(said | {"response": "lark"}) != first
    assert exported(said | {"created_at": "later", "total_duration": 5000}) == first
    assert re.search(r"(?s)latency_us: \d.*5000", project.run("cassette", "show", CASSETTE, "owl").stdout)
    assert exported({"id": 1}) != exported({"id": 2})
