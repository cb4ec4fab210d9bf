"""Finished runs, counted by period, so that a total is as quick for 100,000 runs as for ten.

A run only adds rows, so runs that end together never wait for each other. A worker merges the rows later, and a
reader sums whatever is there.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from enum import StrEnum
from secrets import randbits
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from accounts.actors import Actor
from common.db.bulk import add_to_rows, insert_rows
from runs.models import COUNTED_BY, Run, RunCount
from runs.recording.periods import periods_holding
from runs.recording.tally import Tally

_AMOUNTS = ("runs", "steps")
_MERGED_AT_ONCE = 5_000


class Measure(StrEnum):
    # By owner and challenge.
    OWN = "own"
    QUALIFIED = "qualified"
    # By class.
    FAILURES = "failures"
    # By class, challenge, model and environment version.
    FAILURES_IN_DETAIL = "failures_in_detail"


def count_run(run: Run, tally: Tally, sign: int = 1) -> None:
    """With a sign of -1, subtracts a run that is being deleted."""
    workspace, periods, batch = run.workspace_id.hex, periods_holding(run.created_at), 1 + randbits(62)
    rows = [
        (workspace, str(measure), period, *subject, batch, sign, sign * steps)
        for measure, *subject, steps in _counts(run, tally)
        for period in periods
    ]
    insert_rows(RunCount, (*COUNTED_BY, *_AMOUNTS), rows)


def _counts(run: Run, tally: Tally) -> Iterator[tuple[Any, ...]]:
    owner, challenge = run.owner_id.hex, run.challenge_id.hex
    private_to = owner if run.visibility == "private" else ""
    environment = run.environment_version_id.hex if run.environment_version_id else ""
    yield Measure.OWN, owner, "", challenge, "", "", 0
    if run.is_qualified:
        yield Measure.QUALIFIED, private_to, "", "", "", "", 0
    for name, steps in tally.failed_steps(run).items():
        yield Measure.FAILURES, private_to, name, "", "", "", steps
        yield Measure.FAILURES_IN_DETAIL, private_to, name, challenge, run.model_id, environment, steps


def counts_of(actor: Actor, measure: Measure, periods: Iterable[int]) -> QuerySet[RunCount]:
    """Of the runs in the active workspace that the actor may see."""
    owner = actor.user_id.hex if actor.user_id else ""
    readable = RunCount.objects.filter(workspace=actor.workspace, private_to__in=("", owner))
    return readable.filter(measure=measure, period__in=periods)


def merge_counts() -> None:
    unmerged = RunCount.objects.filter(batch__gt=0)
    while unmerged.exists():
        with transaction.atomic():
            free = unmerged.select_for_update(skip_locked=True)
            rows = list(free.values_list("id", *COUNTED_BY, *_AMOUNTS)[:_MERGED_AT_ONCE])
            sums: dict[tuple[Any, ...], list[int]] = defaultdict(lambda: [0, 0])
            for _, workspace_id, *subject, _, runs, steps in rows:
                amounts = sums[workspace_id.hex, *subject, 0]
                amounts[:] = amounts[0] + runs, amounts[1] + steps
            RunCount.objects.filter(id__in=[row[0] for row in rows]).delete()
            # In order, so that two workers cannot deadlock.
            add_to_rows(RunCount, COUNTED_BY, _AMOUNTS, [(*key, *amounts) for key, amounts in sorted(sums.items())])
        if len(rows) < _MERGED_AT_ONCE:
            return
