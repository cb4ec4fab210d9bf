"""Uploading a known run again for fewer readers takes it from the others. It never gains readers that way."""

from django.db import transaction
from django.db.models import QuerySet

from accounts.actors import Actor
from accounts.workspaces import lock_workspace
from runs.models import Run
from runs.recording.readers import is_wider
from runs.recording.results import lock_run
from runs.sharing import change_visibility


def narrow_imports(actor: Actor, known: QuerySet[Run], visibility: str) -> None:
    """`known` are the actor's. The runs that they stand in for hold the same results, and go with them."""
    runs = list(known)
    for run in runs:
        if run.replay_of and run.replay_of.owner_id == run.owner_id:
            runs.append(run.replay_of)
    if not (runs := [run for run in runs if is_wider(run.visibility, visibility)]):
        return
    with transaction.atomic():
        lock_workspace(actor.workspace.id)
        for run in filter(None, (lock_run(each.id) for each in runs)):
            if is_wider(run.visibility, visibility):
                change_visibility(actor, run, visibility)
