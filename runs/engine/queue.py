"""Tells workers which runs to start.

The database decides what must run: every run whose `lease_expires_at` has passed, unless it awaits results from a
runner or an import. So a task that is lost or queued twice does no harm.
"""

import logging
from datetime import UTC, datetime
from functools import cache, partial
from typing import Any, NamedTuple
from uuid import UUID

from django.conf import settings
from django.db import connection, transaction
from django.db.models.functions import Now

from runs.models import Run, RunStatus

logger = logging.getLogger(__name__)

_LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC)


class Due(NamedTuple):
    run_id: UUID
    # Background runs have their own queue and their own limit on jobs, so that a single run never waits behind a sweep.
    is_background: bool
    # The same for both runs of a registered comparison, since one job executes them.
    job_id: UUID

    @classmethod
    def of(cls, run: Run) -> "Due":
        return cls(run.id, run.is_background, run.group_id if run.is_paired and run.group_id else run.id)


def enqueue(run: Run) -> None:
    """Makes the run due at once. Call it before saving the run, in the same transaction."""
    run.lease_expires_at = _LONG_AGO
    transaction.on_commit(partial(_put_on_queue, run))


def take_task(is_background: bool) -> Any:
    """huey's next task, if there is one. Its arguments are those of a `Due`."""
    return _run_task(is_background).huey.dequeue()


def requeue_due_runs() -> None:
    """Queues the runs whose task was lost, or whose worker died, stalled or stopped."""
    due = Run.objects.filter(lease_expires_at__lt=Now(), awaits_results=False)
    if runs := list(due.only("status", "is_background", "is_paired", "group_id").order_by("created_at")):
        queued = {task.args[0] for kind in (False, True) for task in _run_task(kind).huey.pending()}
        for run in runs:
            if run.id not in queued:
                _put_on_queue(run)


def _put_on_queue(run: Run) -> None:
    try:
        # A run that was interrupted goes before those that have not begun.
        _run_task(run.is_background)(*Due.of(run), priority=int(run.status == RunStatus.RUNNING))
    except Exception as error:
        logger.warning("Queueing run %s failed with %s, and a worker does it again.", run.id, type(error).__name__)


@cache
def _run_task(is_background: bool) -> Any:
    """Made on first use, since huey connects as it is constructed.

    Queued tasks are stored under this module's path and the task's name, so neither may change.
    """
    return _new_queue("background" if is_background else "runs").task(name="execute_run")(_execute)


def _new_queue(name: str) -> Any:
    import huey

    if connection.vendor == "postgresql":
        import psycopg

        # These statements are too simple to gain from being prepared, which a pooler would not allow.
        plain: dict[str, Any] = {"cursor_factory": psycopg.Cursor, "prepare_threshold": None}
        connect = partial(psycopg.connect, **connection.get_connection_params() | plain)
        return huey.PostgresHuey(name, results=False, connection=connect, blocking=False)
    return huey.SqliteHuey(name, results=False, filename=str(settings.DATA_DIR / "queue.sqlite3"), fsync=False)


def _execute(run_id: UUID, *_: object) -> None:
    # The web process only queues, and need not load the engine.
    from runs.engine.execution import execute_run

    execute_run(run_id)
