"""The limits that a workspace's comparisons on a challenge must keep."""

from uuid import UUID

from django.db import transaction

from accounts.actors import Actor, Permission
from accounts.audit import audit
from accounts.workspaces import lock_workspace
from catalog.access import access, require_runnable
from catalog.models import Challenge
from governance.deciding.policy.rules import Limits
from governance.models import ChallengeLimits


def limits_for(workspace_id: UUID, challenge_id: UUID) -> Limits:
    stored = ChallengeLimits.objects.filter(workspace_id=workspace_id, challenge_id=challenge_id).first()
    return Limits.model_validate(stored.values if stored else {})


def access_limits(actor: Actor, reference: str | UUID) -> tuple[Actor, Challenge]:
    """The actor in the workspace whose limits are meant: for a public challenge the active one, or else its own."""
    challenge = access(actor, Challenge, reference)
    return actor if challenge.visibility == "public" else actor.within(challenge.workspace_id), challenge


@transaction.atomic
def set_limits(actor: Actor, *, challenge_id: UUID, limits: Limits) -> None:
    """Comparisons that are already registered keep theirs."""
    actor, challenge = access_limits(actor, challenge_id)
    actor.require(Permission.ADMINISTER)
    require_runnable(challenge)
    workspace = lock_workspace(actor.workspace.id)
    before = limits_for(workspace.id, challenge.id).model_dump()
    if changed := {name: f"{before[name]:g} → {value:g}" for name, value in limits if value != before[name]}:
        values = limits.model_dump(exclude_defaults=True)
        ChallengeLimits.objects.update_or_create(workspace=workspace, challenge=challenge, defaults={"values": values})
        audit("limits.set", challenge.id, by=actor.user, workspace_id=workspace.id, **changed)
