"""Answers that a runner sent or a replay or retry copied, kept until a job has scored them."""

from collections.abc import Sequence

from pydantic import TypeAdapter

from common.db.bulk import bulk_insert, json_column
from runs.models import HeldAnswer, Run
from versalist.records import TrialRecord

_TRIAL = TypeAdapter(TrialRecord)


def hold_answers(run: Run, trials: Sequence[TrialRecord]) -> None:
    rows = [
        {"run_id": run.id.hex, "position": trial.position, "number": trial.number, "trial": json_column(trial)}
        for trial in trials
    ]
    bulk_insert(HeldAnswer, rows)


def held_answers(run: Run) -> dict[tuple[int, int], TrialRecord]:
    trials = map(_TRIAL.validate_python, run.held_answers.values_list("trial", flat=True).iterator())
    return {(trial.position, trial.number): trial for trial in trials}
