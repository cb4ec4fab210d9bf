"""A model provider on loopback, whose behaviour each test sets."""

import json
import re
import threading
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.loopback import Loopback
from tests.support.provider_rules import Refused, check_request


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


@dataclass
class Says:
    """A reply in whichever format was asked for. A call is a tool's name and its arguments."""

    text: str = ""
    calls: list = field(default_factory=list)
    thinking: str = ""

    def as_raw(self, call):
        made = [(uuid.uuid4().hex[:9], call.name_for(name), arguments) for name, arguments in self.calls]
        if call.is_anthropic:
            blocks = [{"type": "thinking", "thinking": self.thinking, "signature": "x"}] if self.thinking else []
            blocks += [{"type": "text", "text": self.text}] if self.text else []
            blocks += [{"type": "tool_use", "id": id_, "name": name, "input": given} for id_, name, given in made]
            usage = {"input_tokens": 10, "output_tokens": 5}
            return Raw({"content": blocks, "stop_reason": "tool_use" if made else "end_turn", "usage": usage})
        reply = completion(self.text or None, finish_reason="tool_calls" if made else "stop")
        message = reply.body["choices"][0]["message"]
        message |= {"reasoning_content": self.thinking} if self.thinking else {}
        for id_, name, given in made:
            function = {"name": name, "arguments": given if isinstance(given, str) else json.dumps(given)}
            message.setdefault("tool_calls", []).append({"id": id_, "type": "function", "function": function})
        return reply


def calling(name, /, **arguments):
    return Says(calls=[(name, arguments)])


def script(*replies):
    """An agent that gives these replies in order in each conversation, and then the last one again and again."""

    def answer(call):
        reply = replies[min(call.step, len(replies) - 1)]
        reply = reply(call) if callable(reply) else reply
        return Says(reply) if isinstance(reply, str) else reply

    return answer


def in_full(answer):
    """With the fields that our own client does without, and that frameworks insist on."""

    def full(call):
        reply = answer(call)
        body = (reply if isinstance(reply, Says) else Says(reply)).as_raw(call).body
        choices = [each | {"index": 0, "message": each["message"] | {"role": "assistant"}} for each in body["choices"]]
        usage = body["usage"] | {"total_tokens": body["usage"]["prompt_tokens"] + body["usage"]["completion_tokens"]}
        named = {"id": f"reply-{call.step}", "object": "chat.completion", "created": 1, "model": call.model}
        return Raw(body=body | named | {"choices": choices, "usage": usage})

    return full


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
        """The last message, which may be a tool's result."""
        return _text_of(self.body["messages"][-1]["content"])

    @property
    def is_anthropic(self):
        return self.path.endswith("/messages")

    @property
    def question(self):
        """The user's first message."""
        return next(_text_of(each["content"]) for each in self.body["messages"] if each["role"] == "user")

    @property
    def step(self):
        """How many replies the model has given in this conversation."""
        return sum(each["role"] == "assistant" for each in self.body["messages"])

    @property
    def tools(self):
        """The schemas, by name."""
        offered = [each.get("function", each) for each in self.body.get("tools", [])]
        return {each["name"]: each.get("input_schema", each.get("parameters")) for each in offered}

    @property
    def results(self):
        """The texts of all the tools' results so far."""
        if not self.is_anthropic:
            return [each["content"] for each in self.body["messages"] if each["role"] == "tool"]
        blocks = [
            block for each in self.body["messages"] if isinstance(each["content"], list) for block in each["content"]
        ]
        return [_text_of(block["content"]) for block in blocks if block["type"] == "tool_result"]

    def name_for(self, name):
        """A model calls a tool by the name that it was offered."""
        plain = re.sub(r"[^\w-]", "_", name)
        return plain if plain in self.tools else name

    @property
    def system(self):
        first = self.body["messages"][0]
        return first["content"] if first["role"] == "system" else self.body.get("system")


def _text_of(content):
    if isinstance(content, str):
        return content
    return "".join(_text_of(block["content"]) if block["type"] == "tool_result" else block["text"] for block in content)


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
            check_request(body, is_anthropic=call.is_anthropic)
            reply = self.server.answer(call)
        except Refused as refused:
            reply = failure(400, str(refused))
        finally:
            with self.server.lock:
                self.server.in_flight -= 1
        reply = reply.as_raw(call) if isinstance(reply, Says) else reply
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
