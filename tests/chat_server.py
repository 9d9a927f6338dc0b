"""A scripted chat completions server on loopback.

Its default player depends on the conversation alone, so scores can be compared between runs.
"""

import json
import re
import selectors
import socket
import threading
import time
import zlib
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

DROP = "close the connection without a word"
STALL = "keep the connection open and say nothing"
LENGTH = re.compile(rb"\r\ncontent-length: *(\d+)", re.IGNORECASE)


@dataclass
class Request:
    number: int
    head: str
    raw: bytes

    @property
    def path(self):
        return self.head.split()[1]

    @property
    def headers(self):
        pairs = (line.partition(": ") for line in self.head.split("\r\n")[1:])
        return {name.lower(): value for name, _, value in pairs}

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


def tool_call(arguments, name="pull", **more):
    call = {"id": "call_0123", "type": "function", **more}
    call["function"] = {"name": name, "arguments": json.dumps(arguments)}
    return completion(None, "tool_calls", tool_calls=[call])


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


class ChatServer:
    """`script(request)` gives a Response, DROP, STALL, or None to let the default player reply.

    Each answer leaves `delay` seconds after its request was read. The server is a plain loop on one
    thread: it shares its cores with the client in a benchmark, and asyncio costs twice as much.
    With `keep=False` requests are only counted.
    """

    def __init__(self, script=lambda request: None, delay=0.0, keep=True):
        self.script, self.delay, self.keep = script, delay, keep
        self.requests, self.count = [], 0
        self._answers = deque()
        self._received = {}
        self._error = None

    def __enter__(self):
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}/v1"
        self._bell, self._ringer = socket.socketpair()
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._listener, selectors.EVENT_READ, self._accept)
        self._selector.register(self._bell, selectors.EVENT_READ)
        self._thread = threading.Thread(target=self._serve)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._ringer.close()
        self._thread.join()
        if self._error:
            raise self._error

    @property
    def waiting(self):
        """The requests that have been read, and not yet answered."""
        return len(self._answers)

    def _serve(self):
        try:
            while self._attend():
                pass
        except Exception as error:  # a script's, which the test should see
            self._error = error
        finally:
            for each in [*self._received, self._listener, self._bell, self._selector]:
                each.close()

    def _attend(self):
        """Waits for something to do, and does it. False once the bell has rung."""
        wait = self._answers[0][0] - time.monotonic() if self._answers else None
        for key, _ in self._selector.select(wait):
            if key.fileobj is self._bell:
                return False
            key.data(key.fileobj)
        while self._answers and self._answers[0][0] <= time.monotonic():
            self._answer(*self._answers.popleft()[1:])
        return True

    def _accept(self, listener):
        connection, _ = listener.accept()
        self._received[connection] = b""
        self._selector.register(connection, selectors.EVENT_READ, self._read)

    def _hang_up(self, connection):
        if self._received.pop(connection, None) is not None:
            self._selector.unregister(connection)
            connection.close()

    def _read(self, connection):
        try:
            data = connection.recv(1 << 16)
        except OSError:
            data = b""
        if not data:
            self._hang_up(connection)
            return
        self._received[connection] += data
        head, ended, raw = self._received[connection].partition(b"\r\n\r\n")
        length = LENGTH.search(head)
        if not ended or (length and len(raw) < int(length[1])):
            return
        self._received[connection] = b""
        due = time.monotonic() + self.delay
        request = Request(self.count, head.decode(), raw)
        self.count += 1
        if self.keep:
            self.requests.append(request)
        self._answers.append((due, connection, self.script(request) or play(request)))

    def _answer(self, connection, response):
        if isinstance(response, Response):
            with suppress(OSError):  # the client may have gone
                connection.sendall(response.encoded)
        if response is DROP or getattr(response, "missing", 0):
            self._hang_up(connection)
