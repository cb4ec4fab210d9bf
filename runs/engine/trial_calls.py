"""Adds up a hosted trial's calls, and files their events under its turn."""

import time
from collections.abc import Sequence
from dataclasses import replace

from versalist.agent import played_user
from versalist.providers.caller import TrialTrace
from versalist.records import NO_USAGE, EventRecord, EventType, TrialRecord, Usage


def attach_calls(trial: TrialRecord, trace: TrialTrace) -> None:
    """A trial's time and usage are the agent's: not the judge's, the played user's or the waits between retries."""
    models = [event for event in trace.events if event.type == EventType.MODEL_CALL]
    if not models:
        # After a crash, the trial has the calls that were made before it, under the agent's turn.
        turn = next((event.span_id for event in reversed(trial.events) if event.type == EventType.AGENT_TURN), None)
        trial.events = [*trial.events, *(replace(event, parent_span_id=turn) for event in trace.events)]
        return
    own = [event for event in models if event.name != played_user.EVENT_NAME]
    # A call's last attempt is the one that was answered, or else the one that ended the trial.
    timed = [event.latency_ms or 0 for event in own if event.ok or event is own[-1]]
    trial.usage = _usage_of(own)
    trial.duration_ms = trial.model_ms = round(sum(timed), 3) if timed else None
    started_us = models[0].started_us
    latency_ms = (time.time_ns() // 1000 - started_us) / 1000
    whole = EventRecord(
        EventType.AGENT_TURN, trace.span_id, started_us, latency_ms, trial.cause is None, cause=trial.cause
    )
    trial.events = [*trial.events, whole, *trace.events]


def _usage_of(calls: Sequence[EventRecord]) -> Usage:
    """A count that one reply lacks is unknown for the trial. The sum of the others would take it for zero."""
    usage = sum((event.usage for event in calls), NO_USAGE)
    for name in ("input_tokens", "output_tokens", "cost_usd"):
        if getattr(usage, name) is not None and any(event.ok and getattr(event.usage, name) is None for event in calls):
            usage = replace(usage, **{name: None})
    return usage
