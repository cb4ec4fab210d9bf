"""Writes a conversation out for a judge, within a bounded length."""

from collections.abc import Sequence
from typing import NamedTuple

from versalist.records import Cause
from versalist.scoring.protocol import Attempt, NotScored, Unusable

# About 100,000 tokens.
MAX_CHARACTERS = 400_000
# A part's tags, and the notice that it was cut.
_FRAME = 120
_ROLES = ("system", "user", "assistant")


class Part(NamedTuple):
    # One of a few fixed words, and never the agent's.
    tag: str
    text: str


def transcript(attempt: Attempt) -> list[Part]:
    """Only tools' results are shortened. An agent could otherwise push what it did out of sight by saying more."""
    calls, parts = attempt.calls, []
    if any(event.get("cut") for event in attempt.trajectory):
        problem = "The judge cannot see the conversation as it was: a part of it was masked, cut or not kept."
        raise NotScored(Cause.UNKNOWN, "judge_verdict", problem)
    # Each call has one message of the role "tool", in the same order.
    made = iter(calls)
    for message in attempt.messages:
        if "tool_call_id" not in message:
            if message["content"]:
                parts.append(Part(message["role"] if message["role"] in _ROLES else "other", message["content"]))
            continue
        call = next(made)
        parts.append(Part("tool_call", f"{call.name} {call.written_arguments or '(its arguments are not known)'}"))
        if call.result is not None:
            parts.append(Part("tool_error" if call.failed else "tool_result", call.result))
    results = [len(part.text) for part in parts if _is_result(part)]
    length = sum(len(part.text) + _FRAME for part in parts) - sum(results)
    if (room := MAX_CHARACTERS - length) < 0:
        problem = (
            f"The conversation is too long for a judge: over {MAX_CHARACTERS:,} characters without tools' results."
        )
        frames = _FRAME * sum(part.tag.startswith("tool_") for part in parts)
        if 2 * (agents_length(attempt, parts) + frames) > length:
            raise Unusable(f"{problem} Most of it is the agent's.")
        raise NotScored(Cause.UNKNOWN, "judge_verdict", problem)
    most = _fair_share(results, room)
    return [_cut(part, most) if _is_result(part) else part for part in parts]


def agents_length(attempt: Attempt, parts: Sequence[Part]) -> int:
    """Its messages and calls, without those that the case's chat puts in its mouth."""
    given = {message["content"] for message in attempt.asked if message["role"] == "assistant"}
    return sum(len(part.text) for part in parts if part.tag in ("assistant", "tool_call") and part.text not in given)


def _is_result(part: Part) -> bool:
    return part.tag in ("tool_result", "tool_error")


def _fair_share(lengths: Sequence[int], room: int) -> int:
    """The greatest length to which the longer ones can be cut, so that all fit."""
    for done, length in enumerate(sorted(lengths)):
        if length > (share := room // (len(lengths) - done)):
            return share
        room -= length
    return MAX_CHARACTERS


def _cut(part: Part, most: int) -> Part:
    if len(part.text) <= most:
        return part
    return Part(part.tag, f"{part.text[:most]}\n[{len(part.text) - most:,} more characters are left out]")
