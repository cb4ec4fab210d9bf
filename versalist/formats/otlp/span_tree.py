"""What follows from a trace's tree: each span's step, and whose usage counts. Spans may arrive in any order."""

from dataclasses import dataclass

Place = tuple[int | None, int | None]
NO_PLACE: Place = (None, None)


@dataclass(slots=True)
class Node:
    parent: str | None
    has_usage: bool
    # The step's position, and the trial.
    place: Place
    # Set for a span that is already stored.
    row_id: int | None = None


def repeating_usage(trace: dict[str, Node]) -> set[str]:
    """Frameworks repeat a call's tokens on the spans around it, so only the innermost count."""
    above_usage: set[str] = set()
    for span_id, node in trace.items():
        ancestor = node.parent if node.has_usage and node.parent != span_id else None
        while ancestor in trace and ancestor not in above_usage:
            above_usage.add(ancestor)
            ancestor = trace[ancestor].parent
    return {span_id for span_id in above_usage if trace[span_id].has_usage}


def inherited_places(trace: dict[str, Node]) -> dict[str, Place]:
    """A span that names no step belongs to that of its nearest ancestor that does."""
    waiting = [(span_id, node.place) for span_id, node in trace.items() if node.place != NO_PLACE]
    children: dict[str | None, list[str]] = {}
    for span_id, node in trace.items() if waiting else ():
        if node.place == NO_PLACE:
            children.setdefault(node.parent, []).append(span_id)
    inherited = {}
    while waiting:
        span_id, place = waiting.pop()
        for child in children.pop(span_id, []):
            inherited[child] = place
            waiting.append((child, place))
    return inherited


def orphan_count(trace: dict[str, Node]) -> int:
    return sum(node.parent is not None and node.parent not in trace for node in trace.values())
