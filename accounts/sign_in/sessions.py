from allauth.usersessions.models import UserSession
from django.contrib.auth import login
from django.contrib.sessions.models import Session
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone

from accounts.actors import Actor
from accounts.audit import audit
from accounts.models import User


def start_session(request: HttpRequest, user: User) -> None:
    """For sign-ins that bypass allauth, which would otherwise be missing from its list of sessions."""
    login(request, user)
    UserSession.objects.create_from_request(request)


def sessions_of(actor: Actor) -> QuerySet[UserSession]:
    live = Session.objects.filter(expire_date__gt=timezone.now()).values("session_key")
    return UserSession.objects.filter(user=actor.user, session_key__in=live).order_by("-created_at")


@transaction.atomic
def end_other_sessions(actor: Actor, *, kept_key: str | None) -> None:
    ended = end_sessions(actor.user, kept_key=kept_key)
    audit("account.sessions_ended", actor.user.email, by=actor.user, workspace_id=None, count=ended)


def end_sessions(user: User, *, kept_key: str | None = None) -> int:
    others = UserSession.objects.filter(user=user).exclude(session_key=kept_key)
    ended, _ = Session.objects.filter(session_key__in=others.values("session_key")).delete()
    others.delete()
    return ended
