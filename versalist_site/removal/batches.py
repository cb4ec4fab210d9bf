"""Much is deleted in short transactions, since on SQLite each one holds up every other writer."""

import time
from uuid import UUID

from django.db import connection
from django.db.models import QuerySet

from runs.models import Run

ROWS_AT_ONCE = 200
_TRIALS_AT_ONCE = 20_000
# SQLite keeps no queue of writers. Those that wait try again ten times a second.
_PAUSE_SECONDS = 0.11


def next_runs(runs: QuerySet[Run]) -> list[UUID]:
    """As many as one transaction should delete, and at least one if there is any."""
    batch, trials = [], 0
    for run_id, steps, each in runs.order_by().values_list("id", "step_count", "trial_count")[:ROWS_AT_ONCE]:
        batch.append(run_id)
        if (trials := trials + steps * each) >= _TRIALS_AT_ONCE:
            break
    return batch


class Turns:
    """Lets other writers in between transactions, once these have held the database for a while."""

    def __init__(self) -> None:
        self._since = time.monotonic()

    def give_way(self) -> None:
        if connection.vendor == "sqlite" and time.monotonic() - self._since > 3 * _PAUSE_SECONDS:
            time.sleep(_PAUSE_SECONDS)
            self._since = time.monotonic()
