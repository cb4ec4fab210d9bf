"""Disabling an account, for when someone leaves the firm. Their work and their memberships stay."""

from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from accounts import hooks
from accounts.actors import Actor
from accounts.audit import audit
from accounts.models import ApiKey, EntryLink, Notice, User
from accounts.sign_in.sessions import end_sessions
from accounts.users import require_site_admin
from accounts.workspaces import companies_without_admin, depart
from versalist.errors import Conflict, NotFound


def approved_accounts(actor: Actor) -> QuerySet[User]:
    require_site_admin(actor)
    return User.objects.filter(is_service=False).exclude(is_active=False, disabled_at=None).order_by("email")


def account_to_manage(actor: Actor, user_id: UUID) -> User:
    user = approved_accounts(actor).filter(id=user_id).first()
    if user is None:
        raise NotFound("There is no such account.")
    if user.id == actor.user_id:
        raise Conflict("You cannot disable your own account. Ask another site admin.")
    return user


@transaction.atomic
def disable_account(user: User, *, by: User | None) -> None:
    """`by` is a site admin, or None for the operator."""
    if user.disabled_at:
        raise Conflict(f"{user.email} is disabled already.")
    audit("account.disabled", user.email, by=by, workspace_id=None)
    shut_out(user, by=by)


def admins_needed(user: User) -> list[str]:
    """A company's last admin can be disabled too, since that must never have to wait."""
    companies = companies_without_admin().filter(memberships__user=user)
    return [f"{each.name} has no admin now. Name one with `versalist admin set-role`." for each in companies]


def shut_out(user: User, *, by: User | None) -> None:
    user.is_active, user.disabled_at = False, timezone.now()
    user.save(update_fields=["is_active", "disabled_at"])
    end_sessions(user)
    EntryLink.objects.filter(user=user).delete()
    ApiKey.objects.filter(membership__user=user, revoked_at=None).update(revoked_at=user.disabled_at)
    Notice.objects.filter(membership__user=user).delete()
    for membership in user.memberships.select_related("workspace"):
        depart(hooks.Departure(membership, by))


@transaction.atomic
def enable_account(user: User, *, by: User | None) -> None:
    """Its sessions, API keys, invites and runs stay ended."""
    if not user.disabled_at:
        raise Conflict(f"{user.email} is not disabled.")
    audit("account.enabled", user.email, by=by, workspace_id=None)
    let_in(user)


def let_in(user: User) -> None:
    user.is_active, user.disabled_at = True, None
    user.save(update_fields=["is_active", "disabled_at"])
