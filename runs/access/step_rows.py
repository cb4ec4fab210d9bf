"""The queries behind `steps.py`, which asks only for public positions."""

from collections.abc import Callable, Iterable
from typing import Any
from uuid import UUID

from django.db.models import Case, CharField, Q, QuerySet, Value, When
from django.db.models.functions import Left

from common.db.prepared import prepared
from runs.models import Step, Trial

Positions = range | list[int]
Build = Callable[..., QuerySet[Any, Any]]

STILL_PUBLIC = Q(case__made_private_in=None)
_STEP_COLUMNS = (
    "position",
    "case_id",
    "status",
    "outcome_code",
    "score",
    "category",
    "cause",
    "carried_over",
    "passed",
    "failed",
    "voided",
    "deterministic",
)
_TRIAL_COLUMNS = (
    "position",
    "number",
    "status",
    "score",
    "scores",
    "category",
    "cause",
    "void_fields",
    "duration_ms",
    "input_tokens",
    "output_tokens",
    "cost_usd",
    "model_ms",
    "sandbox_ms",
    "command_count",
)


def among(positions: Positions) -> Q:
    if isinstance(positions, range):
        return Q(position__gte=positions.start, position__lt=positions.stop)
    return Q(position__in=positions)


def rows_at(build: Build, run_id: UUID, positions: Positions, **shape: Any) -> Iterable[Any]:
    if isinstance(positions, range):
        return _rows_between(run_id, positions.start, positions.stop, build=build, **shape)
    return build(run_id, among(positions), **shape)


@prepared
def _rows_between(run_id: UUID, start: int, stop: int, *, build: Build, **shape: Any) -> QuerySet[Any, Any]:
    return build(run_id, among(range(start, stop)), **shape)


def step_rows(run_id: UUID, where: Q, *, length: int | None, with_labels: bool, with_text: bool) -> QuerySet[Step, Any]:
    labels = _texts(["case__key", "case__tag_lines"], shown=with_labels, length=None)
    texts = _texts(["case__input", "case__expected"], shown=with_text, length=length)
    if with_text:
        texts = [Case(When(STILL_PUBLIC, then=text), output_field=CharField()) for text in texts]
    steps = Step.objects.filter(where, run_id=run_id, private=False).order_by("position")
    return steps.values_list(*_STEP_COLUMNS, *labels, *texts)


def trial_rows(run_id: UUID, where: Q, *, length: int | None, with_text: bool, whole: bool) -> QuerySet[Trial, Any]:
    texts = _texts(["output", "error"], shown=with_text, length=length)
    documents = _texts(["reasons", "trajectory"], shown=whole, length=None)
    trials = Trial.objects.filter(where, run_id=run_id).order_by("position", "number")
    return trials.values_list(*_TRIAL_COLUMNS, *texts, *documents)


def _texts(names: list[str], *, shown: bool, length: int | None) -> list[Any]:
    """What is withheld is not even selected."""
    if not shown:
        return [Value(None, CharField()) for _ in names]
    return [Left(name, length) if length else name for name in names]
