"""Uploading a known run again for fewer readers takes it from the others. It never gains readers that way."""

from django.db import transaction
from django.db.models import QuerySet

from accounts.actors import Actor
from accounts.audit import audit
from accounts.workspaces import lock_workspace
from catalog.challenges.imported import make_private
from catalog.models import Visibility
from runs import hooks
from runs.models import Run
from runs.recording.counts import count_run
from runs.recording.results import lock_run
from runs.recording.tally import Tally

_WIDENING = [Visibility.PRIVATE, Visibility.WORKSPACE, Visibility.PUBLIC]


def narrow_imports(actor: Actor, known: QuerySet[Run], visibility: str, *, tool: str, task: str) -> None:
    """`known` are the actor's. The runs that they stand in for hold the same results, and go with them."""
    wider, runs = _WIDENING[_WIDENING.index(Visibility(visibility)) + 1 :], list(known)
    for run in runs:
        if run.replay_of and run.replay_of.owner_id == run.owner_id:
            runs.append(run.replay_of)
    if not (runs := [run for run in runs if run.visibility in wider]):
        return
    with transaction.atomic():
        lock_workspace(actor.workspace.id)
        for run in filter(None, (lock_run(each.id) for each in runs)):
            if run.visibility in wider:
                set_visibility(run, visibility)
                audit(
                    "run.visibility_changed",
                    run.id,
                    by=actor.user,
                    workspace_id=run.workspace_id,
                    visibility=visibility,
                )
        for challenge in {run.challenge for run in runs}:
            if not Run.objects.filter(challenge=challenge).exclude(owner=actor.user, visibility="private").exists():
                make_private(actor, challenge, tool=tool, task=task)


def set_visibility(run: Run, visibility: str) -> None:
    if not run.is_active:
        count_run(run, Tally.of(run), -1)
    run.visibility = visibility
    run.save(update_fields=["visibility"])
    if not run.is_active:
        count_run(run, Tally.of(run))
    for hook in hooks.visibility_changed:
        hook(run)
