"""Invite links. An admin creates one, and its recipient joins the company only by accepting it."""

import secrets
from datetime import timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.utils import timezone

from accounts.actors import Actor
from accounts.audit import audit
from accounts.models import Invite, User, Workspace
from accounts.workspaces import activate, company_to_manage, join, lock_workspace
from versalist.errors import Conflict, NotFound
from versalist.utils.hashing import content_hash

LIFETIME = timedelta(days=7)
# Counted from sign-up, so that a slow approval does not cost the newcomer their invite.
HELD_LIFETIME = timedelta(days=30)
_SESSION_KEY = "invite"
_UNUSABLE = (
    "This invite was already used, was withdrawn or has expired. If you joined through it, the company is in your "
    "workspace menu. Otherwise ask its admin for a new one."
)


@transaction.atomic
def create_invite(actor: Actor, *, role: str, note: str) -> str:
    """Returns the token, which is not stored and cannot be shown again."""
    company, token = company_to_manage(actor), secrets.token_urlsafe(32)
    Invite.objects.filter(inviter__workspace=company, expires_at__lte=timezone.now()).delete()
    invite = Invite.objects.create(
        inviter=actor.membership, role=role, note=note, digest=content_hash(token), expires_at=timezone.now() + LIFETIME
    )
    audit("invite.created", invite.id, by=actor.user, workspace_id=company.id, role=role)
    return token


def open_invites(actor: Actor) -> QuerySet[Invite]:
    return _unexpired().filter(inviter__workspace=actor.workspace).select_related("holder")


def held_invites(actor: Actor) -> QuerySet[Invite]:
    return _unexpired().filter(holder=actor.user)


def invite_of_link(actor: Actor, token: str) -> Invite:
    """A signed-out visitor also gets an invite that is held, since they may be its holder."""
    invite = _one(_unexpired().filter(digest=content_hash(token)))
    if actor.is_signed_in and invite.holder_id not in (None, actor.user_id):
        raise NotFound("Another account has signed up through this invite. Ask the company's admin for a new one.")
    return invite


def held_invite(actor: Actor, invite_id: UUID) -> Invite:
    return _one(held_invites(actor).filter(id=invite_id))


@transaction.atomic
def withdraw_invite(actor: Actor, *, invite_id: UUID) -> None:
    company = company_to_manage(actor)
    _one(open_invites(actor).filter(id=invite_id)).delete()
    audit("invite.withdrawn", invite_id, by=actor.user, workspace_id=company.id)


@transaction.atomic
def accept_invite(actor: Actor, *, invite: Invite) -> Workspace:
    company = lock_workspace(invite.inviter.workspace_id)
    if company.memberships.filter(user=actor.user).exists():
        raise Conflict(f"You are already a member of {company.name}.")
    _consume(actor, invite, "invite.accepted")
    join(actor.user, company, invite.role, by=invite.inviter.user)
    activate(actor.user, company.id)
    Invite.objects.filter(holder=actor.user, inviter__workspace=company).delete()
    return company


@transaction.atomic
def decline_invite(actor: Actor, *, invite: Invite) -> None:
    _consume(actor, invite, "invite.declined")


def remember_for_sign_up(request: HttpRequest, invite: Invite) -> None:
    request.session[_SESSION_KEY] = str(invite.id)


def hold_remembered_invite(request: HttpRequest, user: User) -> None:
    """Ties the invite in the session to the new account. Only that account can then use it, from any browser."""
    if invite_id := request.session.pop(_SESSION_KEY, None):
        _unexpired().filter(id=invite_id, holder=None).update(holder=user, expires_at=timezone.now() + HELD_LIFETIME)


def _consume(actor: Actor, invite: Invite, action: str) -> None:
    deleted, _ = Invite.objects.filter(Q(holder=None) | Q(holder=actor.user), id=invite.id).delete()
    if not deleted:
        raise NotFound(_UNUSABLE)
    audit(action, invite.id, by=actor.user, workspace_id=invite.inviter.workspace_id)


def _unexpired() -> QuerySet[Invite]:
    invites = Invite.objects.filter(expires_at__gt=timezone.now())
    return invites.select_related("inviter__user", "inviter__workspace").order_by("created_at")


def _one(invites: QuerySet[Invite]) -> Invite:
    if (invite := invites.first()) is None:
        raise NotFound(_UNUSABLE)
    return invite
