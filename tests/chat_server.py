"""A scripted chat completions server on loopback.

Its default player depends on the conversation alone, so scores can be compared between runs.
"""

import asyncio
import json
import re
import threading
import zlib
from dataclasses import dataclass, field
from functools import cached_property

DROP = "close the connection without a word"
STALL = "keep the connection open and say nothing"


@dataclass
class Request:
    number: int
    path: str
    headers: dict
    raw: bytes

    @property
    def body(self):
        return json.loads(self.raw)

    @property
    def turn(self):
        return int(re.findall(rb"Turn (\d+) of", self.raw)[-1])


@dataclass
class Response:
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)
    missing: int = 0
    """Bytes that Content-Length promises, but that never come."""

    @cached_property
    def encoded(self):
        body = self.body if isinstance(self.body, bytes) else json.dumps(self.body).encode()
        headers = {"Content-Type": "application/json", "Content-Length": len(body) + self.missing}
        lines = "".join(f"{name}: {value}\r\n" for name, value in (headers | self.headers).items())
        return f"HTTP/1.1 {self.status} Scripted\r\n{lines}\r\n".encode() + body


def completion(content, finish_reason="stop", usage=None, **message):
    message = {"role": "assistant", "content": content, **message}
    choice = {"index": 0, "message": message, "finish_reason": finish_reason}
    about = {"id": "scripted", "object": "chat.completion", "created": 0, "model": "scripted"}
    return Response({**about, "choices": [choice], **({"usage": usage} if usage else {})})


def streamed(content):
    """The same as server-sent events, which verifiers asks for from 0.4 on."""
    chunk = completion(content).body | {"object": "chat.completion.chunk"}
    chunk["choices"][0]["delta"] = chunk["choices"][0].pop("message")
    events = f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n"
    return Response(events.encode(), headers={"Content-Type": "text/event-stream"})


def failure(status, message="scripted failure", headers=None, **error):
    return Response({"error": {"message": message, **error}}, status, headers or {})


def play(request):
    """Pulls one of three arms, by a hash of the game's last message."""
    messages = request.body["messages"]
    arm = zlib.crc32(str(messages[-1]["content"]).encode()) % 3
    tokens = 10 * len(messages)
    usage = {"prompt_tokens": tokens, "completion_tokens": 2, "total_tokens": tokens + 2}
    return completion(f"pull {arm}", usage=usage)


class _Connection(asyncio.Protocol):
    def __init__(self, server):
        self.server = server
        self.received = b""

    def connection_made(self, transport):
        self.transport = transport
        self.server.transports.append(transport)

    def data_received(self, data):
        self.received += data
        head, ended, raw = self.received.partition(b"\r\n\r\n")
        if not ended:
            return
        first, *lines = head.decode().split("\r\n")
        headers = {name.lower(): value for name, _, value in (s.partition(": ") for s in lines)}
        if len(raw) < int(headers.get("content-length", 0)):
            return
        self.received = b""
        server = self.server
        request = Request(len(server.requests), first.split()[1], headers, raw)
        server.requests.append(request)
        due = server.loop.time() + server.delay
        server.loop.call_at(due, self.answer, server.script(request) or play(request))

    def answer(self, response):
        if isinstance(response, Response):
            self.transport.write(response.encoded)
        if response is DROP or getattr(response, "missing", 0):
            self.transport.close()


class ChatServer:
    """`script(request)` gives a Response, DROP, STALL, or None to let the default player reply."""

    def __init__(self, script=lambda request: None, delay=0.0):
        self.script, self.delay = script, delay
        self.requests, self.transports = [], []

    def __enter__(self):
        self.loop = asyncio.new_event_loop()
        self.thread = threading.Thread(target=self.loop.run_forever)
        self.thread.start()
        listening = self.loop.create_server(lambda: _Connection(self), "127.0.0.1", 0, backlog=1024)
        self.listener = asyncio.run_coroutine_threadsafe(listening, self.loop).result()
        self.url = f"http://127.0.0.1:{self.listener.sockets[0].getsockname()[1]}/v1"
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._hang_up(), self.loop).result()
        self.loop.call_soon_threadsafe(self.loop.stop)
        self.thread.join()
        self.loop.close()

    async def _hang_up(self):
        self.listener.close()
        for transport in self.transports:
            transport.abort()
        await asyncio.sleep(0)
