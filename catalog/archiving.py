"""Archiving and restoring a challenge, a skill or an environment."""

from typing import TypeVar

from django.db import transaction
from django.utils import timezone

from accounts.actors import Actor
from accounts.audit import audit
from catalog.access import Removable, may_remove
from catalog.models import Challenge
from versalist.errors import Forbidden, NotFound

Kind = TypeVar("Kind", bound=Removable)


@transaction.atomic
def set_archived(actor: Actor, subject: Removable, *, archived: bool) -> None:
    """Runs that are under way go on to their end, as their answers are being paid for."""
    subject = lock_for_removal(actor, subject)
    if archived != bool(subject.archived_at):
        subject.archived_at = timezone.now() if archived else None
        subject.save(update_fields=["archived_at"])
        audit_removal(actor, subject, "archived" if archived else "restored")


def require_may_remove(actor: Actor, subject: Removable) -> None:
    if not may_remove(actor, subject):
        raise Forbidden(f"Only its author and the workspace's admins can archive, restore or delete {subject.name}.")


def lock_for_removal(actor: Actor, subject: Kind) -> Kind:
    """The lock also holds back new rows that would refer to it."""
    require_may_remove(actor, subject)
    if (locked := subject._meta.default_manager.select_for_update().filter(id=subject.id).first()) is None:  # type: ignore[union-attr]
        raise NotFound(f"{subject.name} has been deleted.")
    return locked


def audit_removal(actor: Actor, subject: Removable, action: str) -> None:
    # Admins read the log, and cannot open a private import, whose slug names its task.
    is_hidden = isinstance(subject, Challenge) and subject.is_imported and subject.visibility == "private"
    name = subject.id if is_hidden else subject.name
    audit(
        f"{subject._meta.verbose_name}.{action}",
        name,
        by=actor.user,
        workspace_id=subject.workspace_id,
        id=str(subject.id),
    )
