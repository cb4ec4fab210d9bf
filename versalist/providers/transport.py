"""The only way that a provider's SDK reaches the network."""

import asyncio
import ssl
from collections.abc import AsyncIterator
from functools import cache
from typing import Any

import httpcore2
import httpx2

from versalist import limits
from versalist.providers.addresses import AddressPolicy
from versalist.providers.calls import Endpoint

CONNECT_SECONDS = 10
# The SDKs add headers from the server's environment, which a user's endpoint must not see.
_SENT_HEADERS = {"accept", "anthropic-version", "content-length", "content-type", "host", "user-agent"}


class ReplyRefused(Exception):
    pass


def guarded_client(endpoint: Endpoint) -> httpx2.AsyncClient:
    return httpx2.AsyncClient(
        transport=_GuardedTransport(endpoint),
        follow_redirects=False,
        trust_env=False,
        # A read timeout restarts with each byte, so callers put one deadline on the whole call.
        timeout=httpx2.Timeout(None, connect=CONNECT_SECONDS),
    )


@cache
def _tls_context() -> ssl.SSLContext:
    return httpx2.create_ssl_context()


class _GuardedBackend(httpcore2.AnyIOBackend):
    def __init__(self, policy: AddressPolicy) -> None:
        self._policy = policy

    async def connect_tcp(self, host: str, port: int, *args: Any, **options: Any) -> httpcore2.AsyncNetworkStream:
        try:
            *first, last = await asyncio.to_thread(self._policy.addresses_to_dial, host, port)
        except OSError as error:
            raise httpcore2.ConnectError(f"{host} could not be looked up") from error
        for address in first:
            try:
                return await super().connect_tcp(address, port, *args, **options)
            except (httpcore2.ConnectError, httpcore2.ConnectTimeout):
                continue
        return await super().connect_tcp(last, port, *args, **options)


class _BoundedBody(httpx2.AsyncByteStream):
    def __init__(self, body: Any) -> None:
        self._body = body

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._body:
            size += len(chunk)
            if size > limits.PROVIDER_REPLY_BYTES:
                raise ReplyRefused(
                    f"The provider's reply is larger than {limits.PROVIDER_REPLY_BYTES // limits.MB} MB."
                )
            yield chunk

    async def aclose(self) -> None:
        await self._body.aclose()


class _GuardedTransport(httpx2.AsyncHTTPTransport):
    def __init__(self, endpoint: Endpoint) -> None:
        # Ask for no compression, so that the reply's size can be limited as it arrives.
        self._own_headers = {"accept-encoding": "identity", **endpoint.key_headers}
        # httpx has no option for the network backend, so build its connection pool here.
        self._pool = httpcore2.AsyncConnectionPool(
            ssl_context=_tls_context(),
            max_connections=None,
            keepalive_expiry=4,
            network_backend=_GuardedBackend(endpoint.addresses),
        )

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        kept = [(name, value) for name, value in request.headers.items() if name in _SENT_HEADERS]
        request.headers = httpx2.Headers([*kept, *self._own_headers.items()])
        response = await super().handle_async_request(request)
        if response.headers.get("content-encoding", "identity") != "identity":
            await response.aclose()
            raise ReplyRefused("The provider compressed its reply, though it was asked not to.")
        response.stream = _BoundedBody(response.stream)
        return response
