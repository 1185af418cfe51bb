"""Replies that come faster than the disk share a commit, and wait for it in a spool."""

import re
import shutil
import subprocess

import pytest
from helpers.clock import stopped_at
from helpers.configs import case, model, write_config
from helpers.driven_gateway import CASSETTE, chat, query
from helpers.paths import BINARY
from helpers.upstream import Reply

BYTES = b"\0\xff\n"


def spools(gateways):
    return list(gateways.cassette.parent.glob("*-spool1-*"))


def committed(gateways):
    return query(gateways.cassette, "SELECT count(*) FROM recordings")[0][0]


@pytest.fixture
def burst(gateways, upstream):
    """A recorder with replies in its spool, and the prompts that it was asked. By its clock they all came at once."""
    upstream.text = lambda request: request.prompt
    gateway = gateways("fill", env=stopped_at() | {"FAKETIME_DONT_FAKE_MONOTONIC": "0"})
    route, prompts = gateway.route(), [str(number) for number in range(60)]
    for connection in [route.begin(chat(prompt)) for prompt in prompts]:
        assert connection.getresponse().status == 200
        connection.close()
    upstream.queue(Reply(BYTES, content_type="text/plain"))
    route.send(upstream.url, prompts[-1])
    assert spools(gateways)
    return gateway, prompts


def test_a_kill_in_a_burst_loses_no_reply(gateways, upstream, project, burst):
    gateway, prompts = burst
    total = len(upstream.calls)
    gateway.kill()
    [spool] = spools(gateways)
    spool.write_bytes(spool.read_bytes() + b'\n{"method":"UE9')
    assert committed(gateways) < total
    before = gateways.cassette.read_bytes()
    route = gateways().route()
    assert [route.ask(prompt) for prompt in prompts] == prompts
    assert route.send(upstream.url, prompts[-1]).body == BYTES
    assert f"sound, {total} recordings" in project.run("cassette", "verify", CASSETTE).stdout
    assert (gateways.cassette.read_bytes(), spools(gateways)) == (before, [spool])
    gateways("fill").route()
    assert (committed(gateways), spools(gateways)) == (total, [])


def test_a_running_recorder_keeps_its_spool_and_commits_it_at_the_end(gateways, upstream, burst):
    gateway, prompts = burst
    total, held = len(upstream.calls), spools(gateways)
    gateways("fill").route()
    assert spools(gateways) == held
    assert gateway.route().send(upstream.url, prompts[-1]).replayed
    gateway.stop()
    assert (committed(gateways), spools(gateways)) == (total, [])


def test_the_spool_goes_with_a_deleted_cassette(gateways, burst):
    burst[0].kill()
    gateways.cassette.unlink()
    gateways("fill").ask("new")
    assert (committed(gateways), spools(gateways)) == (1, [])


@pytest.mark.once
@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_every_commit_is_synced(project, upstream):
    write_config(project, providers=[model(upstream, apiKey="none")], tests=[case(str(n)) for n in range(200)])
    trace = ["strace", "-e", "trace=fsync,fdatasync,unlink,unlinkat", "-o", "trace"]
    command = [*trace, BINARY, "eval", "--mode", "fill", "-j", "32"]
    subprocess.run(command, cwd=project.path, env=project.env, check=True, capture_output=True)
    commits = re.split(r'-journal".*= 0', project.read("trace"))[:-1]
    assert commits
    assert all("sync(" in commit for commit in commits)
    assert query(project.path / "cassettes/promptfooconfig.sqlite", "SELECT count(*) FROM recordings") == [(200,)]
