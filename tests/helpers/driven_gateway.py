"""The `gateways` fixture: the real gateway, run by gateway_driver.c, with the test as its client.

`gateways("fill")` starts a run in that mode, on the cassette CASSETTE and the `upstream` fixture.
"""

import base64
import http.client
import json
import sqlite3
import subprocess
from contextlib import closing
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest

from helpers.paths import BINARY
from helpers.upstream import MODEL, as_bytes

CASSETTE = "cassettes/calls.sqlite"


def chat(prompt="Hello", **members):
    return {"model": MODEL, "messages": [{"role": "user", "content": prompt}], "stream": False, **members}


def query(path, sql, *parameters):
    with closing(sqlite3.connect(path)) as database, database:
        return database.execute(sql, parameters).fetchall()


class Route:
    def __init__(self, gateway, number, url):
        self.gateway = gateway
        self.number = number
        self.url = urlsplit(url)

    def begin(self, body, path="/api/chat", method="POST", headers=None):
        """Sends a request to the route's URL. Returns the connection."""
        connection = http.client.HTTPConnection(self.url.netloc, timeout=60)
        connection.request(method, self.url.path + path, None if body is None else as_bytes(body), headers or {})
        return connection

    def post(self, *arguments, **options):
        with closing(self.begin(*arguments, **options)) as connection:
            response = connection.getresponse()
            return SimpleNamespace(status=response.status, headers=response.headers, body=response.read())

    def ask(self, prompt="Hello", **members):
        """The reply's text, or else its status."""
        reply = self.post(chat(prompt, **members))
        return json.loads(reply.body)["message"]["content"] if reply.status == 200 else reply.status

    def send(self, url, body=b"{}", **request):
        """Calls route_send(), as a provider in C does."""
        encoded = base64.b64encode(as_bytes(body)).decode()
        reply = self.gateway.order(do="send", route=self.number, url=url, body=encoded, **request)
        reply.body = base64.b64decode(reply.body)
        return reply

    def close(self):
        """Returns the route's log."""
        return self.gateway.order(do="close", route=self.number)


class Gateway:
    def __init__(self, project, defaults, env, **options):
        self.defaults = defaults
        self.process = subprocess.Popen(
            [BINARY.parent / "tests/helpers/gateway_driver"],
            cwd=project.path,
            env=project.env | env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            **options,
        )

    def order(self, **order):
        self.process.stdin.write(as_bytes(order) + b"\n")
        self.process.stdin.flush()
        return SimpleNamespace(**json.loads(self.process.stdout.readline()))

    def open(self, **options):
        return self.order(do="open", **(self.defaults | options))

    def route(self, **options):
        opened = self.open(**options)
        assert opened.error is None
        return Route(self, opened.route, opened.url)

    def ask(self, *prompts, **options):
        """Asks each prompt in a case of its own."""
        return [self.route(**options).ask(prompt) for prompt in prompts]

    def kill(self):
        self.process.kill()
        self.process.communicate()

    def stop(self):
        if self.process.returncode is None:
            self.process.communicate(timeout=60)
            assert self.process.returncode == 0


@pytest.fixture
def gateways(project, upstream):
    started = []

    def start(mode="replay", cassette=CASSETTE, env=None, **options):
        defaults = {"mode": mode, "cassette": cassette, "upstream": upstream.url, "model": MODEL}
        started.append(Gateway(project, defaults, env or {}, **options))
        return started[-1]

    start.cassette = project.path / CASSETTE
    yield start
    for gateway in started:
        gateway.stop()
