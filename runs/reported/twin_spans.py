"""Two libraries may each make a span of one model call, side by side. Both then have the provider's response id."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from common.db.queries import among
from runs.models import TraceEvent
from versalist.records import Usage

USAGE_COLUMNS = ("input_tokens", "output_tokens", "cached_tokens", "reasoning_tokens", "cost_usd")


@dataclass(frozen=True, slots=True)
class Call:
    """A span that has a response id, and whose usage counts so far."""

    response_digest: str
    trace_id: str
    span_id: str
    started_us: int
    latency_ms: float | None
    usage: Usage
    # Set for a span that is already stored.
    row_id: int | None = None


def stored_calls(response_digests: set[str]) -> Iterator[Call]:
    same = TraceEvent.objects.filter(among("response_digest", response_digests), response_digest__isnull=False)
    counted = same.exclude(input_tokens=None, output_tokens=None)
    for row_id, digest, trace_id, span_id, started_us, latency_ms, *usage in counted.values_list(
        "id", "response_digest", "trace_id", "span_id", "started_us", "latency_ms", *USAGE_COLUMNS
    ):
        yield Call(digest, trace_id, span_id, started_us, latency_ms, Usage(*usage), row_id)


def repeated_calls(calls: Iterable[Call]) -> Iterator[Call]:
    """Of each call's spans, all but the one that knows most."""
    kept: Call | None = None
    for call in sorted(calls, key=lambda call: (call.response_digest, call.started_us, call.span_id)):
        if kept and _are_twins(kept, call):
            repeated, kept = sorted((call, kept), key=_detail)
            yield repeated
        else:
            kept = call


def _are_twins(first: Call, second: Call) -> bool:
    """Local servers and stand-ins give different calls the same id, so two more signs must agree."""
    overlap = second.started_us <= first.started_us + 1000 * (first.latency_ms or 0)
    signs = (overlap, first.trace_id == second.trace_id, first.usage.output_tokens == second.usage.output_tokens)
    return first.response_digest == second.response_digest and sum(signs) >= 2


def _detail(call: Call) -> tuple[int, ...]:
    usage = call.usage
    return usage.cost_usd is not None, usage.input_tokens or 0, usage.cached_tokens or 0, usage.reasoning_tokens or 0
