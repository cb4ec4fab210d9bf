"""Stores trace events, and counts those that it could not."""

import logging
from collections.abc import Sequence
from typing import Any

from django.db import DatabaseError, transaction
from django.db.models import Count, Q, Sum

from common.db.bulk import insert_rows
from common.db.outages import outage_behind
from runs.models import Origin, Run, TraceEvent
from runs.recording.trace_totals import TraceTotals
from versalist import limits
from versalist.records import NO_USAGE, EventRecord, TrialRecord

logger = logging.getLogger(__name__)

_COLUMNS = (
    "run_id",
    "position",
    "trial",
    "trace_id",
    "name",
    "exit_code",
    "stderr_bytes",
    "span_id",
    "parent_span_id",
    "type",
    "ok",
    "cause",
    "http_status",
    "attempt",
    "model",
    "started_us",
    "latency_ms",
    "input_tokens",
    "output_tokens",
    "cached_tokens",
    "reasoning_tokens",
    "cost_usd",
    "input_bytes",
    "output_bytes",
    "input_digest",
    "output_digest",
)


def capture(run: Run, trials: Sequence[TrialRecord]) -> None:
    """Updates the run's totals, which the caller saves. A failure here never fails the run."""
    totals, rows, run_id = TraceTotals.of(run), [], run.id.hex
    for trial in trials:
        for event in trial.events:
            totals.add(event)
            if run.is_traced and trial.position < run.public_step_count:
                rows.append(event_row(run_id, trial.position, trial.number, event))
    if run.origin == Origin.LOCAL:
        totals.add_step(sum((trial.usage for trial in trials if trial.usage is not NO_USAGE), NO_USAGE))
        totals.unpriced_steps += sum(trial.usage.cost_usd is None for trial in trials)
    kept = rows[: limits.TRACE_EVENTS - totals.stored]
    try:
        if kept:
            with transaction.atomic():
                insert_events(kept)
    except DatabaseError as error:
        # The trials and their events are stored together once the outage is over.
        if outage_behind(error):
            raise
        logger.warning("Run %s dropped %d trace events: %s", run.id, len(kept), type(error).__name__)
        kept = []
    totals.stored += len(kept)
    totals.dropped += len(rows) - len(kept)
    totals.put_on(run)


def insert_events(rows: list[tuple[Any, ...]]) -> None:
    insert_rows(TraceEvent, _COLUMNS, rows)


def event_row(run_id: str, position: int | None, trial: int | None, event: EventRecord) -> tuple[Any, ...]:
    return (
        run_id,
        position,
        trial,
        event.trace_id,
        event.name,
        event.exit_code,
        event.stderr_bytes,
        event.span_id,
        event.parent_span_id,
        str(event.type),
        event.ok,
        event.cause and str(event.cause),
        event.http_status,
        event.attempt,
        event.model,
        event.started_us,
        event.latency_ms,
        event.usage.input_tokens,
        event.usage.output_tokens,
        event.usage.cached_tokens,
        event.usage.reasoning_tokens,
        event.usage.cost_usd,
        event.input_bytes,
        event.output_bytes,
        event.input_digest,
        event.output_digest,
    )


def usage_from_spans(run: Run, where: Q | None = None) -> dict[tuple[int, int], tuple[Any, ...]]:
    """Cost, input and output tokens by position and trial, where a run's spans reported them."""
    if not run.trace_totals.get("has_span_usage"):
        return {}
    events = run.events.filter(where or Q(), trace_id__isnull=False, position__isnull=False, input_tokens__isnull=False)
    sums = events.values_list("position", "trial").annotate(
        Count("id"), Count("cost_usd"), Sum("cost_usd"), Sum("input_tokens"), Sum("output_tokens")
    )
    return {
        (position or 0, trial or 1): (cost if priced == calls else None, sent, received)
        for position, trial, calls, priced, cost, sent, received in sums
    }
