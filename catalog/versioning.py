"""What saving a challenge and saving a skill have in common."""

from django.db import IntegrityError, transaction
from django.db.models import Max
from django.utils import timezone

from accounts.actors import Actor, Permission
from accounts.audit import audit
from catalog.access import Subject, require_may_save, require_unarchived
from catalog.models import Challenge, Environment, Skill
from versalist.errors import Conflict


def lock_for_saving(actor: Actor, model: type[Subject], slug: str, *, must_be_new: bool) -> Subject:
    actor.require(Permission.AUTHOR)
    subject, is_new = model.objects.select_for_update(no_key=True).get_or_create(
        workspace=actor.workspace, slug=slug, defaults={"author": actor.user}
    )
    if must_be_new and not is_new:
        kind = f"{'an archived' if subject.archived_at else 'a'} {model._meta.verbose_name}"
        raise Conflict(f"This workspace already has {kind} called {slug}.", code="SLUG_TAKEN", field="slug")
    require_may_save(actor, subject)
    require_unarchived(subject)
    return subject


def next_number(subject: Challenge | Skill | Environment) -> int:
    return (subject.versions.aggregate(last=Max("number"))["last"] or 0) + 1


def finish_saving(actor: Actor, subject: Subject, *, visibility: str | None, new_version: bool) -> None:
    if not new_version and visibility in (None, subject.visibility):
        return
    noun = subject._meta.verbose_name
    subject.visibility = visibility or subject.visibility
    subject.updated_at = timezone.now()
    try:
        with transaction.atomic():
            subject.save()
    except IntegrityError:
        raise Conflict(
            f"Another public {noun} is called {subject.slug}. Choose another slug.", code="SLUG_TAKEN", field="slug"
        ) from None
    # Admins read the log, and cannot open a private import, whose slug names its task.
    is_hidden = subject.is_imported and subject.visibility == "private"
    audit(
        f"{noun}.saved",
        subject.id if is_hidden else subject.slug,
        by=actor.user,
        workspace_id=subject.workspace_id,
        version=subject.current.number,
        visibility=subject.visibility,
    )


def what_was_saved(subject: Subject, is_new: bool, earlier_visibility: str | None) -> str:
    now = ""
    if earlier_visibility not in (None, subject.visibility):
        now = f" It is now {'visible to the workspace' if subject.visibility == 'workspace' else subject.visibility}."
    if is_new:
        return f"Saved as version {subject.current.number}.{now}"
    return f"Saved.{now}" if now else "Nothing was changed."
