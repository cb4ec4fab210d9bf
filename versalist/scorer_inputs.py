"""The `case` and `attempt` that a function `score(case, attempt)` gets, and the meaning of what it returns.

This very file is also run inside the sandbox, so it imports nothing.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, ClassVar


class NotKnown(Exception):
    """The scorer read a part of the attempt that was not sent, or not kept whole. The trial is not scored."""

    # By the name that a void trial gives for what it lacks.
    PARTS: "ClassVar[dict[str, str]]" = {
        "tool_calls": "the agent's tool calls, which are not known",
        "tool_arguments": "a call's arguments, which were not sent or not kept whole",
        "call_results": "a call's result, which was not sent or not kept whole",
        "messages": "the conversation, which was not kept whole",
        "state": "the tools' state, which was not sent or not kept whole",
    }

    def __init__(self, missing: str) -> None:
        super().__init__(f"The scorer read {self.PARTS[missing]}.")
        self.missing = missing


class _Unknown:
    """Holds a field's place. None or an empty list would pass `not attempt.tool_calls`."""

    def __init__(self, missing: str) -> None:
        self.missing = missing

    def __repr__(self) -> str:
        return "<not known>"

    def _refuse(self, *arguments: object) -> "Any":
        raise NotKnown(self.missing)

    __bool__ = __len__ = __iter__ = __getitem__ = __contains__ = __eq__ = __hash__ = _refuse


class Record(dict):
    """Fields by attribute and by key."""

    def __getitem__(self, name: str) -> "Any":
        value = super().__getitem__(name)
        if isinstance(value, _Unknown):
            raise NotKnown(value.missing)
        return value

    def __getattr__(self, name: str) -> "Any":
        if name not in self:
            raise AttributeError(f"there is no field {name!r}, only {', '.join(self)}")
        return self[name]

    def get(self, name: str, default: "Any" = None) -> "Any":
        return self[name] if name in self else default  # noqa: SIM401


class _MayHaveCalled(Record):
    """A message of an agent whose calls are not known, so that having no `tool_calls` proves nothing."""

    def __contains__(self, name: object) -> bool:
        if name == "tool_calls":
            raise NotKnown("tool_calls")
        return super().__contains__(name)


def _record(fields: "dict[str, Any]", kind: type[Record] = Record) -> Record:
    record = kind(fields)
    record.update({name: _Unknown(missing) for name, missing in record.pop("unknown", {}).items()})
    return record


def scorer_inputs(data: "dict[str, Any]") -> tuple[Record, Record]:
    """The case and the attempt, from what `scoring.python.plain_inputs` gives."""
    case, attempt = Record(data["case"]), dict(data["attempt"])
    for name in ("messages", "expected_calls", "tools"):
        case[name] = [Record(each) for each in case[name]]
    message_kind = Record if attempt["calls_known"] else _MayHaveCalled
    attempt["messages"] = [_record(each, message_kind) for each in attempt["messages"]]
    attempt["tool_calls"] = [_record(each) for each in attempt["tool_calls"]]
    record = _record(attempt)
    record.update(answer=record["output"], calls=dict.get(record, "tool_calls"))
    return case, record


def read_returned(returned: "Any", max_score: float) -> tuple[float, str]:
    """The score and its reason. The ValueError's text continues a sentence about the scorer."""
    is_pair = isinstance(returned, tuple | list) and len(returned) == 2
    score, reason = returned if is_pair else (returned, None)
    reason = "" if reason is None else str(reason)
    if score is None:
        raise ValueError(f"returned None: {reason}" if reason else "returned None")
    if isinstance(score, bool):
        return max_score if score else 0.0, reason
    if not hasattr(score, "__float__"):
        raise ValueError(f"returned a {type(score).__name__}, not a bool, a number or (score, reason)")
    try:
        # Rounded, since weights such as 0.1 add up to a hair more or less than 1.
        number = round(float(score), 9) + 0.0
    except OverflowError:
        number = float("inf")
    if number != number:
        raise ValueError("returned NaN, which is not a score")
    if not 0 <= number <= max_score:
        raise ValueError(f"returned {number:.10g}, which is outside 0 to {max_score:g}")
    return number, reason
