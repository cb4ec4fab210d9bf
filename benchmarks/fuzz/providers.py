"""What a model's provider sends back."""

import asyncio
import json
from unittest.mock import patch

from benchmarks.fuzz.seeds import as_json
from benchmarks.fuzz.targets import check_storable, target
from versalist.providers.addresses import AddressPolicy
from versalist.providers.calls import PROBE, CallFailed, Endpoint, Prompt
from versalist.providers.client import ChatClient
from versalist.providers.directory import PROVIDERS
from versalist.providers.failures import LONGEST_WAIT_SECONDS
from versalist.providers.tool_calls import Tools
from versalist.providers.transport import Response, Transport
from versalist.tools import ToolSpec
from versalist.utils.json_text import parse_json

USAGE = {"prompt_tokens": 3, "completion_tokens": 2, "total_tokens": 5, "input_tokens": 3, "output_tokens": 2}
THOUGHT = {"type": "thinking", "thinking": "a"}
CALL = {"id": "a", "function": {"name": "a_b", "arguments": '{"a": 1}'}, "extra_content": {"google": {}}}
TOOL_USE = {"type": "tool_use", "id": "a", "name": "a_b", "input": {"a": 1}}
PROMPT = Prompt("a", None, PROBE, tools=Tools([ToolSpec(name="a.b")]))
REPLIES = [
    [200, "", {"choices": [{"message": {"tool_calls": [CALL, CALL]}, "finish_reason": "length"}]}],
    [200, "", {"content": [THOUGHT, TOOL_USE], "stop_reason": "tool_use"}],
    [400, "", {"error": {"code": "tool_use_failed", "failed_generation": '{"name": "a_b", "arguments": {}}'}}],
    [200, "", {"choices": [{"message": {"content": "a"}, "finish_reason": "stop"}], "usage": USAGE}],
    [200, "", {"content": [{"type": "text", "text": "a"}], "stop_reason": "end_turn", "usage": USAGE}],
    [200, "", {"choices": [{"message": {"content": [THOUGHT], "reasoning": "a", "refusal": "a"}}]}],
    [200, "", {"choices": [{"finish_reason": "error", "error": {"code": 429, "metadata": {"raw": "a"}}}]}],
    [200, "", {"content": [THOUGHT], "stop_reason": "max_tokens"}],
    [429, "", [{"error": {"details": [{"retryDelay": "38s"}, {"violations": [{"quotaId": "PerDay"}]}]}}]],
    [429, "1.5", {"error": {"message": "a", "code": "a", "metadata": {}}}],
    [503, "Wed, 21 Oct 2026 07:28:00 GMT", "down"],
]
CLIENTS, LOOP = [], asyncio.new_event_loop()


@target("provider_replies", lambda: as_json(*REPLIES))
def provider_reply(data):
    """The real library, over a transport that opens no connection. A wait that is kept is a possible one."""
    if not CLIENTS:
        for name in ("openai", "anthropic"):
            CLIENTS.append(ChatClient(Endpoint(PROVIDERS[name], "http://127.0.0.1/v1", "key", AddressPolicy())))
    match parse_json(data):
        case [int(status), str(wait), body] if 200 <= status < 600:
            response = Response(status, {"retry-after": wait}, json.dumps(body))

            async def post(*_):
                return response

            with patch.object(Transport, "post", post):
                for client in CLIENTS:
                    try:
                        reply = LOOP.run_until_complete(client.ask(PROMPT, seconds=60))
                        check_storable([reply.written, reply.reasoning, reply.usage])
                    except CallFailed as failure:
                        check_storable(failure.message)
                        assert 0 <= (failure.retry_after or 0) <= LONGEST_WAIT_SECONDS
