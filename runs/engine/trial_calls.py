"""Adds up a hosted trial's calls, and files their events under its turn."""

import time
from dataclasses import replace

from versalist.agent.totals import agents_totals
from versalist.providers.caller import TrialTrace
from versalist.records import EventRecord, EventType, TrialRecord


def attach_calls(trial: TrialRecord, trace: TrialTrace) -> None:
    models = [event for event in trace.events if event.type == EventType.MODEL_CALL]
    if not models:
        # After a crash, the trial has the calls that were made before it, under the agent's turn.
        turn = next((event.span_id for event in reversed(trial.events) if event.type == EventType.AGENT_TURN), None)
        trial.events = [*trial.events, *(replace(event, parent_span_id=turn) for event in trace.events)]
        return
    trial.model_ms, trial.usage = agents_totals(models)
    trial.duration_ms = trial.model_ms
    started_us = models[0].started_us
    latency_ms = (time.time_ns() // 1000 - started_us) / 1000
    whole = EventRecord(
        EventType.AGENT_TURN, trace.span_id, started_us, latency_ms, trial.cause is None, cause=trial.cause
    )
    trial.events = [*trial.events, whole, *trace.events]
