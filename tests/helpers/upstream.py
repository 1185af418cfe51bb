"""The `upstream` fixture: a scriptable model server on loopback.

By default it speaks Ollama's and OpenAI's protocols, streamed or not, and answers each generation call with
`upstream.text(request)`, which is "reply 1", "reply 2" and so on. To change that:

    upstream.text = lambda request: request.prompt.upper()
    upstream.queue(Reply("busy", status=503), Reply({"any": "JSON"}), "just this text")  # for the next calls
    upstream.handler = lambda request: Reply(...) if ... else None                       # None: the default

`upstream.calls` lists the POST requests that it got, and `upstream.requests` all of them.
"""

import contextlib
import json
import socket
import struct
import threading
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

MODEL = "test-model:1b"
WAIT_S = 60
USAGE = {"prompt_tokens": 3, "completion_tokens": 2, "total_tokens": 5}


@dataclass
class Request:
    method: str
    path: str  # with the query
    headers: dict  # names in lower case
    body: bytes
    number: int  # among the POST requests, from 1
    port: int  # the client's, which tells connections apart

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def prompt(self):
        body = self.json
        return body["messages"][-1]["content"] if "messages" in body else body.get("prompt", body.get("input"))


@dataclass
class Reply:
    """`body` is bytes, text or JSON. `chunks` are sent one by one instead; a threading.Event among them is waited for.

    `cut` closes the connection before the reply is whole, and `reset` resets it with no reply at all.
    """

    body: object = b""
    status: int = 200
    content_type: str = "application/json"
    headers: dict = field(default_factory=dict)
    chunks: list | None = None
    cut: bool = False
    reset: bool = False


def as_bytes(body):
    if isinstance(body, bytes):
        return body
    return (body if isinstance(body, str) else json.dumps(body, separators=(",", ":"))).encode()


def ollama_reply(request, text):
    body = request.json

    def chunk(piece, done):
        said = {"message": {"role": "assistant", "content": piece}} if "messages" in body else {"response": piece}
        end = {"done_reason": "stop", "prompt_eval_count": 3, "eval_count": 2} if done else {}
        return {"model": body.get("model"), **said, "done": done, **end}

    if not body.get("stream", True):
        return Reply(chunk(text, True))
    chunks = [chunk(text[:1], False), chunk(text[1:], False), chunk("", True)]
    return Reply(content_type="application/x-ndjson", chunks=[as_bytes(each) + b"\n" for each in chunks])


def openai_reply(request, text):
    body = request.json

    def chunk(piece, finish, member):
        said = {member: {"role": "assistant", "content": piece}} if "messages" in body else {"text": piece}
        choice = {"index": 0, **said, "finish_reason": finish}
        return {"id": "1", "object": "chat.completion", "created": 1, "model": body.get("model"), "choices": [choice]}

    if not body.get("stream"):
        return Reply(chunk(text, "stop", "message") | {"usage": USAGE})
    chunks = [chunk(text[:1], None, "delta"), chunk(text[1:], "stop", "delta"), "[DONE]"]
    return Reply(content_type="text/event-stream", chunks=[b"data: " + as_bytes(each) + b"\n\n" for each in chunks])


def model_reply(request, text):
    """The Reply that says `text` in the protocol of the request's path."""
    path = request.path.partition("?")[0]
    if path.endswith(("/api/chat", "/api/generate")):
        return ollama_reply(request, text)
    if path.endswith("/completions"):
        return openai_reply(request, text)
    if path.endswith(("/embed", "/embeddings")):
        vector = [1.0, float(len(text))]
        return Reply({"embedding": vector, "embeddings": [vector], "data": [{"index": 0, "embedding": vector}]})
    return Reply({"output": text})


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        reply = self.server.answer(Request(self.command, self.path, headers, body, 0, self.client_address[1]))
        self.close_connection = reply.cut or reply.reset
        if reply.reset:
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.connection.close()
            return
        self.send_response(reply.status)
        for name, value in ({"Content-Type": reply.content_type} | reply.headers).items():
            self.send_header(name, value)
        if reply.chunks is None:
            self.send_whole(as_bytes(reply.body), reply.cut)
        else:
            self.send_chunks(reply.chunks, reply.cut)

    def send_whole(self, body, cut):
        self.send_header("Content-Length", str(len(body) + cut))
        self.end_headers()
        self.wfile.write(body)

    def send_chunks(self, chunks, cut):
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for chunk in chunks:
            if isinstance(chunk, threading.Event):
                chunk.wait(WAIT_S)
            else:
                self.wfile.write(b"%x\r\n%b\r\n" % (len(as_bytes(chunk)), as_bytes(chunk)))
        if not cut:
            self.wfile.write(b"0\r\n\r\n")

    def handle(self):
        with contextlib.suppress(ConnectionError):
            super().handle()

    def log_message(self, *_):
        pass

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = serve


class Upstream(ThreadingHTTPServer):
    """Serves from a thread, inside a `with`. Set `digest` to None to play a server that is not Ollama."""

    request_queue_size = 1024
    block_on_close = False

    def __init__(self, port=0):
        super().__init__(("127.0.0.1", port), Handler)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.models = [MODEL]
        self.digest = "a" * 64
        self.text = lambda request: f"reply {request.number}"
        self.handler = lambda request: None
        self.requests = []
        self.calls = []
        self.queued = deque()
        self.arrival = threading.Condition()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        self.shutdown()
        self.server_close()

    def queue(self, *replies):
        self.queued.extend(replies)

    def wait_for_calls(self, count):
        with self.arrival:
            assert self.arrival.wait_for(lambda: len(self.calls) >= count, WAIT_S), f"only {len(self.calls)} calls came"

    def answer(self, request):
        reply = None
        with self.arrival:
            self.requests.append(request)
            if request.method == "POST":
                self.calls.append(request)
                request.number = len(self.calls)
                reply = self.queued.popleft() if self.queued else None
            self.arrival.notify_all()
        if reply is None:
            reply = self.handler(request)
        if reply is None:
            reply = self.describe(request.path) if request.method == "GET" else self.text(request)
        return reply if isinstance(reply, Reply) else model_reply(request, reply)

    def describe(self, path):
        if self.digest and path == "/api/tags":
            return Reply({"models": [{"name": name, "model": name, "digest": self.digest} for name in self.models]})
        if self.digest and path == "/api/version":
            return Reply({"version": "0.24.0"})
        return Reply({"error": "not found"}, status=404)


@pytest.fixture
def upstream():
    with Upstream() as server:
        yield server
