"""Serves the example agent on loopback, as an OpenAI-compatible endpoint."""

import json
import random
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from versalist_site.demo.refund_rules import next_message
from versalist_site.demo.rules import answer, draft

FAST, SLOW = "rule-follower", "rule-follower-slow"


class ExampleAgent(ThreadingHTTPServer):
    request_queue_size = 128
    # A message that contains one of these words gets a 503.
    outage_words: tuple[str, ...] = ()
    times_asked: Counter[str] = Counter()
    lock = threading.Lock()

    @property
    def base_url(self) -> str:
        return f"http://127.0.0.1:{self.server_port}/v1"


class _Handler(BaseHTTPRequestHandler):
    server: ExampleAgent

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        said = {message["role"]: message["content"] for message in request["messages"]}
        skill, message = said.get("system", ""), said["user"]
        time.sleep(len(message) / (100 if request["model"] == SLOW else 2_000) % 5)
        if any(word in message for word in self.server.outage_words):
            self._send(503, {"error": {"message": "The example agent is acting out an outage."}})
            return
        reply = self._reply(request, skill, message)
        # It has no tokenizer, so its tokens are words.
        sent = _words(request["messages"]) + len(str(request.get("tools", "")).split())
        usage = {"prompt_tokens": sent, "completion_tokens": _words([reply])}
        ending = "tool_calls" if reply.get("tool_calls") else "stop"
        self._send(200, {"choices": [{"message": reply, "finish_reason": ending}], "usage": usage})

    def _reply(self, request: dict[str, Any], skill: str, message: str) -> dict[str, Any]:
        with self.server.lock:
            if not request.get("tools"):
                return {"content": draft(skill, message, self.server.times_asked) or answer(skill, message)}
            # Seeded by the trial, or else by how often this was asked, so that trials differ and demos do not.
            asked = json.dumps([message, len(request["messages"])])
            self.server.times_asked[asked] += 1
            seed = request.get("seed", self.server.times_asked[asked])
            return next_message(skill, request["messages"], random.Random(f"{asked} {seed}"))

    def _send(self, status: int, reply: dict[str, Any]) -> None:
        body = json.dumps(reply).encode()
        # A cancelled run closes its connection.
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("content-type", "application/json")
            self.send_header("content-length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_: Any) -> None:
        pass


def _words(messages: list[dict[str, Any]]) -> int:
    return sum(len(str(each.get("content") or each.get("tool_calls") or "").split()) for each in messages)


@contextmanager
def example_agent() -> Iterator[ExampleAgent]:
    with ExampleAgent(("127.0.0.1", 0), _Handler) as agent:
        threading.Thread(target=agent.serve_forever, daemon=True).start()
        try:
            yield agent
        finally:
            agent.shutdown()
