import contextlib
from collections.abc import Callable
from typing import Any
from zoneinfo import ZoneInfoNotFoundError

from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.utils import timezone
from django.utils.deprecation import MiddlewareMixin

from accounts.actors import actor_of
from common.web.middleware import Middleware
from common.web.replies import is_api, refusal_reply
from versalist.errors import Conflict, Unauthenticated

_SESSION_ENDED = "Your session has ended. Sign in again in another tab, and come back here."


class OpenPageMiddleware(Middleware):
    """htmx speaks for a page that is already open, and names the reader that the page was made for."""

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if not request.headers.get("HX-Request"):
            return self.get_response(request)
        if (reader := request.headers.get("X-Reader")) and reader != str(request.user.pk):
            # Or a page would go on with a visitor's view of a run, or send its form in another person's name.
            is_someone_else = request.user.is_authenticated
            message = "Another account has signed in since this page was opened." if is_someone_else else _SESSION_ENDED
            return refusal_reply(request, Unauthenticated(message))
        response = self.get_response(request)
        if request.method == "POST" and response.status_code == 302:
            # The browser must go there itself, since the next page has its own address and styles.
            response.status_code, response["HX-Redirect"] = 200, response["Location"]
            del response["Location"]
        return response


class SignInRequiredMiddleware(LoginRequiredMiddleware):
    """A page needs a session unless it says otherwise. API routes declare their own rules."""

    def process_view(self, request: HttpRequest, *view: Any) -> HttpResponseBase | None:
        return None if is_api(request) else super().process_view(request, *view)

    def handle_no_permission(self, request: HttpRequest, view_func: Callable[..., Any]) -> HttpResponse:  # type: ignore[override]
        if request.headers.get("HX-Request"):
            # htmx would put the sign-in page inside the page that asked.
            return refusal_reply(request, Unauthenticated(_SESSION_ENDED))
        return super().handle_no_permission(request, view_func)


class SameWorkspaceMiddleware(MiddlewareMixin):
    """A form that was left open in one workspace must not act on another, which a second tab has made active."""

    def process_view(self, request: HttpRequest, *view: Any) -> HttpResponse | None:
        meant = request.POST.get("acting_in") if request.method == "POST" and not is_api(request) else None
        if meant and (actor := actor_of(request)).is_signed_in and meant != str(actor.workspace.id):
            message = f"You have switched to {actor.workspace.name} since this page was opened, so nothing was saved."
            return refusal_reply(request, Conflict(message))
        return None


class ChosenTimeZoneMiddleware(Middleware):
    """On pages, the zone in a person's settings wins over their browser's. `TimeZoneMiddleware` restores it."""

    def __call__(self, request: HttpRequest) -> HttpResponse:
        is_page = not is_api(request) and request.path != "/healthz"
        if is_page and (name := getattr(request.user, "time_zone", "")):
            with contextlib.suppress(ZoneInfoNotFoundError):
                timezone.activate(name)
        return self.get_response(request)
