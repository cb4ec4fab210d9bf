"""What a model's provider sends back."""

import asyncio
import json
from unittest.mock import patch

import httpx2

from benchmarks.fuzz.seeds import as_json
from benchmarks.fuzz.targets import check_storable, target
from versalist.providers.addresses import AddressPolicy
from versalist.providers.calls import CallFailed, Endpoint, Prompt, from_user
from versalist.providers.client import ChatClient
from versalist.providers.directory import PROVIDERS
from versalist.providers.failures import LONGEST_WAIT_SECONDS
from versalist.utils.json_text import parse_json

USAGE = {"prompt_tokens": 3, "completion_tokens": 2, "total_tokens": 5, "input_tokens": 3, "output_tokens": 2}
REPLIES = [
    [200, "", {"choices": [{"message": {"content": "a"}, "finish_reason": "stop"}], "usage": USAGE}],
    [200, "", {"content": [{"type": "text", "text": "a"}], "stop_reason": "end_turn", "usage": USAGE}],
    [429, "1.5", {"error": {"message": "a", "code": "a", "metadata": {}}}],
    [503, "Wed, 21 Oct 2026 07:28:00 GMT", "down"],
]
CLIENTS, REPLY, LOOP = [], [], asyncio.new_event_loop()


@target("provider_replies", lambda: as_json(*REPLIES))
def provider_reply(data):
    """The real SDKs, over a transport that opens no connection. A wait that is kept is a possible one."""
    if not CLIENTS:
        transport = httpx2.MockTransport(lambda _: httpx2.Response(REPLY[0], headers=REPLY[1], content=REPLY[2]))
        with patch("versalist.providers.client.guarded_client", lambda _: httpx2.AsyncClient(transport=transport)):
            for name in ("openai", "anthropic"):
                CLIENTS.append(ChatClient(Endpoint(PROVIDERS[name], "http://127.0.0.1/v1", "key", AddressPolicy())))
    match parse_json(data):
        case [int(status), str(wait), body] if 200 <= status < 600:
            REPLY[:] = status, [(b"retry-after", wait.encode())], json.dumps(body).encode()
            for client in CLIENTS:
                try:
                    check_storable(LOOP.run_until_complete(client.ask(Prompt("a", None, from_user("a")), seconds=60)))
                except CallFailed as failure:
                    check_storable(failure.message)
                    assert 0 <= (failure.retry_after or 0) <= LONGEST_WAIT_SECONDS
