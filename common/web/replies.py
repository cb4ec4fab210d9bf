"""JSON replies. Routes declare their shapes for OpenAPI, and skip validating their own output."""

import logging
from collections import deque
from collections.abc import Iterator
from itertools import chain
from typing import Any, Generic, TypeVar

import orjson
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import render
from django.utils.http import content_disposition_header
from typing_extensions import TypedDict

from common.web.json_stream import json_chunks
from common.web.paging import capped_count
from versalist import limits
from versalist.errors import Refusal

logger = logging.getLogger(__name__)


Item = TypeVar("Item")

_WHOLE_REPLY_BYTES = 4 * limits.MB
_HEADINGS = {403: "Not allowed", 404: "Not found", 413: "Too large", 500: "Something went wrong"}


class Listing(TypedDict, Generic[Item]):
    items: list[Item]
    total: int
    total_capped: bool


class Problem(TypedDict):
    code: str
    message: str


class ErrorReply(TypedDict):
    error: Problem


def to_json(data: Any) -> bytes:
    return orjson.dumps(data, option=orjson.OPT_UTC_Z)


def json_reply(data: Any, status: int = 200) -> HttpResponse:
    return HttpResponse(to_json(data), status=status, content_type="application/json")


def long_json_reply(data: Any, status: int = 200) -> HttpResponseBase:
    """For data that holds a `LazyList`. A short reply is sent whole, and a long one as it is read."""
    chunks, start, size = json_chunks(data), deque[bytes](), 0
    for chunk in chunks:
        start.append(chunk)
        if (size := size + len(chunk)) > _WHOLE_REPLY_BYTES:
            emptying = (start.popleft() for _ in range(len(start)))
            return StreamingHttpResponse(chain(emptying, chunks), status=status, content_type="application/json")
    return HttpResponse(b"".join(start), status=status, content_type="application/json")


def json_download(data: Any, file_name: str) -> HttpResponse:
    return HttpResponse(to_json(data), content_type="application/json", headers=_saved_as(file_name))


def streamed_download(
    chunks: Iterator[bytes] | Iterator[str], content_type: str, file_name: str
) -> StreamingHttpResponse:
    return StreamingHttpResponse(chunks, content_type=content_type, headers=_saved_as(file_name))


def _saved_as(file_name: str) -> dict[str, str]:
    return {"Content-Disposition": content_disposition_header(True, file_name) or ""}


def listing(items: list[Item], rows: QuerySet[Any, Any]) -> Listing[Item]:
    """`items` are one page of `rows`."""
    total = capped_count(rows)
    return {"items": items, "total": min(total, limits.LISTED_TOTAL), "total_capped": total > limits.LISTED_TOTAL}


def is_api(request: HttpRequest) -> bool:
    return request.path.startswith(("/api/", "/v1/"))


def refusal_reply(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    """JSON for the API, plain text for htmx, and otherwise an error page."""
    if is_api(request):
        return json_reply({"error": refusal.as_json()}, refusal.status)
    if request.headers.get("HX-Request"):
        return HttpResponse(refusal.message, status=refusal.status, content_type="text/plain; charset=utf-8")
    context = {"refusal": refusal, "heading": _HEADINGS.get(refusal.status, "That did not work")}
    return render(request, "site/error.html", context, status=refusal.status)


def outage_reply(request: HttpRequest, outage: Refusal) -> HttpResponse:
    logger.warning("A request was refused with %s.", outage.code)
    reply = refusal_reply(request, outage)
    reply["Retry-After"], reply["Cache-Control"] = "5", "no-store"
    # Django would log a traceback for each request, perhaps to the disk that is full.
    reply._has_been_logged = True  # type: ignore[attr-defined]
    return reply
