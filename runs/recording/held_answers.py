"""Answers that await their verdicts. Holding them is what lets them outlast a crash, a cancel or the cap."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from uuid import UUID

from django.db.models import Exists, OuterRef, QuerySet
from pydantic import TypeAdapter

from common.db.bulk import bulk_insert, json_column
from common.db.queries import among
from runs.models import HeldAnswer, Run, RunStatus
from versalist.records import TrialRecord, Verdict

_TRIAL = TypeAdapter(TrialRecord)


def hold_answers(run: Run, trials: Sequence[TrialRecord]) -> None:
    """For trials that the run does not hold yet."""
    kept = (trial if trial.position < run.public_step_count else _without_text(trial) for trial in trials)
    rows = [
        {"run_id": run.id.hex, "position": trial.position, "number": trial.number, "trial": json_column(trial)}
        for trial in kept
    ]
    bulk_insert(HeldAnswer, rows)


def hold_progress(run: Run, trials: Sequence[TrialRecord]) -> None:
    """Replaces what was held of each trial, which has come further since."""
    for number in {trial.number for trial in trials}:
        positions = [trial.position for trial in trials if trial.number == number]
        run.held_answers.filter(among("position", positions), number=number).delete()
    hold_answers(run, trials)


def hold_after_cancel(run_id: UUID, trials: Sequence[TrialRecord]) -> None:
    """A cancelled run's results never change, so what arrives late is held for its retry."""
    cancelled = Run.objects.filter(id=run_id, status=RunStatus.CANCELLED)
    if trials and (run := cancelled.select_for_update(no_key=True).first()):
        hold_progress(run, trials)


def held_answers(run: Run) -> Iterator[TrialRecord]:
    """Those whose trial has not been stored."""
    stored = run.trials.filter(position=OuterRef("position"), number=OuterRef("number"))
    return read_held(run.held_answers.exclude(Exists(stored)))


def read_held(rows: QuerySet[HeldAnswer]) -> Iterator[TrialRecord]:
    return map(_TRIAL.validate_python, rows.order_by("position", "number").values_list("trial", flat=True).iterator())


def _without_text(trial: TrialRecord) -> TrialRecord:
    scores = {name: Verdict(verdict.score) for name, verdict in trial.verdicts.items()}
    return replace(trial, output=None, error=None, verdicts=scores, judgements=[], trajectory=[], choices={})
