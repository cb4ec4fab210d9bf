"""Stores trace events, and counts those that it could not."""

import logging
from collections.abc import Iterable, Sequence
from typing import Any

from django.db import DatabaseError, transaction
from django.db.models import Count, Q, QuerySet, Sum

from common.db.bulk import bulk_insert
from common.db.outages import outage_behind
from runs.models import Origin, Run, TraceEvent
from runs.models.round import Round
from runs.recording.trace_totals import TraceTotals
from versalist import limits
from versalist.records import NO_USAGE, EventRecord, EventType, TrialRecord

logger = logging.getLogger(__name__)


def capture(run: Run, trials: Sequence[TrialRecord]) -> None:
    """Updates the run's totals, which the caller saves. A failure here never fails the run."""
    totals, rows, run_id = TraceTotals.of(run), [], run.id.hex
    for trial in trials:
        totals.dropped += trial.dropped_events if run.is_traced and not totals.has_span_tools else 0
        for event in trial.events:
            if totals.has_span_tools and event.type == EventType.TOOL_CALL:
                continue
            totals.add(event)
            if run.is_traced and trial.position < run.public_step_count:
                rows.append(event_row(run_id, trial.position, trial.number, event))
    totals.add_listed(event for trial in trials if trial.position < run.public_step_count for event in trial.events)
    if run.origin == Origin.LOCAL:
        totals.add_step(sum((trial.usage for trial in trials if trial.usage is not NO_USAGE), NO_USAGE))
        totals.unpriced_steps += sum(trial.usage.cost_usd is None for trial in trials)
    kept = rows[: _most_events(run) - totals.stored]
    try:
        if kept:
            with transaction.atomic():
                bulk_insert(TraceEvent, kept)
    except DatabaseError as error:
        # In an outage the caller retries the whole batch, so nothing needs to be dropped.
        if outage_behind(error):
            raise
        logger.warning("Run %s dropped %d trace events: %s", run.id, len(kept), type(error).__name__)
        kept = []
    totals.stored += len(kept)
    totals.dropped += len(rows) - len(kept)
    totals.copy_to(run)


def _most_events(run: Run) -> int:
    """In a comparison the limit holds for each round, and one that gives a case several trials counts as that many."""
    if not run.is_paired:
        return limits.TRACE_EVENTS
    current = Round.of(run)
    return current.earlier_events + limits.TRACE_EVENTS * max(1, len(current.trial_numbers))


def event_row(run_id: str, position: int | None, trial: int | None, event: EventRecord) -> dict[str, Any]:
    return {
        "run_id": run_id,
        "position": position,
        "trial": trial,
        "trace_id": event.trace_id,
        "name": event.name,
        "exit_code": event.exit_code,
        "stderr_bytes": event.stderr_bytes,
        "span_id": event.span_id,
        "parent_span_id": event.parent_span_id,
        "type": str(event.type),
        "ok": event.ok,
        "cause": event.cause and str(event.cause),
        "http_status": event.http_status,
        "attempt": event.attempt,
        "model": event.model,
        "started_us": event.started_us,
        "latency_ms": event.latency_ms,
        "input_tokens": event.usage.input_tokens,
        "output_tokens": event.usage.output_tokens,
        "cached_tokens": event.usage.cached_tokens,
        "reasoning_tokens": event.usage.reasoning_tokens,
        "cost_usd": event.usage.cost_usd,
        "assumed_cost_usd": event.assumed_cost_usd,
        "input_bytes": event.input_bytes,
        "output_bytes": event.output_bytes,
        "input_digest": event.input_digest,
        "output_digest": event.output_digest,
    }


def spans_with_usage(run: Run) -> QuerySet[TraceEvent]:
    return run.events.filter(trace_id__isnull=False, position__isnull=False, input_tokens__isnull=False)


def with_span_usage(run: Run, trials: Iterable[Any], where: Q) -> Iterable[dict[str, Any]]:
    """Where a trial's spans report tokens and cost, those replace what its step reported."""
    if not run.trace_totals.get("has_span_usage"):
        return trials
    spans = spans_with_usage(run).filter(where)
    sums = spans.values_list("position", "trial").annotate(
        Count("id"), Count("cost_usd"), Sum("cost_usd"), Sum("input_tokens"), Sum("output_tokens")
    )
    usage = {
        (position, trial or 1): {
            "cost_usd": cost if priced == calls else None,
            "input_tokens": sent,
            "output_tokens": received,
            "is_from_spans": True,
        }
        for position, trial, calls, priced, cost, sent, received in sums
    }
    return (row | usage.get((row["position"], row["number"]), {}) for row in trials)
