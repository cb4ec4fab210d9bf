"""Calls a loopback model as the engine does, for tests of what only a reply or a request shows."""

import asyncio

from versalist.providers.addresses import AddressPolicy
from versalist.providers.caller import Caller, TrialTrace
from versalist.providers.calls import Endpoint
from versalist.providers.client import ChatClient
from versalist.providers.directory import PROVIDERS
from versalist.providers.limiter import Limiter
from versalist.records import EventType


async def ask_all(url, prompts, provider="custom"):
    """The reply to each prompt, or its failure, with 32 calls at once."""
    client = ChatClient(Endpoint(PROVIDERS[provider], url, "sk-test", AddressPolicy(allowed=("127.0.0.1",))))
    caller = Caller("model", client, Limiter(32), 30, b"", "")
    try:
        calls = (caller.ask(prompt, EventType.MODEL_CALL, TrialTrace()) for prompt in prompts)
        return await asyncio.gather(*calls, return_exceptions=True)
    finally:
        await client.close()


def ask(server, *prompts, provider="custom"):
    return asyncio.run(ask_all(server.url, prompts, provider))
