"""Trial records as rows, and back."""

from collections.abc import Callable, Collection, Iterable
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from common.db.bulk import insert_rows, json_column
from common.db.prepared import prepared
from runs.models import Run, Trial
from versalist.records import Category, Cause, TrialRecord, TrialStatus, Usage, Verdict

_COLUMNS = (
    "position",
    "number",
    "status",
    "category",
    "cause",
    "score",
    "duration_ms",
    "model_ms",
    "sandbox_ms",
    "input_tokens",
    "output_tokens",
    "cost_usd",
    "command_count",
    "void_fields",
    "scores",
    "reasons",
    "error",
    "output",
    "trajectory",
)
_WIDEST_GAP = 20
_NO_TEXT = (None, None, None, None)


def insert_trials(run: Run, trials: Iterable[TrialRecord]) -> None:
    run_id, public_count = run.id.hex, run.public_step_count
    rows = (
        (
            run_id,
            trial.position,
            trial.number,
            str(trial.status),
            trial.category and str(trial.category),
            trial.cause and str(trial.cause),
            trial.score,
            trial.duration_ms,
            trial.model_ms,
            trial.sandbox_ms,
            trial.usage.input_tokens,
            trial.usage.output_tokens,
            trial.usage.cost_usd,
            trial.command_count,
            " ".join(trial.void_fields),
            json_column({name: verdict.score for name, verdict in trial.verdicts.items()}),
            *(_text_columns(trial) if trial.position < public_count else _NO_TEXT),
        )
        for trial in trials
    )
    insert_rows(Trial, ("run_id", *_COLUMNS), rows)


def _text_columns(trial: TrialRecord) -> tuple[str | None, ...]:
    reasons = {name: verdict.reason for name, verdict in trial.verdicts.items() if verdict.reason}
    trajectory = json_column(trial.trajectory) if trial.trajectory else None
    return json_column(reasons) if reasons else None, trial.error, trial.output, trajectory


def at_positions(between: Callable[[UUID, int, int], list[Any]], run_id: UUID, positions: Collection[int]) -> list[Any]:
    """Rows that start with their position. They are read as a few ranges, which is quicker than naming each."""
    ordered, rows = sorted(positions), []
    first = 0
    for index, position in enumerate(ordered):
        if index + 1 == len(ordered) or ordered[index + 1] - position > _WIDEST_GAP:
            rows += [row for row in between(run_id, ordered[first], position) if row[0] in positions]
            first = index + 1
    return rows


@prepared
def _trials_between(run_id: UUID, first: int, last: int) -> QuerySet[Trial, Any]:
    trials = Trial.objects.filter(run_id=run_id, position__range=(first, last))
    return trials.order_by("position", "number").values_list(*_COLUMNS)


def stored_trials(run: Run, positions: Collection[int]) -> dict[int, list[TrialRecord]]:
    by_position: dict[int, list[TrialRecord]] = {}
    for row in at_positions(_trials_between, run.id, set(positions)):
        by_position.setdefault(row[0], []).append(_record(dict(zip(_COLUMNS, row, strict=True))))
    return by_position


def _record(row: Any) -> TrialRecord:
    reasons = row["reasons"] or {}
    return TrialRecord(
        row["position"],
        row["number"],
        TrialStatus(row["status"]),
        score=row["score"],
        verdicts={name: Verdict(score, reasons.get(name, "")) for name, score in row["scores"].items()},
        category=row["category"] and Category(row["category"]),
        cause=row["cause"] and Cause(row["cause"]),
        void_fields=row["void_fields"].split(),
        output=row["output"],
        error=row["error"],
        duration_ms=row["duration_ms"],
        model_ms=row["model_ms"],
        sandbox_ms=row["sandbox_ms"],
        usage=Usage(row["input_tokens"], row["output_tokens"], cost_usd=row["cost_usd"]),
        command_count=row["command_count"],
        trajectory=row["trajectory"] or [],
    )
