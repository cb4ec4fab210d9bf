import contextlib
from collections.abc import Callable
from urllib.parse import unquote
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from django.http import HttpRequest, HttpResponse, QueryDict
from django.utils import timezone

from common.web.body_limits import limit_body, release_body
from common.web.replies import is_api, refusal_reply
from versalist.errors import NotFound, Refusal
from versalist.utils.text import storable


class Middleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response


class RefusalMiddleware(Middleware):
    """Refuses malformed and oversized requests, and turns a view's `Refusal` into a reply."""

    def __call__(self, request: HttpRequest) -> HttpResponse:
        try:
            _check(request)
        except Refusal as refusal:
            return refusal_reply(request, refusal)
        response = self.get_response(request)
        release_body(request, was_refused=response.status_code >= 400)
        if response.status_code == 405 and is_api(request):
            wrong_method = Refusal(f"This route takes {response['Allow']}.", code="METHOD_NOT_ALLOWED", status=405)
            allowed, response = response["Allow"], refusal_reply(request, wrong_method)
            response["Allow"] = allowed
        # Pages hold outputs, which must not outlive a sign-out in the browser's cache.
        response.setdefault("Cache-Control", "private, no-store")
        return response

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        return refusal_reply(request, exception) if isinstance(exception, Refusal) else None


def _check(request: HttpRequest) -> None:
    if "\x00" in request.path:
        raise NotFound("There is nothing at this address.")
    if "%00" in (query := request.META.get("QUERY_STRING", "")):
        request.GET = QueryDict(query.replace("%00", storable("\x00")))
    limit_body(request)


class TimeZoneMiddleware(Middleware):
    """Times are shown in the zone that the reader's browser reports in a cookie."""

    def __call__(self, request: HttpRequest) -> HttpResponse:
        zone = None
        if name := request.COOKIES.get("time_zone"):
            with contextlib.suppress(ZoneInfoNotFoundError, ValueError, OSError):
                zone = ZoneInfo(unquote(name))
        with timezone.override(zone):
            return self.get_response(request)
