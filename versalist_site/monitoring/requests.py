import logging
import os
from collections.abc import Callable
from time import perf_counter
from uuid import UUID

from django.conf import settings
from django.http import HttpRequest, HttpResponse

from common.web.middleware import Middleware
from versalist_site.monitoring.logs import request_id

logger = logging.getLogger(__name__)

_METHODS = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}
_LOGGED_ONLY_ON_FAILURE = {"/healthz", "/metrics", "static"}


class RequestLogMiddleware(Middleware):
    """Gives each request an id, and logs and counts it by route pattern, since a path may hold a token."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        super().__init__(get_response)
        self._count: Callable[[str, str, int, float], None] | None = None
        if settings.METRICS_TOKEN:
            from versalist_site.monitoring.metrics import count_request

            self._count = count_request

    def __call__(self, request: HttpRequest) -> HttpResponse:
        started, own_id = perf_counter(), os.urandom(8).hex()
        # Not reset, so that an error while a reply streams is still logged with this id.
        request_id.set(own_id)
        response = self.get_response(request)
        response["X-Request-ID"] = own_id
        seconds, status, route = perf_counter() - started, response.status_code, _route(request)
        method = request.method if request.method in _METHODS else "other"
        if self._count:
            self._count(method, route, status, seconds)
        level = logging.ERROR if status >= 500 else logging.INFO
        if logger.isEnabledFor(level) and (status >= 400 or route not in _LOGGED_ONLY_ON_FAILURE):
            named = request.resolver_match.kwargs if request.resolver_match else {}
            ids = {name: value for name, value in named.items() if isinstance(value, UUID)}
            fields = {"method": method, "route": route, "status": status, "duration_ms": round(1000 * seconds, 1)}
            logger.log(level, "request", extra={"fields": fields | ids})
        return response


def _route(request: HttpRequest) -> str:
    if request.resolver_match:
        return f"/{request.resolver_match.route}"
    return "static" if request.path.startswith("/static/") else "unmatched"
