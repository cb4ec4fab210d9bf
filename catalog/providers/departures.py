"""What becomes of someone's provider keys when they depart."""

from uuid import UUID

from django.db.models import QuerySet

from accounts.actors import Actor, Permission
from accounts.audit import audit
from accounts.hooks import Departure, SharedKeysUndecided
from accounts.mail.notices import notify
from accounts.models import NoticeKind
from accounts.workspaces import admins_in, present_members
from catalog.models import Credential


def settle_providers(departure: Departure) -> None:
    """Their own providers go with them. One that they shared stays unless they take it, and the admins are told."""
    user, workspace = departure.membership.user, departure.membership.workspace
    theirs = Credential.objects.filter(workspace=workspace, owner=user).order_by("name")
    shared = list(theirs.filter(shared=True).values_list("name", flat=True))
    if shared and departure.takes_shared_keys is None:
        raise SharedKeysUndecided(workspace, shared)
    # A disabled account keeps its memberships and its own providers, which nobody else can use.
    for credential in theirs if user.is_active else ():
        if departure.takes_shared_keys or not credential.shared:
            audit("credential.deleted", credential.name, by=departure.by, workspace_id=workspace.id)
            credential.delete()
    if shared:
        fate = "has removed" if departure.takes_shared_keys else "runs still spend on"
        text = (
            f"{user.display_name} has left {workspace.name}, and {fate} the key that they shared: {', '.join(shared)}"
        )
        admins = admins_in(workspace.id).exclude(user=user)
        notify(admins, NoticeKind.SHARED_KEY, text=text, path=f"/profile/integrations#{user.id}")
        departure.notes.append(f"{text}.")


def left_behind(workspace_id: UUID) -> QuerySet[Credential]:
    """The shared providers whose key is a departed member's."""
    shared = Credential.objects.filter(workspace_id=workspace_id, shared=True).select_related("owner").order_by("name")
    return shared.exclude(owner__in=present_members(workspace_id).values("user"))


def keys_to_replace(actor: Actor) -> list[Credential]:
    is_company_admin = actor.can(Permission.ADMINISTER) and not actor.workspace.is_personal
    return list(left_behind(actor.workspace.id)) if is_company_admin else []
