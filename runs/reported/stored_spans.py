"""Reads back only the stored spans that new ones can affect, so that adding to a long trace stays quick."""

from collections.abc import Iterable
from typing import Any

from django.db.models import QuerySet

from runs.models import Run, TraceEvent
from runs.recording.results import BATCH
from versalist.formats.otlp.span_tree import Node
from versalist.formats.otlp.spans import Span
from versalist.utils.batching import batched

Trace = dict[str, Node]

_COLUMNS = ("id", "trace_id", "span_id", "parent_span_id", "input_tokens", "output_tokens", "position", "trial")
# Up to this many spans, reading a whole trace is quicker than walking its tree.
_SHORT_TRACE = 100
# Each level of the tree takes a query. Past this depth, the whole trace is read.
_MAX_GENERATIONS = 50


def stored_relatives(run: Run, spans: list[Span]) -> dict[str, Trace]:
    """By trace id: the given spans that are already stored, and the stored ancestors and descendants of the others."""
    sent: dict[str, list[Span]] = {}
    for span in spans:
        sent.setdefault(span.trace_id, []).append(span)
    events = TraceEvent.objects.filter(run_id=run.id, trace_id__isnull=False)
    traces: dict[str, Trace] = {}
    for trace_ids in batched(sent, BATCH):
        most = _SHORT_TRACE * len(trace_ids)
        rows = list(events.filter(trace_id__in=trace_ids).values(*_COLUMNS)[: most + 1])
        if len(rows) > most:
            traces |= {each: _relatives(events.filter(trace_id=each), sent[each]) for each in trace_ids}
        else:
            for row in rows:
                traces.setdefault(row["trace_id"], {})[row["span_id"]] = _node(row)
    return traces


def _relatives(events: QuerySet[TraceEvent], spans: list[Span]) -> Trace:
    own, parents = {span.span_id for span in spans}, {span.parent_span_id for span in spans}
    above = trace = _matching(events, "span_id", own | parents)
    new, asked_above = own - trace.keys(), own | parents | {None}
    below, asked_below = new, set(new)
    for _ in range(_MAX_GENERATIONS):
        wanted = {node.parent for node in above.values()} - asked_above
        if not (new and (wanted or below)):
            return trace
        above, children = _matching(events, "span_id", wanted), _matching(events, "parent_span_id", below)
        below = children.keys() - asked_below
        asked_above |= wanted
        asked_below |= below
        trace |= above | children
    return {row["span_id"]: _node(row) for row in events.values(*_COLUMNS)}


def _matching(events: QuerySet[TraceEvent], column: str, ids: Iterable[str | None]) -> Trace:
    found = (events.filter(**{f"{column}__in": batch}).values(*_COLUMNS) for batch in batched(ids, BATCH))
    return {row["span_id"]: _node(row) for rows in found for row in rows}


def _node(row: Any) -> Node:
    has_usage = row["input_tokens"] is not None or row["output_tokens"] is not None
    return Node(row["parent_span_id"], has_usage, (row["position"], row["trial"]), row["id"])
