"""Deleting a challenge, a skill or an environment."""

from django.db import transaction

from accounts.actors import Actor
from catalog.access import Removable
from catalog.archiving import audit_removal, lock_for_removal, require_may_remove, set_archived
from common.db.erasure import erase_on_commit
from runs.deletion import remove_runs
from versalist.errors import Conflict
from versalist_site.removal.batches import Turns, next_runs
from versalist_site.removal.dependents import Dependents


def require_confirmation(name: str, typed: str) -> None:
    # A page shows a run of spaces as one.
    if typed.split() != name.split():
        raise Conflict(f"Nothing was deleted. To confirm, give its name exactly: {name}", code="CONFIRMATION_REQUIRED")


def delete_subject(actor: Actor, subject: Removable, *, confirmation: str) -> None:
    """It is archived first, so that no run starts meanwhile. If this is cut short, doing it again finishes it."""
    require_may_remove(actor, subject)
    require_confirmation(subject.name, confirmation)
    dependents, turns = Dependents(actor, subject), Turns()
    with transaction.atomic():
        _lock_if_deletable(dependents)
        set_archived(actor, subject, archived=True)
    while run_ids := next_runs(dependents.own_runs):
        remove_runs(run_ids)
        turns.give_way()
    with transaction.atomic():
        _lock_if_deletable(dependents)
        audit_removal(actor, subject, "deleted")
        for part in dependents.parts().values():
            part.only("id").delete()
        type(subject).objects.filter(id=subject.id).delete()
        erase_on_commit()


def _lock_if_deletable(dependents: Dependents) -> None:
    subject = lock_for_removal(dependents.actor, dependents.subject)
    if obstacle := dependents.first_obstacle():
        raise Conflict(f"{subject.name} cannot be deleted. {obstacle.reason} {obstacle.way_on}", code="IN_USE")
