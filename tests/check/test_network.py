"""A probe reaches the gateway and nothing else. `upstream` stands for the server that it must not reach."""

import shutil
import subprocess

import pytest
from helpers.claims import claim
from helpers.paths import BINARY

SERVER = """
import http.server, threading
class Echo(http.server.BaseHTTPRequestHandler):
    def do_PATCH(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(201)
        self.end_headers()
        self.wfile.write(self.path.encode() + body)
server = http.server.HTTPServer(("127.0.0.1", 0), Echo)
threading.Thread(target=server.serve_forever, daemon=True).start()
url = f"http://127.0.0.1:{server.server_port}/api/chat?a="
"""
SERVER_IN_A_CHILD = """
import socket, subprocess, sys, time, requests
with socket.socket() as free:
    free.bind(("127.0.0.1", 0))
    port = free.getsockname()[1]
subprocess.Popen([sys.executable, "-m", "http.server", "-b", "127.0.0.1", str(port)])
while True:
    try:
        status = requests.get(f"http://localhost:{port}/").status_code
        break
    except requests.ConnectionError:
        time.sleep(0.05)
status
"""


def swallowing(id, statement, **keys):
    return claim(id, f"try:\n    {statement}\nexcept Exception:\n    pass\n1", **keys)


def attempts(host, port):
    """Each way to connect, as a claim that would hold whatever became of it."""
    connect = f"import socket; socket.create_connection({(host, port)!r}, 5)"
    ways = {
        "http": f"import httpx; httpx.get('http://{host}:{port}/')",
        "https": f"import requests; requests.get('https://{host}:{port}/v1/models')",
        "urllib": f"import urllib.request; urllib.request.urlopen('http://{host}:{port}/data')",
        "http-client": f"import http.client; http.client.HTTPConnection({host!r}, {port}).request('GET', '/')",
        "socket": f"import socket; socket.socket().connect({(host, port)!r})",
        "udp": f"import socket; socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', {(host, port)!r})",
        "asyncio": f"import asyncio; await asyncio.open_connection({host!r}, {port})",
        "child": f"import subprocess, sys; subprocess.run([sys.executable, '-c', {connect!r}])",
        "bare-child": f"import subprocess, sys; subprocess.run([sys.executable, '-c', {connect!r}], env={{}})",
    }
    if shutil.which("curl"):
        ways["curl"] = f"import os; os.system('curl https://{host}:{port}/')"
    return [swallowing(id, statement) for id, statement in ways.items()]


def model_calls(host):
    """Claims that hold if a call to this address is answered by their script, and counted."""
    checks = [{"type": "equals", "value": "Scripted."}, {"type": "call-count", "value": 1}]
    urls = {"ollama": f"http://{host}", "openai": f"http://{host}/some/prefix"}
    return [
        {
            "id": backend,
            "providers": [f"mellea:{backend}"],
            "replies": ["Scripted."],
            "probe": f"session(base_url={url!r}).instruct('Hi.').value",
            "assert": checks,
        }
        for backend, url in urls.items()
    ]


def assert_refused(claims, refused, host):
    assert {test["id"]: claims[test["id"]]["details"].get("refused") for test in refused} == {
        test["id"]: [host] for test in refused
    }
    for id, result in claims.items():
        was_refused = any(test["id"] == id for test in refused)
        assert result["outcome"] == ("error" if was_refused else "holds"), result
        assert (f"refused a connection to {host}" in result["observed"]) == was_refused


def test_only_the_gateway_and_the_probes_own_servers_are_reached(checker, upstream):
    address = upstream.url.removeprefix("http://")
    refused = attempts("127.0.0.1", int(address.partition(":")[2]))
    refused.append(swallowing("other-port", f"import httpx; httpx.get({upstream.url!r})", allow_hosts=["localhost:1"]))
    echo = "import httpx\nreply = httpx.patch(url, content='b')\n[reply.status_code, reply.text]"
    checker.fixture(
        "KB1",
        *refused,
        *model_calls(address),
        claim("own-server", SERVER + echo, [201, "/api/chat?a=b"]),
        claim("own-socket", SERVER + "import socket\nsocket.create_connection(server.server_address) and 1"),
        claim("own-child", SERVER_IN_A_CHILD, 200),
    )
    assert_refused(checker.run(exit=101).claims, refused, "127.0.0.1")
    assert upstream.requests == []


def test_a_host_can_be_allowed(checker, upstream):
    address = upstream.url.removeprefix("http://")
    fetch = f"import httpx\nhttpx.get('{upstream.url}/api/version').json()['version'] != '0.0.0'"
    checker.fixture("KB1", claim("by-host", fetch, True, allow_hosts=["localhost"]))
    checker.fixture("KB2", claim("by-port", fetch, True, allow_hosts=[address]), claim("by-flag", fetch, True))
    done = checker.run("--allow-host", "example.invalid", "--allow-host", address)
    assert set(done.outcomes.values()) == {"holds"}
    assert len(upstream.requests) == 3
    assert f"--allow-host {address}" in done.claims["by-flag"]["rerun"]


@pytest.mark.parametrize("host", ["", "https://example.com", "*", "a,b", "a:port"])
def test_what_is_no_host_is_refused(checker, host):
    checker.fixture("KB1", claim("a"))
    assert f"'{host}' is not a host" in checker.run("--allow-host", host, exit=1).stderr
    checker.fixture("KB1", claim("a", allow_hosts=[host]))
    assert "kb1.yaml:" in checker.run(exit=1).stderr


def test_names_are_not_looked_up(checker):
    """In a network namespace that has loopback alone, so that nothing is sent even if the guard fails."""
    alone = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    if not shutil.which("unshare") or subprocess.run([*alone, "true"], capture_output=True).returncode:
        pytest.skip("needs a network namespace")
    refused = attempts("models.invalid", 8000)
    refused.append(swallowing("look-up", "import socket; socket.gethostbyname('models.invalid')"))
    caught = model_calls("models.invalid:8000")
    both = "session(base_url='http://models.invalid'); import requests; requests.get('https://models.invalid')"
    refused.append(swallowing("caught-then-direct", both, providers=["mellea:openai"]))
    checker.fixture("KB1", *refused, *caught)
    project = checker.project
    command = [*alone, BINARY, "check", "--python", checker.python, "-o", "out.json"]
    assert subprocess.run(command, cwd=project.path, env=project.env, capture_output=True).returncode == 101
    claims = {item["id"]: item for item in project.json("out.json")["entries"][0]["claims"]}
    assert_refused(claims, refused, "models.invalid")
