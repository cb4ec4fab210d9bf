"""Answers that were given elsewhere, held until a job has scored them."""

from collections.abc import Sequence

from pydantic import TypeAdapter

from common.db.bulk import insert_rows, json_column
from runs.models import HeldAnswer, Run
from versalist.records import TrialRecord

_TRIAL = TypeAdapter(TrialRecord)


def hold_answers(run: Run, trials: Sequence[TrialRecord]) -> None:
    rows = [(run.id.hex, trial.position, trial.number, json_column(trial)) for trial in trials]
    insert_rows(HeldAnswer, ("run_id", "position", "number", "trial"), rows)


def held_answers(run: Run) -> dict[tuple[int, int], TrialRecord]:
    trials = map(_TRIAL.validate_python, run.held_answers.values_list("trial", flat=True).iterator())
    return {(trial.position, trial.number): trial for trial in trials}
