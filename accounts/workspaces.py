from uuid import UUID

from django.db import transaction

from accounts.actors import Actor, Permission
from accounts.audit import audit
from accounts.models import Membership, Role, User, Workspace
from versalist.errors import Conflict, Forbidden, Invalid, NotFound


@transaction.atomic
def create_company(actor: Actor, *, name: str, takes_personal_work: bool = False) -> Workspace:
    if takes_personal_work:
        company = _company_from_personal(actor, name)
    else:
        company = Workspace.objects.create(name=name)
        join(actor.user, company, Role.ADMIN, by=actor.user)
    activate(actor.user, company.id)
    return company


def _company_from_personal(actor: Actor, name: str) -> Workspace:
    """Converts the workspace in place, so that its ids, digests and signed releases stay valid."""
    company = lock_workspace(next(each.workspace_id for each in actor.memberships if each.workspace.is_personal))
    if not company.is_personal:
        raise Conflict(f"Your personal workspace has just become {company.name}.")
    company.name, company.is_personal = name, False
    company.save(update_fields=["name", "is_personal"])
    audit("workspace.made_a_company", name, by=actor.user, workspace_id=company.id)
    create_personal_workspace(actor.user)
    return company


def create_personal_workspace(user: User) -> Workspace:
    workspace = Workspace.objects.create(name="Personal", is_personal=True)
    Membership.objects.create(user=user, workspace=workspace, role=Role.ADMIN)
    return workspace


@transaction.atomic
def place_in_company(*, user: User, name: str, role: str | None) -> Workspace:
    """For the operator. Creates the company if needed. The default role is member, or admin of a new company."""
    name = name.strip()
    if not 0 < len(name) <= 100:
        raise Invalid("A company's name has 1 to 100 characters.")
    companies = list(Workspace.objects.filter(is_personal=False, name__iexact=name))
    if len(companies) > 1:
        raise Conflict(f"Several companies are named {name}. Invite the account from that company's Members page.")
    company = companies[0] if companies else Workspace.objects.create(name=name)
    join(user, company, role or (Role.MEMBER if companies else Role.ADMIN), by=None)
    activate(user, company.id)
    return company


def switch_workspace(actor: Actor, *, workspace_id: UUID | None) -> None:
    if workspace_id is None or workspace_id not in actor.roles:
        raise NotFound("There is no such workspace.")
    activate(actor.user, workspace_id)


@transaction.atomic
def update_workspace(actor: Actor, **settings: object) -> None:
    actor.require(Permission.ADMINISTER)
    Workspace.objects.filter(id=actor.workspace.id).update(**settings)
    audit("workspace.updated", actor.workspace.name, by=actor.user, workspace_id=actor.workspace.id, **settings)


@transaction.atomic
def change_role(actor: Actor, *, membership_id: int, role: str | None) -> None:
    """A `role` of None removes the member and their API keys."""
    company = company_to_manage(actor)
    membership = company.memberships.select_related("user").filter(id=membership_id).first()
    if membership is None:
        raise NotFound("There is no such member.")
    _set_role(membership, role, by=actor.user)


@transaction.atomic
def leave_company(actor: Actor, *, workspace_id: UUID | None) -> Workspace:
    if workspace_id is None or workspace_id not in actor.roles:
        raise NotFound("There is no such workspace.")
    company = lock_workspace(workspace_id)
    if company.is_personal:
        raise Invalid("Nobody leaves their personal workspace.")
    _set_role(actor.within(workspace_id).membership, None, by=actor.user)
    return company


def _set_role(membership: Membership, role: str | None, *, by: User) -> None:
    if role != Role.ADMIN:
        admins = Membership.objects.filter(workspace_id=membership.workspace_id, role=Role.ADMIN)
        if not admins.exclude(id=membership.id).exists():
            raise Conflict("A company needs an admin. Make someone else one first.")
        # Otherwise a former admin could regain the role through an invite of their own.
        membership.invites.all().delete()
    action = "member.role_changed" if role else "member.removed"
    audit(action, membership.user.email, by=by, workspace_id=membership.workspace_id, role=role)
    if role is None:
        membership.delete()
    else:
        membership.role = role
        membership.save(update_fields=["role"])


def company_to_manage(actor: Actor) -> Workspace:
    actor.require(Permission.ADMINISTER)
    if actor.workspace.is_personal:
        raise Invalid("A personal workspace has no other members. Make a company first.")
    company = lock_workspace(actor.workspace.id)
    if not company.memberships.filter(id=actor.membership.id, role=Role.ADMIN).exists():
        raise Forbidden("You are no longer an admin of this company.")
    return company


def lock_workspace(workspace_id: UUID) -> Workspace:
    """Serializes check-then-write changes in a workspace, such as two admins demoting each other."""
    return Workspace.objects.select_for_update(no_key=True).get(id=workspace_id)


def join(user: User, company: Workspace, role: str, *, by: User | None) -> None:
    Membership.objects.create(user=user, workspace=company, role=role)
    audit("member.added", user.email, by=by, workspace_id=company.id, role=role)


def activate(user: User, workspace_id: UUID) -> None:
    user.active_workspace_id = workspace_id
    user.save(update_fields=["active_workspace"])
