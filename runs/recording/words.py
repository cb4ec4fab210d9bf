"""Keeps `RunWord` in step with a run."""

from common.db.bulk import insert_rows
from runs.models import Run, RunWord
from runs.models.words import keys_of


def add_words(run: Run) -> None:
    keys = keys_of(run.label, run.branch, run.commit, run.pull_request)
    if rows := [(run.id.hex, run.workspace_id.hex, key) for key in keys]:
        insert_rows(RunWord, ("run_id", "workspace_id", "key"), rows)


def relabel(run: Run, label: str) -> None:
    """Call it in a transaction."""
    run.label = label
    run.save(update_fields=["label"])
    run.words.all().delete()
    add_words(run)
