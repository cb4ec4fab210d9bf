import sys

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import DisallowedHost
from django.db import Error as DatabaseError
from django.db import connection
from django.http import Http404, HttpRequest, HttpResponse
from django.middleware.csrf import get_token
from django.shortcuts import redirect
from django.utils.crypto import constant_time_compare
from django.views.decorators.http import require_safe

from accounts.actors import SIGNED_OUT, act_as
from common.db.outages import outage_behind
from common.web.replies import json_reply, outage_reply, refusal_reply
from versalist.errors import Forbidden, Invalid, NotFound, Refusal
from versalist_site.monitoring.logs import request_id


@require_safe
def home(request: HttpRequest) -> HttpResponse:
    return redirect("home")


@login_not_required
@require_safe
def health(request: HttpRequest) -> HttpResponse:
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1")
    except DatabaseError:
        return json_reply({"status": "database unreachable"}, 503)
    return json_reply({"status": "ok"})


@login_not_required
@require_safe
def metrics(request: HttpRequest) -> HttpResponse:
    if not settings.METRICS_TOKEN:
        raise Http404
    if not constant_time_compare(request.headers.get("Authorization", ""), f"Bearer {settings.METRICS_TOKEN}"):
        words = "Send VERSALIST_METRICS_TOKEN as a bearer token.\n"
        return HttpResponse(words, "text/plain", status=401, headers={"WWW-Authenticate": "Bearer"})
    from versalist_site.monitoring.metrics import exposition

    return exposition()


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, Refusal):
        return refusal_reply(request, exception)
    if isinstance(exception, DisallowedHost):
        return refusal_reply(request, Invalid("This server does not know this address. Set VERSALIST_BASE_URL to it."))
    return refusal_reply(request, Invalid("The request could not be read."))


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return refusal_reply(request, Forbidden("You may not do this."))


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    # Sets the CSRF cookie if it is missing. requests.js reads the token from it, so a second try succeeds.
    get_token(request)
    advice = "Send it again." if request.headers.get("HX-Request") else "Go back, reload the page and send it again."
    return refusal_reply(request, Forbidden(f"The form has expired. {advice}"))


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return refusal_reply(request, NotFound("There is nothing at this address."))


def server_error(request: HttpRequest) -> HttpResponse:
    # The database may be what failed, so the page is rendered as signed out, which needs no query.
    act_as(request, SIGNED_OUT)
    if outage := outage_behind(sys.exception()):
        return outage_reply(request, outage)
    message = f"The server met an error. Its log has the cause, under request {request_id.get()}."
    return refusal_reply(request, Refusal(message, code="INTERNAL_SERVER_ERROR", status=500))
