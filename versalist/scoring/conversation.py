"""Reads a trajectory as scorers see it: as a list of calls, and as chat messages in OpenAI's format."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from versalist.errors import Invalid
from versalist.records import Message
from versalist.scoring.reasoning import part_reasoning
from versalist.utils.json_text import parse_json
from versalist.utils.text import as_text


@dataclass(frozen=True, slots=True)
class Call:
    """A call that the agent made."""

    name: str
    # An object, or whatever the agent wrote in its place. None if they were not sent, or not kept.
    arguments: Any = None
    result: str | None = None
    # It got an error as its result.
    failed: bool = False
    # Which of "arguments" and "result" were cut or masked on storing.
    cut: Sequence[str] = ()
    # Its place in the trajectory, from 0.
    event: int = 0

    @property
    def written_arguments(self) -> str:
        return "" if self.arguments is None else as_text(self.arguments)


def calls_in(trajectory: Sequence[dict[str, Any]]) -> list[Call]:
    return [_call(event, index) for index, event in enumerate(trajectory) if event["type"] == "tool_call"]


def _call(event: dict[str, Any], index: int) -> Call:
    arguments, cut = event.get("arguments"), event.get("cut") or ()
    if isinstance(arguments, str) and "arguments" not in cut:
        with contextlib.suppress(Invalid):
            parsed = parse_json(arguments.strip() or "{}")
            arguments = parsed if isinstance(parsed, dict) else arguments
    name = event.get("name") or event.get("tool") or ""
    return Call(name, arguments, event.get("result"), event.get("status") == "error", cut, index)


def messages_in(trajectory: Sequence[dict[str, Any]], asked: Sequence[Message], answer: str) -> list[dict[str, Any]]:
    """Without the agent's reasoning. What was `asked` and the `answer` are added where the trajectory lacks them."""
    messages: list[dict[str, Any]] = []
    caller: dict[str, Any] | None = None
    said, count = None, 0
    for index, event in enumerate(trajectory):
        if event["type"] == "message":
            role, text = event.get("role") or "assistant", event.get("text") or event.get("content") or ""
            if role == "assistant":
                text = part_reasoning(text).answer
                said = text if text.strip() else said
            messages.append({"role": role, "content": text})
            caller = messages[-1] if role == "assistant" else None
        elif event["type"] == "tool_call":
            if caller is None:
                messages.append(caller := {"role": "assistant"})
            call, call_id = _call(event, index), f"call_{(count := count + 1)}"
            function = {"name": call.name, "arguments": call.written_arguments}
            caller["content"] = caller.get("content") or None
            caller.setdefault("tool_calls", []).append({"id": call_id, "type": "function", "function": function})
            messages.append({"role": "tool", "tool_call_id": call_id, "name": call.name, "content": call.result or ""})
    if not any(message["role"] == "user" for message in messages):
        messages[:0] = map(dict, asked)
    if answer.strip() not in (said or ""):
        messages.append({"role": "assistant", "content": answer})
    return messages
