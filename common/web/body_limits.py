"""Holds a request's body to its route's limit, whether or not it declares a length."""

import gc
import io
import re
from typing import IO, Any

from django.conf import settings
from django.core.exceptions import BadRequest
from django.http import HttpRequest

from versalist import limits
from versalist.errors import Refusal, TooLarge

_FORMS = ("multipart/form-data", "application/x-www-form-urlencoded")
_LARGE_BYTES = 4 * limits.MB


class UnreadableBody(Refusal, BadRequest):
    """Django answers a BadRequest even where middleware reads the body, as the CSRF check does."""


def limit_body(request: HttpRequest) -> None:
    limit = next(size for pattern, size in settings.BODY_LIMITS if re.match(pattern, request.path))
    if length := request.META.get("CONTENT_LENGTH"):
        if length.isdigit() and int(length) > limit:
            raise _too_large(limit)
    elif "HTTP_TRANSFER_ENCODING" in request.META or request.META.get("SERVER_PROTOCOL", "").startswith("HTTP/2"):
        if request.method == "POST" and request.content_type in _FORMS:
            raise Refusal("Send a form with a Content-Length header.", code="LENGTH_REQUIRED", status=411)
        # Django would take a body with no declared length for empty.
        request._stream = io.BufferedReader(_CountedBody(request.META["wsgi.input"], limit))


def release_body(request: HttpRequest, *, was_refused: bool) -> None:
    """Frees a large body now. Requests are in reference cycles, so bodies would pile up until a garbage collection."""
    if len(getattr(request, "_body", b"")) > _LARGE_BYTES:
        request._body, request._stream = b"", io.BytesIO()
        if was_refused:
            gc.collect()


class _CountedBody(io.RawIOBase):
    def __init__(self, source: IO[bytes], limit: int) -> None:
        self._source, self._limit, self._size = source, limit, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._source.read(min(len(buffer), self._limit - self._size + 1))
        self._size += len(data)
        if self._size > self._limit:
            raise _too_large(self._limit)
        buffer[: len(data)] = data
        return len(data)


def _too_large(limit: int) -> TooLarge:
    size = f"{limit // limits.MB:,} MB" if limit >= limits.MB else f"{limit:,} bytes"
    return TooLarge(f"The request is larger than {size}.")
