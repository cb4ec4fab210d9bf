"""Finished runs, counted by period, so that a total is as quick for 100,000 runs as for ten.

A run only adds rows, so runs that end together never wait for each other. A worker merges the rows later, and a
reader sums whatever is there.
"""

from collections.abc import Iterable, Iterator
from enum import StrEnum
from operator import itemgetter
from secrets import randbits
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from accounts.actors import Actor
from common.db.bulk import add_to_rows, bulk_insert
from runs.models import COUNTED_BY, Run, RunCount
from runs.recording.periods import periods_holding
from runs.recording.tally import Tally

_MERGED_AT_ONCE = 5_000


class Measure(StrEnum):
    # By owner and challenge.
    BY_OWNER = "own"
    QUALIFIED = "qualified"
    # By class.
    FAILURES = "failures"
    # By class, challenge, model and environment version.
    FAILURES_IN_DETAIL = "failures_in_detail"


def count_run(run: Run, tally: Tally, sign: int = 1) -> None:
    """With a sign of -1, subtracts a run that is being deleted."""
    shared = dict.fromkeys(COUNTED_BY, "") | {"workspace_id": run.workspace_id.hex, "batch": 1 + randbits(62)}
    periods = periods_holding(run.created_at)
    rows = [
        {**shared, **subject, "measure": str(measure), "period": period, "runs": sign, "steps": sign * steps}
        for measure, subject, steps in _counts(run, tally)
        for period in periods
    ]
    bulk_insert(RunCount, rows)


def _counts(run: Run, tally: Tally) -> Iterator[tuple[Measure, dict[str, str], int]]:
    """Each measure that the run adds to, the columns that it is counted by, and a number of steps."""
    owner, challenge = run.owner_id.hex, run.challenge_id.hex
    readers = {"private_to": owner if run.visibility == "private" else ""}
    environment = run.environment_version_id.hex if run.environment_version_id else ""
    detail = {"challenge": challenge, "model_id": run.model_id, "environment_version": environment}
    yield Measure.BY_OWNER, {"private_to": owner, "challenge": challenge}, 0
    if run.is_qualified:
        yield Measure.QUALIFIED, readers, 0
    for name, steps in tally.failed_steps(run).items():
        yield Measure.FAILURES, {**readers, "failure_class": name}, steps
        yield Measure.FAILURES_IN_DETAIL, {**readers, "failure_class": name, **detail}, steps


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
            rows = list(free.values()[:_MERGED_AT_ONCE])
            sums: dict[tuple[Any, ...], tuple[int, int]] = {}
            for row in rows:
                key = itemgetter(*COUNTED_BY)({**row, "workspace_id": row["workspace_id"].hex, "batch": 0})
                runs, steps = sums.get(key, (0, 0))
                sums[key] = runs + row["runs"], steps + row["steps"]
            RunCount.objects.filter(id__in=[row["id"] for row in rows]).delete()
            # In order, so that two workers cannot deadlock.
            add_to_rows(RunCount, COUNTED_BY, ("runs", "steps"), [(*key, *sums[key]) for key in sorted(sums)])
        if len(rows) < _MERGED_AT_ONCE:
            return
