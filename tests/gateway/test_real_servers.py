"""What real servers need: their own word on themselves, a base URL, a key's header, a private authority."""

import json
import ssl
import subprocess
from base64 import b64encode
from contextlib import closing
from http.client import HTTPConnection

import pytest
from helpers.claims import claim
from helpers.driven_gateway import chat
from helpers.upstream import MODEL, Reply, Upstream

OPENAI = "/v1/chat/completions"
KEY = "sk-real-0123456789"


def play_vllm(upstream, version):
    upstream.handler = lambda request: Reply({"version": version}) if request.path == "/version" else None


def version(route):
    reply = route.post(None, "/version", "GET")
    return json.loads(reply.body)["version"] if reply.status == 200 else reply.status


def test_mellea_sends_vllm_the_field_that_it_reads_and_replays_without_it(checker, upstream):
    play_vllm(upstream, "0.16.0")
    upstream.digest = None
    upstream.text = lambda request: "{}"
    probe = (
        "import asyncio, os, pydantic\n"
        "from mellea.core import CBlock\n"
        "s = session(default_headers={'X-Team': os.environ['TEAM_TOKEN']})\n"
        "asked = s.backend.generate_from_raw([CBlock('Hi')], s.ctx, format=pydantic.create_model('R'))\n"
        "asyncio.run(asked)[0].value"
    )
    checker.fixture("KB1", claim("raw", probe, "{}", providers=["mellea:openai"]))
    env = {"TEAM_TOKEN": KEY, "OPENAI_API_KEY": "sk-own-0123456789"}
    checker.run("--mode", "fill", "--upstream", upstream.url, "--model", MODEL, env=env, exit=None)
    [call] = upstream.calls
    assert "structured_outputs" in call.json
    assert "guided_json" not in call.json
    assert (call.headers["x-team"], call.headers["authorization"]) == (KEY, "Bearer sk-own-0123456789")
    upstream.stop()
    assert checker.run(env={"TEAM_TOKEN": "another one"}, exit=None).outcomes["raw"] == "holds"


def test_a_version_is_recorded_for_its_model_and_follows_the_server(gateways, upstream):
    assert version(gateways("fill").route()) == 404
    assert not gateways.cassette.exists()
    play_vllm(upstream, "0.11.0")
    assert version(gateways("live").route()) == "0.11.0"
    assert not gateways.cassette.exists()
    for said in ["0.11.0", "0.16.0"]:
        play_vllm(upstream, said)
        assert version(gateways("fill").route()) == said
    before, asked = gateways.cassette.read_bytes(), len(upstream.requests)
    assert [version(gateways().route(**options)) for options in [{}, {"repeat": 2}, {"model": "b"}]] == [
        "0.16.0",
        "0.16.0",
        404,
    ]
    assert version(gateways("fill").route(replies=["scripted"])) == 404
    assert len(upstream.requests) == asked
    assert version(gateways("fill").route()) == "0.16.0"
    assert gateways.cassette.read_bytes() == before
    upstream.handler = lambda request: None
    assert [version(gateways(mode).route()) for mode in ["record", "replay"]] == [404, 404]


def test_ollamas_version_and_model_details_are_replayed(gateways, upstream):
    upstream.queue(Reply({"capabilities": ["tools"], "modelfile": "FROM /home/someone/blob"}))
    for mode in ["record", "replay"]:
        route = gateways(mode).route()
        assert json.loads(route.post({"model": MODEL}, "/api/show").body) == {"capabilities": ["tools"]}
        assert json.loads(route.post(None, "/api/version", "GET").body) == {"version": "0.24.0"}
        assert route.close().calls == []
    assert len(upstream.requests) == 2


def test_nothing_is_recorded_on_a_guess_about_the_server(gateways, upstream):
    gateways("fill").ask("old")
    busy = Reply(status=503, headers={"Retry-After": "600"})
    upstream.handler = lambda request: busy if request.path == "/version" else None
    route = gateways("fill").route()
    assert [version(route), route.ask("old"), route.ask("new")] == [404, "reply 1", 502]
    assert "was asked for /version" in route.close().problem
    assert len(upstream.calls) == 1


@pytest.mark.parametrize(
    ("given", "in_environment", "openai", "ollama"),
    [
        ("", False, OPENAI, "/api/chat"),
        ("/", False, OPENAI, "/api/chat"),
        ("", True, "/chat/completions", "/api/chat"),
        ("/llm/v1/", False, "/llm" + OPENAI, "/llm/api/chat"),
        ("/v1beta/openai/", False, "/v1beta/openai/chat/completions", "/v1beta/openai/api/chat"),
        ("/d/m?api-version=1", False, "/d/m/chat/completions?api-version=1", "/d/m/api/chat?api-version=1"),
    ],
)
def test_base_url(gateways, upstream, given, in_environment, openai, ollama):
    url = upstream.url + given
    route = gateways("live", env={"OPENAI_BASE_URL": url * in_environment}).route(upstream=url)
    assert [route.post(chat(), path).status for path in [OPENAI, "/api/chat"]] == [200, 200]
    assert [call.path for call in upstream.calls] == [openai, ollama]


@pytest.mark.parametrize(
    ("api_key", "sent", "arrives"),
    [
        (None, {"X-Team": "id stilltrue-dummy-TEAM_TOKEN;"}, {"x-team": f"id {KEY};", "authorization": None}),
        (None, {"RITS_API_KEY": KEY, "X-Title": "stilltrue"}, {"rits_api_key": KEY, "x-title": "stilltrue"}),
        ("own", {"Authorization": "Bearer stilltrue-dummy-TEAM_TOKEN"}, {"authorization": f"Bearer {KEY}"}),
        ("own", {"Authorization": "Bearer ollama"}, {"authorization": "Bearer own"}),
        ("own", {"Authorization": "Bearer stilltrue-dummy-OPENAI_API_KEY"}, {"authorization": "Bearer own"}),
        (None, {"Authorization": "Bearer stilltrue-dummy-OPENAI_API_KEY"}, {"authorization": None}),
        ("sk-openai", {"api-key": "stilltrue-dummy-OPENAI_API_KEY"}, {"api-key": "sk-openai"}),
        (None, {"api-key": "stilltrue-dummy-UNSET_KEY"}, {"api-key": None}),
    ],
)
def test_the_clients_headers_arrive_with_real_keys_that_are_never_kept(gateways, upstream, api_key, sent, arrives):
    upstream.text = lambda request: json.dumps(request.headers)
    route = gateways("record", env={"TEAM_TOKEN": KEY, "OPENAI_API_KEY": "sk-openai"}).route(api_key=api_key)
    reply = route.post(chat(), OPENAI, headers=sent)
    assert {name: upstream.calls[0].headers.get(name) for name in arrives} == arrives
    for kept in [reply.body, gateways.cassette.read_bytes(), repr(route.close()).encode()]:
        assert KEY.encode() not in kept
        assert b"sk-openai" not in kept
    assert gateways().route().post(chat(), OPENAI, headers=sent).body == reply.body


def test_a_key_for_another_server_does_not_go_to_the_upstream(gateways, upstream):
    route = gateways("live", env={"TEAM_TOKEN": KEY}).route()
    proxy = "Basic " + b64encode(b"stilltrue:" + route.url.path.removeprefix("/t/").encode()).decode()
    headers = {"Proxy-Authorization": proxy, "Authorization": "Bearer stilltrue-dummy-TEAM_TOKEN"}
    with Upstream() as other, closing(HTTPConnection(route.url.netloc, timeout=60)) as connection:
        connection.request("POST", other.url + OPENAI, json.dumps(chat()), headers)
        assert connection.getresponse().status == 200
    assert (other.requests, upstream.calls[0].headers.get("authorization")) == ([], None)


def test_a_private_authority(gateways, project):
    def certificate(name):
        command = (
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -addext subjectAltName=IP:127.0.0.1"
        )
        files = ["-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.pem"]
        subprocess.run([*command.split(), *files], cwd=project.path, check=True, capture_output=True)
        return project.path / f"{name}.pem", project.path / f"{name}.key"

    certificate("other")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*certificate("own"))
    server = Upstream()
    server.socket = context.wrap_socket(server.socket, server_side=True)
    names = ["SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "PROMPTFOO_CA_CERT_PATH"]

    def problem(**env):
        route = gateways("live", env=dict.fromkeys(names, "other.pem") | env).route()
        return route.send(server.url.replace("http", "https")).problem

    with server:
        assert "private authority" in problem()
        assert "CURL_CA_BUNDLE: cannot read gone.pem" in problem(CURL_CA_BUNDLE="gone.pem")
        assert "own.key holds no certificate" in problem(SSL_CERT_FILE="own.key")
        assert server.requests == []
        assert [problem(**{name: "own.pem"}) for name in names] == [None] * len(names)
        assert problem(SSL_CERT_FILE="gone.pem", NODE_EXTRA_CA_CERTS="own.pem") is None
