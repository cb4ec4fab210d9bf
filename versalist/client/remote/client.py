from typing import IO, Any

import httpx2
import orjson

from versalist.client.remote.login import configured_key, configured_server
from versalist.errors import Refusal, Unauthenticated

TIMEOUT_SECONDS = 20


class Client:
    def __init__(self, server: str, api_key: str) -> None:
        if not (api_key.isascii() and api_key.isprintable()):
            raise Unauthenticated("That is not an API key. Keys start with vk_live_.")
        self.server = server
        self._http = httpx2.Client(headers={"x-api-key": api_key}, timeout=TIMEOUT_SECONDS)

    @classmethod
    def configured(cls) -> "Client":
        server, api_key = configured_server(), configured_key()
        if not api_key:
            raise Unauthenticated(
                f"No API key. Make one at {server}/profile/api-keys, "
                "then run `versalist login` or set VERSALIST_API_KEY."
            )
        return cls(server, api_key.strip())

    def allow(self, seconds: float) -> None:
        """For each later reply."""
        self._http.timeout = httpx2.Timeout(TIMEOUT_SECONDS, read=seconds)

    def get(self, path: str, /, **query: Any) -> Any:
        return self._send("GET", path, params=query)[0]

    def post(self, path: str, body: Any, headers: dict[str, str] | None = None) -> Any:
        headers = {"content-type": "application/json", **(headers or {})}
        return self._send("POST", path, content=orjson.dumps(body), headers=headers)[0]

    def upload(self, path: str, lines: IO[bytes], *, seconds: float) -> tuple[Any, int]:
        """Returns the reply and its HTTP status."""
        return self._send(
            "POST", path, content=lines, headers={"content-type": "application/x-ndjson"}, timeout=seconds
        )

    def _send(self, method: str, path: str, **request: Any) -> tuple[Any, int]:
        try:
            response = self._http.request(method, self.server + path, **request)
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise Refusal(
                f"No answer from {self.server} ({error}). Is `versalist serve` running there?",
                code="SERVER_UNREACHABLE",
                status=503,
            ) from None
        try:
            reply = orjson.loads(response.content)
            if response.is_success:
                return reply, response.status_code
            raise Refusal(reply["error"]["message"], code=reply["error"]["code"], status=response.status_code)
        except (ValueError, KeyError, TypeError):
            raise Refusal(
                f"{self.server} answered {response.status_code}, and not as a Versalist server does.",
                code="UNEXPECTED_REPLY",
                status=response.status_code,
            ) from None
