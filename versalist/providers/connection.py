"""Sends a request's body to an endpoint. It loads no SDK, so the web process can test a provider with it."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, NamedTuple

from versalist.errors import Invalid, TooLarge
from versalist.providers.calls import PROBE, CallFailed, Endpoint
from versalist.providers.directory import NEWER_LIMIT_FIELD
from versalist.providers.failures import late_failure, refusal
from versalist.providers.protocols import PROTOCOLS, Filtered, Unfinished
from versalist.providers.transport import Response, Transport
from versalist.records import NO_USAGE, Cause, Usage
from versalist.utils.json_text import parse_json


@asynccontextmanager
async def deadline(seconds: float) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError:
        summary = f"The provider gave no answer within {seconds:g} s."
        raise CallFailed(Cause.TIMEOUT, summary, retryable=True, may_be_billed=True) from None


class Received(NamedTuple):
    # In its format's standard form.
    reply: dict[str, Any]
    usage: Usage
    byte_count: int


class Connection:
    def __init__(self, endpoint: Endpoint, protocol: str | None = None) -> None:
        self._endpoint, self._limit_field = endpoint, endpoint.provider.token_limit_field
        self._protocol = PROTOCOLS[protocol or endpoint.provider.protocol]
        self._transport = Transport(endpoint, self._protocol.url(endpoint), self._protocol.headers(endpoint))

    async def close(self) -> None:
        await self._transport.close()

    async def send(self, body: dict[str, Any]) -> Received:
        """Raises CallFailed."""
        body = {self._limit_field if name == "max_tokens" else name: value for name, value in body.items()}
        response = await self._transport.post(body)
        if 200 <= response.status < 300:
            return self._read(response)
        failure = refusal(response, self._endpoint.api_key)
        # OpenAI's reasoning models ask for the newer field, also behind a custom endpoint.
        if "max_tokens" in body and f"Use '{NEWER_LIMIT_FIELD}' instead" in failure.detail:
            self._limit_field, failure.retryable = NEWER_LIMIT_FIELD, True
        raise failure

    async def probe(self, model: str, *, seconds: float) -> CallFailed | None:
        """Sends a tiny prompt to learn whether the model answers at all. Returns the failure, if any."""
        # A reasoning model may refuse a small limit, or any. Anthropic requires one.
        for limit in (16, 4096 if self._endpoint.provider.protocol == "anthropic" else None):
            try:
                async with deadline(seconds):
                    await self.send({"model": model, "messages": PROBE} | ({"max_tokens": limit} if limit else {}))
            except CallFailed as error:
                failure = error
                if not failure.is_bad_request:
                    break
            else:
                return None
        return failure

    def _read(self, response: Response) -> Received:
        usage = NO_USAGE
        try:
            data = parse_json(response.text)
            usage = self._protocol.usage(data.get("usage"))
            return Received(self._protocol.standard_reply(data), usage, len(response.text))
        except Filtered:
            failure = CallFailed(Cause.POLICY_DENIED, "The provider's content policy refused to answer.")
        except Unfinished as unfinished:
            failure = late_failure(unfinished.args[0], response, self._endpoint.api_key)
        except (Invalid, TooLarge, LookupError, TypeError, AttributeError):
            summary = "The provider's reply is not a chat completion."
            failure = CallFailed(Cause.PROVIDER_ERROR, summary, http_status=response.status, retryable=True)
        failure.usage, failure.may_be_billed = usage, not (failure.rate_limited or failure.breaks_every_call)
        raise failure
