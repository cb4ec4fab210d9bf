"""Revokes again, in a restored database, the accounts, roles, keys and invites that were revoked since its backup.

Each function yields a line for the operator on each thing that it changes.
"""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from uuid import UUID

from allauth.mfa.models import Authenticator

from accounts import disabling
from accounts.hooks import Departure
from accounts.models import ApiKey, Invite, Membership, Role, User
from accounts.service_accounts import retire
from accounts.users import delete_sso_accounts
from accounts.workspaces import admins_in, depart, store_role
from versalist_site.backup.revocations import Revocations, Row

_LOWEST_FIRST: list[str] = [Role.VIEWER, Role.MEMBER, Role.ADMIN]


def accounts(since: Revocations) -> Iterator[str]:
    for user in _users(since, "account.disabled").values():
        if not user.disabled_at:
            disabling.shut_out(user, by=None)
            changes = [each for each in since.of("account.disabled", "account.enabled") if each.subject == user.email]
            if changes[-1].action == "account.enabled":
                disabling.let_in(user)
            yield f"{user.email} stays disabled" if user.disabled_at else f"The API keys of {user.email} stay revoked"


def sign_in_methods(since: Revocations) -> Iterator[str]:
    for user in _users(since, "account.password_changed", "account.password_reset").values():
        if user.id in since.passwords:
            User.objects.filter(id=user.id).update(password=since.passwords[user.id])
            yield f"{user.email} keeps the newer password"
    for user in _users(since, "account.sso_disconnected").values():
        delete_sso_accounts(user)
        yield f"{user.email} stays disconnected from single sign-on"
    changed = _users(since, "account.two_factor_added", "account.two_factor_removed")
    # New recovery codes, and used ones, leave no audit event.
    for restored in Authenticator.objects.filter(type=Authenticator.Type.RECOVERY_CODES).select_related("user"):
        present = [row for row in since.authenticators.get(restored.user_id, []) if row["type"] == restored.type]
        if present and _last_change(present[0]) > _last_change(vars(restored)):
            changed[restored.user_id] = restored.user
    for user in (each for each in changed.values() if each.id in since.passwords):
        Authenticator.objects.filter(user=user).delete()
        Authenticator.objects.bulk_create(Authenticator(**row) for row in since.authenticators.get(user.id, []))
        yield f"{user.email} keeps the newer two-factor settings"


def members(since: Revocations) -> Iterator[str]:
    # Each member's roles since the backup, in order. None is a removal.
    histories: dict[tuple[UUID | None, str], list[str | None]] = defaultdict(list)
    for event in since.of("member.removed", "member.role_changed", "member.added"):
        histories[event.workspace_id, event.subject].append(event.details["role"])
    promoted = []
    for (workspace_id, email), roles in histories.items():
        restored = Membership.objects.filter(workspace=workspace_id, workspace__is_personal=False, user__email=email)
        if (member := restored.select_related("user", "workspace").first()) is None:
            continue
        was, now = member.role, roles[-1]
        if None in roles:
            depart(Departure(member, by=None))
            member.delete()
        if now is None:
            yield f"{email} stays removed from {member.workspace.name}"
            continue
        if None in roles:
            member = Membership.objects.create(user=member.user, workspace=member.workspace, role=was)
            yield f"The API keys that {email} had before rejoining {member.workspace.name} stay revoked"
        # Going through the lowest role that they have had ends what it ended then.
        store_role(member, _lowest(was, *filter(None, roles)))
        store_role(member, _lowest(was, now))
        if member.role != was:
            yield f"{email} stays a {member.role} of {member.workspace.name}"
        elif now == Role.ADMIN != was:
            promoted.append(member)
    # Access that was granted since is lost with the rest, unless a company would then have no admin.
    for member in [each for each in promoted if not admins_in(each.workspace_id).exists()]:
        store_role(member, Role.ADMIN)
        yield f"{member.user.email} stays an admin of {member.workspace.name}, in place of those who no longer are"


def service_accounts(since: Revocations) -> Iterator[str]:
    removed = {event.details["account_id"] for event in since.of("service_account.removed")}
    changes = since.of("service_account.trust_changed")
    trusted = {event.details["account_id"]: event.details["trusted_runner"] for event in changes}
    for member in Membership.objects.filter(user__is_service=True).select_related("user", "workspace"):
        account = member.user
        if str(account.id) in removed:
            retire(member, by=None)
            yield f"{account.display_name} stays removed from {member.workspace.name}"
        elif account.is_trusted_runner and not trusted.get(str(account.id), True):
            User.objects.filter(id=account.id).update(is_trusted_runner=False)
            yield f"{account.display_name} is still not a trusted runner"


def api_keys(since: Revocations) -> Iterator[str]:
    for event in since.of("api_key.revoked"):
        keys = ApiKey.objects.filter(membership__workspace=event.workspace_id, prefix=event.subject, revoked_at=None)
        if keys.update(revoked_at=event.created_at):
            yield f"The API key {event.subject}… stays revoked"


def invites(since: Revocations) -> Iterator[str]:
    ended = {event.subject for event in since.of("invite.withdrawn", "invite.accepted", "invite.declined")}
    holders = {str(row["id"]): row["holder_id"] for row in since.held_invites}
    for invite in Invite.objects.select_related("inviter__workspace"):
        if str(invite.id) in ended or holders.get(str(invite.id), invite.holder_id) != invite.holder_id:
            invite.delete()
            yield f"An invite to {invite.inviter.workspace.name} stays used or withdrawn"


def _lowest(*roles: str) -> str:
    return min(roles, key=_LOWEST_FIRST.index)


def _users(since: Revocations, *actions: str) -> dict[UUID, User]:
    return User.objects.filter(email__in={event.subject for event in since.of(*actions)}).in_bulk()


def _last_change(authenticator: Row) -> datetime:
    return authenticator["last_used_at"] or authenticator["created_at"]
