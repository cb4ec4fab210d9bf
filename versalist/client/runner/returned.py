"""Reads what an agent's function returned. Frameworks' results are known by their shapes, so none is imported."""

import dataclasses
import inspect
import json
from collections.abc import Iterator, Mapping
from datetime import date, time
from decimal import Decimal
from enum import Enum
from functools import partial
from pathlib import PurePath
from typing import Any
from uuid import UUID

from versalist.client.runner.results import PASSED_ON, RESULTS
from versalist.conversations.chats import conversation_of
from versalist.errors import Invalid
from versalist.utils.json_text import parse_json
from versalist.utils.text import as_text, quoted

_TOKENS = ("input_tokens", "output_tokens")
_ITEMS = ("function_call", "reasoning")
_ROLES = ("system", "developer", "user", "human", "assistant", "ai", "tool")


def result_of(returned: Any) -> dict[str, Any]:
    """As a command would print it under `--io json`. Raises Invalid."""
    if hasattr(returned, "all_messages"):
        return _of_pydantic_ai(returned)
    if hasattr(returned, "to_input_list"):
        return _of_openai_agents(returned)
    # LangGraph's result may be wrapped.
    if hasattr(returned, "interrupts") and hasattr(returned, "value"):
        returned = returned.value
    if isinstance(returned, Mapping) and not returned.keys().isdisjoint(RESULTS) and "object" not in returned:
        # A graph's state may hold anything else too.
        names = (name for name in (*RESULTS, *PASSED_ON) if name in returned)
        result = {name: plain(returned[name], lenient=name == "messages") for name in names}
        if (structured := returned.get("structured_response")) is not None:
            result.setdefault("output", plain(structured))
        return _with_read_messages(result)
    value = plain(returned, lenient=True)
    if isinstance(value, list) and (not value or any(map(_is_message, value))):
        return _with_read_messages({"messages": value})
    return _of_one_reply(value) or {"output": plain(returned)}


def plain(value: Any, *, lenient: bool = False) -> Any:
    """As JSON would hold it, with text that can be stored. Raises Invalid.

    A message may carry any object beside what was said, so with `lenient` one that is not data becomes its text.
    """
    try:
        return parse_json(json.dumps(value, default=partial(_as_data, lenient=lenient), skipkeys=lenient))
    except (TypeError, ValueError, RecursionError) as problem:
        raise Invalid(f"It cannot be written as JSON: {problem}.") from None


def _as_data(value: Any, *, lenient: bool) -> Any:
    if hasattr(type(value), "model_dump"):
        return value.model_dump()
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, set | frozenset):
        return list(value)
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, date | time | Decimal | UUID | PurePath):
        return str(value)
    # An array or a number of numpy's.
    if hasattr(type(value), "tolist"):
        return value.tolist()
    if lenient:
        return str(value)
    raise Invalid(f"It holds a {type(value).__name__}, which is neither text nor data.")


def _is_message(value: Any) -> bool:
    """A list of other objects is an answer in JSON."""
    return isinstance(value, dict) and (
        (value.get("role") in _ROLES and not value.keys().isdisjoint(("content", "tool_calls", "parts")))
        or (value.get("type") in _ROLES and not value.keys().isdisjoint(("content", "data")))
        or value.get("type") in _ITEMS
        or (value.get("role") == "model" and "parts" in value)
        or _is_pydantic_ai(value)
    )


def _is_pydantic_ai(message: Any) -> bool:
    return isinstance(message, dict) and message.get("kind") in ("request", "response") and "parts" in message


def _with_read_messages(result: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(messages := result.get("messages"), list):
        return result
    # LangChain's messages and pydantic-ai's each hold the tokens of the call that wrote them.
    given = [each.get("usage_metadata") or each.get("usage") for each in messages if isinstance(each, dict)]
    counts = [each for each in given if isinstance(each, dict) and isinstance(each.get("input_tokens"), int)]
    if counts and "usage" not in result:
        result["usage"] = _usage(*(sum(int(each.get(name) or 0) for each in counts) for name in _TOKENS))
    chat = [read for each in messages for read in (_chat_of_parts(each) if _is_pydantic_ai(each) else [each])]
    return result | {"messages": chat}


def _usage(sent: int, received: int) -> dict[str, int] | None:
    """Frameworks give 0 where a provider counted nothing."""
    return {"input_tokens": sent, "output_tokens": received} if sent or received else None


def _of_one_reply(value: Any) -> dict[str, Any] | None:
    """A provider's response, or one message. It may be the last of many, so that it has no call proves nothing."""
    if not isinstance(value, dict):
        return None
    if value.get("object") == "chat.completion" and value.get("choices"):
        messages = [value["choices"][0].get("message")]
    elif value.get("object") == "response" and isinstance(value.get("output"), list):
        messages = value["output"]
    elif _is_message(value):
        messages = [value]
    else:
        return None
    result = _with_read_messages({"messages": messages, **({"usage": value["usage"]} if value.get("usage") else {})})
    conversation = conversation_of(result["messages"], [])
    if any(event["type"] == "tool_call" for event in conversation.trajectory):
        return result
    return {"output": conversation.output, "usage": result.get("usage")}


def _of_openai_agents(result: Any) -> dict[str, Any]:
    usage = result.context_wrapper.usage
    return {
        "output": plain(result.final_output),
        "messages": plain(result.to_input_list(), lenient=True),
        "usage": _usage(usage.input_tokens, usage.output_tokens),
    }


def _of_pydantic_ai(result: Any) -> dict[str, Any]:
    if not hasattr(result, "output") or inspect.ismethod(result.output):
        raise Invalid("It is a stream. Return the finished run's result.")
    messages = plain(result.all_messages(), lenient=True)
    # A typed output arrives as a call to a tool of the framework's own.
    if output_tool := getattr(result, "_output_tool_name", None):
        for message in messages:
            message["parts"] = [part for part in message["parts"] if part.get("tool_name") != output_tool]
    return _with_read_messages({"output": plain(result.output), "messages": messages})


def _chat_of_parts(message: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """One of pydantic-ai's messages, in the formats that the run protocol reads."""
    said: list[dict[str, Any]] = []
    after: list[dict[str, Any]] = []
    for part in message["parts"]:
        kind, content, call_id = part.get("part_kind", ""), part.get("content"), part.get("tool_call_id")
        if kind in ("text", "thinking"):
            said.append({"type": kind, kind: content})
        elif kind.endswith("tool-call"):
            said.append({"type": "tool_use", "id": call_id, "name": part["tool_name"], "input": part.get("args")})
        elif kind.endswith("tool-return") or (kind == "retry-prompt" and part.get("tool_name")):
            is_error = kind == "retry-prompt" or part.get("outcome", "success") != "success"
            after.append({"role": "tool", "tool_call_id": call_id, "content": as_text(content), "is_error": is_error})
        elif kind in ("user-prompt", "retry-prompt"):
            pieces = content if isinstance(content, list) and kind == "user-prompt" else [as_text(content)]
            after.append({"role": "user", "content": [each if isinstance(each, str) else "[file]" for each in pieces]})
        elif kind not in ("system-prompt", "file", "compaction"):
            raise Invalid(f"A message has a part of the kind {quoted(kind)}, which is not read.")
    if message["kind"] == "response":
        yield {"role": "assistant", "content": said}
    yield from after
