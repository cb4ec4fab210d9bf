"""A model provider on loopback, whose behaviour each test sets."""

import json
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.loopback import Loopback


@dataclass
class Raw:
    """A reply other than a plain answer. `length` may promise more than `body` delivers."""

    body: object = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    length: int | None = None


def completion(text, usage=None, finish_reason="stop"):
    usage = {"prompt_tokens": 10, "completion_tokens": 5} if usage is None else usage
    return Raw({"choices": [{"message": {"content": text}, "finish_reason": finish_reason}], "usage": usage})


def claude_reply(text, stop_reason="end_turn", thinking=None, usage=None):
    thoughts = [{"type": "thinking", "thinking": thinking, "signature": "x"}] if thinking else []
    return Raw({"content": [*thoughts, {"type": "text", "text": text}], "stop_reason": stop_reason, "usage": usage})


def failure(status, message="It went wrong", code=None, **headers):
    return Raw(
        {"error": {"message": message, "code": code}}, status, {k.replace("_", "-"): v for k, v in headers.items()}
    )


@dataclass
class Call:
    path: str
    headers: dict
    body: dict
    at: float

    @property
    def model(self):
        return self.body["model"]

    @property
    def user(self):
        content = self.body["messages"][-1]["content"]
        return content if isinstance(content, str) else "".join(block["text"] for block in content)

    @property
    def system(self):
        first = self.body["messages"][0]
        return first["content"] if first["role"] == "system" else self.body.get("system")


class ModelServer(Loopback, ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self):
        super().__init__(_Handler)
        self.calls = []
        self.answer = lambda call: call.user
        self.in_flight = self.most_in_flight = 0
        self.lock = threading.Lock()
        self.url = f"http://127.0.0.1:{self.server_port}/v1"

    def handle_error(self, request, client_address):
        pass


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        call = Call(self.path, {name.lower(): value for name, value in self.headers.items()}, body, time.monotonic())
        with self.server.lock:
            self.server.calls.append(call)
            self.server.in_flight += 1
            self.server.most_in_flight = max(self.server.most_in_flight, self.server.in_flight)
        try:
            reply = self.server.answer(call)
        finally:
            with self.server.lock:
                self.server.in_flight -= 1
        reply = reply if isinstance(reply, Raw) else completion(reply)
        content = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self.close_connection = reply.length is not None
        with suppress(ConnectionError):
            self.send_response(reply.status)
            headers = {"content-type": "application/json", "content-length": reply.length or len(content)}
            for name, value in (headers | reply.headers).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *_):
        pass
