"""Whose replies the cache and a cassette give back, who can read them, and what the summary says of it."""

import resource
import signal
import sqlite3
import stat
from contextlib import closing

import pytest
from helpers.provider_runs import all_written, asserting, provider, run_eval
from helpers.upstream import MODEL, Reply

ANSWERS = [asserting("contains", "reply")]
KEYS = {"STAGING_KEY": "good", "PROD_KEY": "revoked"}


@pytest.fixture
def cache(project):
    return project.path.parent / "cache/stilltrue/eval.sqlite"


@pytest.fixture
def guarded(upstream):
    upstream.handler = lambda request: Reply("no", status=401) if "revoked" in str(request.headers) else None
    return upstream


def model(upstream, **config):
    return provider("openai:chat:m", apiBaseUrl=upstream.url, **config)


def signing_in(upstream, way, name):
    tag = "{{ env.NAME }}".replace("NAME", name)
    app = provider("http", url=f"{upstream.url}/completions", method="POST", body={"prompt": "{{prompt}}"})
    app["config"] |= {"headers": {"authorization": "{{ env.APP_KEY }}"}, "transformResponse": "json.choices[0].text"}
    return {
        "variable": model(upstream, apiKeyEnvar=name),
        "template": model(upstream, apiKey=tag),
        "literal": model(upstream, apiKey=KEYS[name]),
        "header": model(upstream, apiKey="k", headers={"x-auth-token": tag}),
        "env": model(upstream) | {"env": {"OPENAI_API_KEY": tag}},
        "http": app | {"env": {"APP_KEY": tag}},
    }[way]


@pytest.mark.parametrize("mode", [[], ["--mode", "fill"]], ids=["cache", "cassette"])
@pytest.mark.parametrize("way", ["variable", "template", "literal", "header", "env", "http"])
def test_a_revoked_key_does_not_pass_on_another_providers_reply(project, guarded, way, mode):
    both = [signing_in(guarded, way, name) for name in KEYS]
    for _ in range(2):
        assert run_eval(project, both, ANSWERS, *mode, env=KEYS, exit=100).passes == [True, False]
    assert len(guarded.calls) == 3


def test_each_replays_its_own_recording_without_a_key(project, upstream):
    both = [model(upstream, apiKeyEnvar=name) | {"label": name} for name in KEYS]
    recorded = run_eval(project, both, ANSWERS, "--mode", "fill", env=KEYS).outputs
    assert len(set(recorded)) == 2
    done = run_eval(project, both[::-1], ANSWERS, "--mode", "replay")
    assert done.outputs == recorded[::-1]
    assert "2 of 2 came from recordings" in done.stdout
    assert run_eval(project, both, ANSWERS, "--mode", "replay", "--filter-providers", "PROD").outputs == recorded[1:]


def test_a_new_key_is_tried_and_the_summary_counts_cached_replies(project, guarded):
    assert "the cache" not in run_eval(project, model(guarded), ANSWERS, env={"OPENAI_API_KEY": "good"}).stdout
    again = run_eval(project, model(guarded), [*ANSWERS, "new"], "--no-table", env={"OPENAI_API_KEY": "good"})
    assert "1 of 2 came from the cache" in again.stdout
    run_eval(project, model(guarded), ANSWERS, env={"OPENAI_API_KEY": "revoked"}, exit=100)


@pytest.mark.parametrize(("key", "digests"), [("pin-1234", 2), ("sk-" + "0123456789" * 4, 1)], ids=["short", "long"])
def test_a_short_key_cannot_be_guessed_from_the_cache_alone(project, upstream, cache, key, digests):
    for machine in ("one", "other"):
        env = {"OPENAI_API_KEY": key, "XDG_STATE_HOME": str(project.path / machine)}
        done = run_eval(project, model(upstream), ANSWERS, env=env)
    with closing(sqlite3.connect(cache)) as database:
        assert database.execute("SELECT count(DISTINCT key) FROM recordings").fetchone() == (digests,)
    assert key.encode() not in all_written(project, done)


def test_only_its_owner_can_read_the_cache(project, upstream, cache):
    run_eval(project, model(upstream, apiKey="k"), ANSWERS, umask=0)
    assert stat.S_IMODE(cache.stat().st_mode) == 0o600
    cache.chmod(0o644)
    run_eval(project, "echo", ["hi"], "--no-cache")
    assert stat.S_IMODE(cache.stat().st_mode) == 0o600


def test_a_home_that_cannot_be_written_means_no_cache(project, upstream):
    blocked = str(project.write("file", "") / "home")
    env = {"XDG_CACHE_HOME": blocked, "XDG_STATE_HOME": blocked}
    done = run_eval(project, model(upstream, apiKey="k"), ANSWERS, env=env)
    assert "running without the cache" in done.stderr


def test_a_cache_that_fills_up_loses_no_reply(project, upstream, cache):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    upstream.text = lambda _: "reply " * 20_000
    config = {"providers": [model(upstream, apiKey="k")], "prompts": ["a", "b"], "tests": ANSWERS}
    project.write("promptfooconfig.yaml", config)
    assert "2 passed" in project.run("eval", "--no-table", "-j", 1, preexec_fn=limit_files).stdout
    assert cache.stat().st_size <= 50_000


def test_the_cache_forgets_another_build_of_an_ollama_model(project, upstream):
    ollama = provider(f"ollama:chat:{MODEL}", apiBaseUrl=upstream.url)
    assert run_eval(project, ollama, ANSWERS).responses[0]["metadata"] == {"modelDigest": "a" * 64}
    assert run_eval(project, ollama, ANSWERS).outputs == ["reply 1"]
    upstream.digest = "b" * 64
    assert run_eval(project, ollama, ANSWERS).outputs == ["reply 2"]
    assert run_eval(project, ollama, ANSWERS).outputs == ["reply 2"]


def test_a_cassette_is_not_filled_from_another_build(project, upstream):
    ollama = provider(f"ollama:chat:{MODEL}", apiBaseUrl=upstream.url)
    run_eval(project, ollama, ["a"], "--mode", "fill")
    upstream.digest = "b" * 64
    assert "is not the one recorded" in run_eval(project, ollama, ["a", "b"], "--mode", "fill", exit=100).errors[1]
    assert run_eval(project, ollama, ["a"], "--mode", "record").outputs == ["reply 2"]
