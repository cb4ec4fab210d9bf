"""Two trials side by side: the point where they part, and their calls."""

from dataclasses import dataclass

from runs.views.story.actions import Action, Event, action_of, has_failed
from runs.views.story.parting import Parting, differing_arguments, parting_by_calls
from runs.views.story.turns import Turn, turns_in

_VALUE_LENGTH = 1_000
_CALLS_SHOWN, _CALLS_BEFORE, _BRIEF_LENGTH = 12, 3, 200


@dataclass(frozen=True, slots=True)
class Side:
    """What one trial did, or else said, where it parts from the other. It has neither if it had ended."""

    index: int | None = None
    action: Action | None = None
    turn: Turn | None = None
    # Those that the other trial gave too, which are left out.
    same_arguments: int = 0


@dataclass(frozen=True, slots=True)
class CallList:
    actions: list[Action]
    earlier: int
    later: int
    # The call at which it parts from the other list.
    parts_at: int | None


def sides_at(parting: Parting, left: list[Event], right: list[Event]) -> list[Side]:
    places = list(zip((left, right), parting.places, strict=True))
    if parting.by == "words":
        return [
            Side() if at is None else Side(at, turn=turns_in(events, range(at, at + 1), {}, _VALUE_LENGTH)[0])
            for events, at in places
        ]
    both = [events[at] for events, at in places if at is not None]
    differing = _differing(parting, left, right)
    only_one_failed = len(both) == 2 and has_failed(both[0]) != has_failed(both[1])
    sides = []
    for events, at in places:
        if at is None:
            sides.append(Side())
            continue
        action = action_of(events[at], at, differing, _VALUE_LENGTH)
        kept = [each for each in action.arguments if each.differs or not differing]
        same, action.arguments = len(action.arguments) - len(kept), kept
        action.result = action.result if only_one_failed and not differing else None
        action.cut, action.duration_ms = "", None
        sides.append(Side(at, action, same_arguments=same))
    return sides


def call_lists(old: list[Event] | None, new: list[Event] | None) -> tuple[CallList | None, CallList | None]:
    """A long list begins a little before the point where the two part."""
    parting = parting_by_calls(old, new) if old and new else None
    differing = _differing(parting, old or [], new or []) if parting else set()
    lists: list[CallList | None] = []
    for side, events in enumerate((old or [], new or [])):
        places = [at for at, event in enumerate(events) if event["type"] != "message"]
        start = max(0, min(parting.shared - _CALLS_BEFORE, len(places) - _CALLS_SHOWN)) if parting else 0
        shown, parts_at = places[start : start + _CALLS_SHOWN], parting.places[side] if parting else None
        actions = [_briefly(events[at], at, differing if at == parts_at else set()) for at in shown]
        lists.append(CallList(actions, start, len(places) - start - len(shown), parts_at))
    return (
        (lists[0] if old else None, lists[1] if new else None) if any(n and n.actions for n in lists) else (None, None)
    )


def _briefly(event: Event, index: int, differing: set[str]) -> Action:
    return action_of(
        {**event, "result": None, "output": None, "duration_ms": None, "cut": ()}, index, differing, _BRIEF_LENGTH
    )


def _differing(parting: Parting, left: list[Event], right: list[Event]) -> set[str]:
    ours, theirs = parting.places
    return set() if ours is None or theirs is None else differing_arguments(left[ours], right[theirs])
