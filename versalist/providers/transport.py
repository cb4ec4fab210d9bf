"""The only way that a model call reaches the network."""

import asyncio
import ssl
from dataclasses import dataclass
from functools import cache
from typing import Any

import httpcore2
import httpx2
from pydantic_core import to_json

from versalist import limits
from versalist.providers.addresses import AddressPolicy, AddressRefused
from versalist.providers.calls import CallFailed, Endpoint
from versalist.records import Cause
from versalist.utils.text import storable

# A read timeout restarts with each byte, so callers put one deadline on the whole call.
_TIMEOUTS = {"timeout": {"connect": 10}}


@dataclass(frozen=True, slots=True)
class Response:
    status: int
    headers: dict[str, str]
    text: str


class Transport:
    """Posts JSON to one endpoint. It follows no redirect, and sends nothing from the server's environment."""

    def __init__(self, endpoint: Endpoint, url: str, headers: dict[str, str]) -> None:
        address = httpx2.URL(url)
        self._url = _target(address, address.raw_path)
        self._headers = {
            "host": address.netloc.decode(),
            "user-agent": "versalist",
            "accept": "application/json",
            # Ask for no compression, so that the reply's size can be limited as it arrives.
            "accept-encoding": "identity",
            "content-type": "application/json",
            **headers,
        }
        self._options: dict[str, Any] = {
            "ssl_context": _tls_context(),
            "network_backend": _GuardedBackend(endpoint.addresses),
        }
        # A pool looks through all its connections twice for each request, so each call under way has one to itself.
        self._pools: list[httpcore2.AsyncConnectionPool] = []
        self._idle: list[httpcore2.AsyncConnectionPool] = []

    async def close(self) -> None:
        for pool in self._pools:
            await pool.aclose()

    async def post(self, body: dict[str, Any]) -> Response:
        headers, content = list(self._headers.items()), to_json(body)
        pool = self._idle.pop() if self._idle else self._new_pool()
        try:
            async with pool.stream(
                "POST", self._url, headers=headers, content=content, extensions=_TIMEOUTS
            ) as response:
                return await _read(response)
        except AddressRefused as refused:
            raise CallFailed(Cause.POLICY_DENIED, str(refused), breaks_every_call=True) from None
        except (httpcore2.ConnectError, httpcore2.ConnectTimeout, httpcore2.UnsupportedProtocol) as error:
            summary = f"The provider could not be reached ({storable(str(error)) or 'no answer'})."
            raise CallFailed(Cause.PROVIDER_ERROR, summary, retryable=True) from None
        except (httpcore2.NetworkError, httpcore2.ProtocolError, httpcore2.TimeoutException, OSError):
            summary = "The connection broke before the reply was complete."
            raise CallFailed(Cause.PROVIDER_ERROR, summary, retryable=True, may_be_billed=True) from None
        finally:
            self._idle.append(pool)

    def _new_pool(self) -> httpcore2.AsyncConnectionPool:
        self._pools.append(httpcore2.AsyncConnectionPool(keepalive_expiry=4, **self._options))
        return self._pools[-1]


async def _read(response: httpcore2.Response) -> Response:
    headers = {name.decode("latin-1").lower(): value.decode("latin-1") for name, value in response.headers}
    if headers.get("content-encoding", "identity") != "identity":
        summary = "The provider compressed its reply, though it was asked not to."
        raise CallFailed(Cause.PROVIDER_ERROR, summary, may_be_billed=True)
    content = bytearray()
    async for chunk in response.aiter_stream():
        content += chunk
        if len(content) > limits.PROVIDER_REPLY_BYTES:
            summary = f"The provider's reply is larger than {limits.PROVIDER_REPLY_BYTES // limits.MB} MB."
            raise CallFailed(Cause.PROVIDER_ERROR, summary, may_be_billed=True)
    return Response(response.status, headers, content.decode(errors="replace"))


def _target(address: httpx2.URL, target: bytes) -> httpcore2.URL:
    return httpcore2.URL(scheme=address.raw_scheme, host=address.raw_host, port=address.port, target=target)


@cache
def _tls_context() -> ssl.SSLContext:
    return httpx2.create_ssl_context()


class _GuardedBackend(httpcore2.AnyIOBackend):
    def __init__(self, policy: AddressPolicy) -> None:
        self._policy = policy

    async def connect_tcp(self, host: str, port: int, *args: Any, **options: Any) -> httpcore2.AsyncNetworkStream:
        try:
            route = await asyncio.to_thread(self._policy.route, host, port)
        except OSError as error:
            raise httpcore2.ConnectError(f"{host} could not be looked up") from error
        connect = super().connect_tcp

        async def dial(address: str) -> httpcore2.AsyncNetworkStream:
            if route.proxy:
                return await _tunnel(route.proxy, address, port)
            return await connect(address, port, *args, **options)

        *first, last = route.addresses
        for address in first:
            try:
                return await dial(address)
            except (httpcore2.ConnectError, httpcore2.ConnectTimeout):
                continue
        return await dial(last)


async def _tunnel(proxy_url: str, host: str, port: int) -> httpcore2.AsyncNetworkStream:
    """httpcore's own proxy support always has the proxy look the name up, which would pass by the address rule."""
    proxy = httpx2.URL(proxy_url)
    target = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    url = _target(proxy, target.encode())
    login = httpcore2.Proxy(url, auth=(proxy.username.encode(), proxy.password.encode()) if proxy.username else None)
    connection = httpcore2.AsyncHTTPConnection(url.origin, ssl_context=_tls_context())
    request = httpcore2.Request(
        "CONNECT", url, headers=[(b"host", target.encode()), *login.headers], extensions=_TIMEOUTS
    )
    try:
        response = await connection.handle_async_request(request)
    except (httpcore2.NetworkError, httpcore2.ProtocolError, httpcore2.TimeoutException) as error:
        raise httpcore2.ConnectError("the server's proxy does not answer") from error
    if 200 <= response.status < 300:
        return response.extensions["network_stream"]
    await connection.aclose()
    if response.status in (403, 407):
        summary = f"The server's proxy refused to connect to {target} (HTTP {response.status})."
        raise CallFailed(Cause.PROVIDER_ERROR, summary, breaks_every_call=True)
    raise httpcore2.ConnectError(f"the server's proxy answered HTTP {response.status}")
