"""Accounts for CI. Each is a user with one membership and one key, and belongs to the workspace, not to its maker."""

from dataclasses import dataclass
from uuid import UUID

from django.db import transaction
from django.db.models import OuterRef, QuerySet, Subquery
from django.utils import timezone

from accounts import hooks
from accounts.actors import Actor, Permission
from accounts.api_keys import issue_key, revoke
from accounts.audit import audit
from accounts.models import SERVICE_PREFIX, ApiKey, Membership, Role, User
from accounts.workspaces import depart, lock_as_admin
from versalist import limits
from versalist.errors import Conflict, Invalid, NotFound

# What else these allow, such as releasing, needs an admin's role too.
SCOPES = (
    *("read:challenges", "write:challenges", "read:skills"),
    *("read:runs", "execute:runs", "read:governance", "write:governance"),
)
TRUST_WARNING = (
    "The code that a trusted runner runs can read this workspace's private cases and findings. "
    "Give its key only to CI that runs code you trust, and never to a fork's pull request."
)


@dataclass(frozen=True)
class IssuedKey:
    key: ApiKey
    # It is not stored, and cannot be shown again.
    secret: str


def service_keys(actor: Actor) -> QuerySet[ApiKey]:
    """The present key of each service account in the workspace, with its account."""
    actor.require(Permission.ADMINISTER)
    keys = ApiKey.objects.filter(membership__workspace=actor.workspace, membership__user__is_service=True)
    latest = keys.filter(membership=OuterRef("membership")).order_by("-created_at").values("id")[:1]
    return keys.filter(id=Subquery(latest)).select_related("membership__user").order_by("membership__user__name")


@transaction.atomic
def create_service_account(actor: Actor, *, name: str, trusted_runner: bool = False) -> IssuedKey:
    workspace = lock_as_admin(actor)
    if not (name := " ".join(name.split())):
        raise Invalid("name: say what the account is for, such as “CI”.", field="name")
    taken = [key.membership.user.name.casefold() for key in service_keys(actor)]
    if name.casefold() in taken:
        raise Conflict(f"This workspace already has a service account called {name}.", code="NAME_TAKEN", field="name")
    if len(taken) >= limits.SERVICE_ACCOUNTS:
        raise Conflict(f"A workspace has at most {limits.SERVICE_ACCOUNTS} service accounts. Remove one first.")
    user = User(name=name, is_active=True, is_service=True, is_trusted_runner=trusted_runner)
    # This still says whose it was once it is removed.
    user.active_workspace = workspace
    user.email = f"{SERVICE_PREFIX}{user.id}"
    user.set_unusable_password()
    user.save()
    membership = Membership.objects.create(user=user, workspace=workspace, role=Role.MEMBER)
    _audit(actor, "created", user, trusted_runner=trusted_runner)
    return _issue(actor, membership)


@transaction.atomic
def set_trust(actor: Actor, *, account_id: UUID, trusted_runner: bool) -> ApiKey:
    key = _key_to_manage(actor, account_id)
    if (user := key.membership.user).is_trusted_runner != trusted_runner:
        user.is_trusted_runner = trusted_runner
        user.save(update_fields=["is_trusted_runner"])
        _audit(actor, "trust_changed", user, trusted_runner=trusted_runner)
    return key


@transaction.atomic
def replace_key(actor: Actor, *, account_id: UUID) -> IssuedKey:
    key = _key_to_manage(actor, account_id)
    revoke(key, by=actor.user)
    _audit(actor, "key_replaced", key.membership.user)
    return _issue(actor, key.membership)


@transaction.atomic
def remove_service_account(actor: Actor, *, account_id: UUID) -> User:
    membership = _key_to_manage(actor, account_id).membership
    _audit(actor, "removed", membership.user)
    retire(membership, by=actor.user)
    return membership.user


def retire(membership: Membership, *, by: User | None) -> None:
    """Its key and its active runs end. The user stays, to name its work. It checks no permission."""
    depart(hooks.Departure(membership, by))
    ended = {"is_active": False, "is_trusted_runner": False, "disabled_at": timezone.now()}
    User.objects.filter(id=membership.user_id).update(**ended)
    membership.delete()


def _key_to_manage(actor: Actor, account_id: UUID) -> ApiKey:
    lock_as_admin(actor)
    key = service_keys(actor).filter(membership__user_id=account_id).first()
    if key is None:
        raise NotFound("There is no such service account.")
    return key


def _issue(actor: Actor, membership: Membership) -> IssuedKey:
    return IssuedKey(*issue_key(membership, name=membership.user.name, scopes=SCOPES, by=actor.user))


def _audit(actor: Actor, what: str, account: User, **details: object) -> None:
    details["account_id"] = str(account.id)
    audit(f"service_account.{what}", account.name, by=actor.user, workspace_id=actor.workspace.id, **details)
