"""A trial's time and usage are its agent's: not the judge's, the played user's or the waits between retries."""

from collections.abc import Iterable
from dataclasses import replace

from versalist.agent import played_user
from versalist.records import NO_USAGE, EventRecord, EventType, Usage


def agents_totals(events: Iterable[EventRecord]) -> tuple[float | None, Usage]:
    """The milliseconds and the usage of the agent's model calls."""
    calls = [event for event in events if event.type == EventType.MODEL_CALL and event.name != played_user.EVENT_NAME]
    # A call's last attempt is the one that was answered, or else the one that ended the trial.
    times = [event.latency_ms or 0 for event in calls if event.ok or event is calls[-1]]
    usage = sum((event.usage for event in calls), NO_USAGE)
    # A count that one reply lacks is unknown for the trial. The sum of the others would take it for zero.
    for name in ("input_tokens", "output_tokens", "cost_usd"):
        if getattr(usage, name) is not None and any(event.ok and getattr(event.usage, name) is None for event in calls):
            usage = replace(usage, **{name: None})
    return round(sum(times), 3) if times else None, usage
