import asyncio

import httpx2

from versalist import limits
from versalist.errors import Invalid
from versalist.providers.addresses import AddressRefused
from versalist.providers.calls import CallFailed, Endpoint, Prompt, Reply, from_user
from versalist.providers.failures import failure_of
from versalist.providers.protocols import PROTOCOLS
from versalist.providers.transport import ReplyRefused, guarded_client
from versalist.records import Cause
from versalist.utils.json_text import parse_json


class ChatClient:
    def __init__(self, endpoint: Endpoint) -> None:
        self._api_key = endpoint.api_key
        self._http = guarded_client(endpoint)
        self._protocol = PROTOCOLS[endpoint.provider.protocol](endpoint, self._http)

    async def close(self) -> None:
        await self._http.aclose()

    async def ask(self, prompt: Prompt, *, seconds: float) -> Reply:
        """Makes one attempt. Returns a reply that can be scored, or raises CallFailed."""
        reply = self._read(await self._post(prompt, seconds))
        if len(reply.text.encode()) > limits.TEXT_BYTES:
            raise CallFailed(Cause.INVALID_OUTPUT, "The model's reply is larger than 1 MB.", usage=reply.usage)
        return reply

    async def probe(self, model: str, *, seconds: float) -> CallFailed | None:
        """Sends a tiny prompt to learn whether the model answers at all. Returns the failure, if any."""
        try:
            await self.ask(Prompt(model, None, from_user("Reply with OK."), max_output_tokens=16), seconds=seconds)
        except CallFailed as failure:
            return failure
        return None

    async def _post(self, prompt: Prompt, seconds: float) -> httpx2.Response:
        body = {name: value for name, value in self._protocol.body(prompt).items() if value is not None}
        try:
            async with asyncio.timeout(seconds):
                return await self._protocol.sdk.post(self._protocol.path, body=body, cast_to=httpx2.Response)
        except TimeoutError:
            raise CallFailed(
                Cause.TIMEOUT, f"The provider gave no answer within {seconds:g} s.", retryable=True
            ) from None
        except (self._protocol.error, httpx2.HTTPError, AddressRefused, ReplyRefused) as error:
            raise failure_of(error, self._api_key) from None

    def _read(self, response: httpx2.Response) -> Reply:
        try:
            return self._protocol.reply(parse_json(response.text))
        except (Invalid, LookupError, TypeError, AttributeError):
            raise CallFailed(
                Cause.PROVIDER_ERROR,
                "The provider's reply is not a chat completion.",
                http_status=response.status_code,
                retryable=True,
            ) from None
