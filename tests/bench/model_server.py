"""A model server on loopback, in a process of its own, that is light enough not to set the pace.

It speaks as Ollama and as OpenAI. Under /delay/MS it repeats the last message after MS milliseconds, and under
/size/BYTES it pads that. Under /case/N it gives the replies of the Nth case in the JSON file that it was started with.
/count tells how many replies it has given since it was last asked.
"""

import asyncio
import contextlib
import json
import subprocess
import sys
import urllib.request
from pathlib import Path

MODEL = "granite4.1:3b"


def completion(path, text):
    if path == "api/chat":
        return {"model": MODEL, "message": {"role": "assistant", "content": text}, "done": True, "done_reason": "stop"}
    choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": text}}
    usage = {"prompt_tokens": 5, "completion_tokens": 5, "total_tokens": 10}
    return {"id": "1", "object": "chat.completion", "created": 1, "model": "m", "choices": [choice], "usage": usage}


def replay(case, path, request):
    calls = [call for call in case["calls"] if call["path"] == f"/{path}"]
    if not calls:
        return 404, {"error": "no such call"}
    call = next((call for call in calls if call["request"] == request), calls[0])
    case["calls"].remove(call)
    return call["status"], call["response"]


def encode(head, reply):
    """A list is the chunks of a stream."""
    if not isinstance(reply, list):
        return "application/json", json.dumps(reply).encode()
    if "/v1/" in head:
        return "text/event-stream", "".join(
            f"data: {line}\n\n" for line in [*map(json.dumps, reply), "[DONE]"]
        ).encode()
    return "application/x-ndjson", "".join(f"{json.dumps(chunk)}\n" for chunk in reply).encode()


class Server:
    def __init__(self, cases):
        self.cases = cases
        self.count = 0

    async def answer(self, target, request):
        if target == "/count":
            count, self.count = self.count, 0
            return 200, count
        _, kind, number, path = target.split("/", 3)
        case = self.cases[int(number)] if kind == "case" else {"model": MODEL}
        if path in ("api/ps", "api/tags"):
            return 200, {"models": [{"name": case["model"], "model": case["model"], "digest": "0" * 64}]}
        if path in ("api/pull", "api/version"):
            return 200, {"status": "success", "version": "0.24.0"}
        if path == "version":  # mellea asks whether this is vLLM
            return 404, {"error": "not found"}
        self.count += 1
        if kind == "case":
            return replay(case, path, request)
        text = request["messages"][-1]["content"]
        if kind == "size":
            return 200, completion(path, text + " More words." * (int(number) // 12))
        await asyncio.sleep(int(number) / 1000)
        return 200, completion(path, text)

    async def serve(self, reader, writer):
        with contextlib.suppress(asyncio.IncompleteReadError, ConnectionError), contextlib.closing(writer):
            while True:
                head = (await reader.readuntil(b"\r\n\r\n")).decode().lower()
                length = int(head.partition("content-length:")[2].partition("\r")[0] or 0)
                request = json.loads(await reader.readexactly(length) or "null")
                status, reply = await self.answer(head.split()[1], request)
                kind, body = encode(head, reply)
                start = f"HTTP/1.1 {status} Reply\r\nContent-Type: {kind}\r\nContent-Length: {len(body)}"
                writer.write(start.encode() + b"\r\nX-Should-Retry: false\r\n\r\n" + body)


@contextlib.contextmanager
def running(cases_file=""):
    """Gives the server's URL."""
    with subprocess.Popen([sys.executable, __file__, cases_file], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield f"http://127.0.0.1:{int(process.stdout.readline())}"
        finally:
            process.kill()


def take_count(url):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{url}/count") as reply:
        return json.load(reply)


async def main(cases_file):
    cases = json.loads(Path(cases_file).read_text()) if cases_file else []
    listener = await asyncio.start_server(Server(cases).serve, "127.0.0.1", 0, backlog=1024)
    print(listener.sockets[0].getsockname()[1], flush=True)
    await listener.serve_forever()


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
