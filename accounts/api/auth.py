"""Values for the `auth` argument of API routes."""

from typing import Any

from django.http import HttpRequest
from ninja.security import APIKeyCookie, APIKeyHeader
from ninja.utils import check_csrf

from accounts.actors import SIGNED_OUT, Actor, act_as, actor_of
from accounts.api_keys import actor_for_key
from versalist.errors import Forbidden


class ApiKeyAuth(APIKeyHeader):
    param_name = "x-api-key"

    def __init__(self, scopes: tuple[str, ...] | None) -> None:
        """A key needs any one of `scopes`. An empty tuple accepts every key, and None refuses every key."""
        self.scopes = scopes
        super().__init__()

    def authenticate(self, request: HttpRequest, key: str | None) -> Actor | None:
        if not key:
            return None
        actor = actor_for_key(key)
        if self.scopes is None:
            raise Forbidden("This needs a signed-in browser session, not an API key.", code="SESSION_REQUIRED")
        if self.scopes:
            actor.require_scope(*self.scopes)
        return act_as(request, actor)


class SessionAuth(APIKeyCookie):
    param_name = "sessionid"

    def __init__(self) -> None:
        # ninja would check CSRF first, and answer 403 to someone who is simply not signed in.
        super().__init__(csrf=False)

    def authenticate(self, request: HttpRequest, key: str | None) -> Actor | None:
        actor = actor_of(request)
        if not actor.is_signed_in:
            return None
        if check_csrf(request):
            raise Forbidden("Send the csrftoken cookie's value in the X-CSRFToken header.", code="CSRF_FAILED")
        return actor


def signed_out(request: HttpRequest) -> Actor:
    return SIGNED_OUT


def key_or_session(*scopes: str) -> list[Any]:
    return [ApiKeyAuth(scopes), SessionAuth()]


def anyone(*scopes: str) -> list[Any]:
    """Also allows signed-out callers. A key that is sent still needs one of the scopes."""
    return [*key_or_session(*scopes), signed_out]


def session_only() -> list[Any]:
    return [ApiKeyAuth(None), SessionAuth()]
