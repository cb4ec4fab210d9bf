"""Failures by their `failure-v1` class. A plain wrong answer has none."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import Count, Q, QuerySet, Sum
from typing_extensions import TypedDict

from accounts.actors import Actor
from common.db.time_spans import TimeSpan
from corpus.models import Failure
from runs.models import Run
from runs.recording.counts import Measure, counts_of
from runs.recording.periods import periods_of, remainders_of
from runs.recording.tally import Tally

TAXONOMY = "failure-v1"
CLASSES = {
    "assertion_failed": "A test failed",
    "runtime_error": "Crashed",
    "timeout": "Timed out",
    "invalid_output": "Unusable output",
    "provider_error": "Provider error",
    "policy_denied": "Refused by policy",
    "unknown": "Cause unknown",
}


@dataclass(frozen=True, slots=True)
class FailureFilter:
    failure_class: str | None = None
    challenge_id: UUID | None = None
    model_id: str | None = None
    environment_version_id: UUID | None = None
    span: TimeSpan = field(default_factory=TimeSpan)


class Totals(NamedTuple):
    failures: int
    steps_by_class: dict[str, int]


class FailureView(TypedDict):
    rollout_id: UUID
    episode_id: UUID
    failure_class: str
    step_count: int
    challenge_id: UUID
    challenge_title: str
    model_id: str
    environment_version_id: UUID | None
    created_at: datetime


def record_failures(run: Run) -> None:
    Failure.objects.bulk_create(
        Failure(
            run=run,
            workspace_id=run.workspace_id,
            private_to=_private_to(run),
            failure_class=name,
            step_count=count,
            challenge_id=run.challenge_id,
            model_id=run.model_id,
            environment_version_id=run.environment_version_id,
            created_at=run.created_at,
        )
        for name, count in Tally.of(run).failed_steps(run).items()
    )


def follow_visibility(run: Run) -> None:
    Failure.objects.filter(run=run).update(private_to=_private_to(run))


def _private_to(run: Run) -> UUID | None:
    return run.owner_id if run.visibility == "private" else None


def failures_of(actor: Actor, wanted: FailureFilter) -> QuerySet[Failure]:
    conditions = {
        "failure_class": wanted.failure_class,
        "challenge_id": wanted.challenge_id,
        "model_id": wanted.model_id,
        "environment_version_id": wanted.environment_version_id,
    }
    readable = Failure.objects.filter(Q(private_to=None) | Q(private_to=actor.user_id), workspace=actor.workspace)
    return readable.filter(wanted.span.created_within, **_given(conditions)).order_by("-created_at", "-id")


def totals_of(actor: Actor, wanted: FailureFilter) -> Totals:
    """Sums the stored per-period counts, plus Failure rows for the ends of the span that fill no whole period."""
    detail = {
        "challenge": wanted.challenge_id and wanted.challenge_id.hex,
        "model_id": wanted.model_id,
        "environment_version": wanted.environment_version_id and wanted.environment_version_id.hex,
    }
    measure = Measure.FAILURES_IN_DETAIL if any(detail.values()) else Measure.FAILURES
    counts = counts_of(actor, measure, periods_of(wanted.span))
    counts = counts.filter(**_given({**detail, "failure_class": wanted.failure_class}))
    sums = list(counts.values_list("failure_class").annotate(Sum("runs"), Sum("steps")))
    for span in remainders_of(wanted.span):
        left_over = failures_of(actor, replace(wanted, span=span)).order_by()
        sums += left_over.values_list("failure_class").annotate(Count("id"), Sum("step_count"))
    return Totals(
        sum(runs for _, runs, _ in sums),
        {name: sum(steps for each, _, steps in sums if each == name) for name in CLASSES},
    )


def _given(conditions: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in conditions.items() if value}


def views_of(failures: QuerySet[Failure]) -> list[FailureView]:
    plain = ("failure_class", "step_count", "challenge_id", "model_id", "environment_version_id", "created_at")
    return [
        {"rollout_id": run_id, "episode_id": run_id, "challenge_title": title, **dict(zip(plain, rest, strict=True))}  # type: ignore[typeddict-item]
        for run_id, title, *rest in failures.values_list("run_id", "run__challenge_version__title", *plain)
    ]
