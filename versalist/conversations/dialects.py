"""Reads chat messages as SDKs dump them: OpenAI's chat and Responses formats, Anthropic's and LangChain's.

What is not understood is refused, since it might be a tool call.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from versalist.errors import Invalid
from versalist.utils.text import as_text, quoted

_ROLES = {
    **dict.fromkeys(("system", "developer", "systemmessage"), "system"),
    **dict.fromkeys(("user", "human", "humanmessage"), "user"),
    **dict.fromkeys(("assistant", "ai", "aimessage", "aimessagechunk"), "assistant"),
    **dict.fromkeys(("tool", "function", "toolmessage", "functionmessage"), "tool"),
}
_TEXT_PARTS = ("text", "input_text", "output_text", "refusal")
_REASONING_PARTS = ("thinking", "reasoning", "redacted_thinking", "reasoning_text", "summary_text")
_CALL_PARTS = (
    *("tool_use", "server_tool_use", "mcp_tool_use", "function_call", "custom_tool_call"),
    *("tool_call", "server_tool_call", "invalid_tool_call"),
)
_MEDIA_PARTS = {
    **dict.fromkeys(("image", "image_url", "input_image"), "[image]"),
    **dict.fromkeys(("audio", "input_audio"), "[audio]"),
    **dict.fromkeys(("file", "input_file", "document"), "[file]"),
}
# The Responses API's own tools, each with the field that holds its arguments.
_BUILT_IN_CALLS = {
    "web_search_call": "action",
    "file_search_call": "queries",
    "code_interpreter_call": "code",
    "computer_call": "action",
    "local_shell_call": "action",
    "shell_call": "action",
    "apply_patch_call": "operation",
    "image_generation_call": "revised_prompt",
}
_OTHER_FORMATS = {
    "parts": "Gemini's, pydantic-ai's or the AI SDK's",
    "toolCalls": "a JavaScript SDK's",
    "toolInvocations": "the AI SDK's",
    "blocks": "LlamaIndex's",
    "toolUse": "Bedrock's",
    "toolResult": "Bedrock's",
}
_READ_FIELDS = {"tool_calls", "invalid_tool_calls", "function_call", "tool_call_id", "tool_call_chunks"}
_ADVICE = "Send OpenAI's chat format."


@dataclass(slots=True)
class Call:
    id: str
    name: str
    # As they were sent.
    arguments: Any
    result: "Result | None" = None


@dataclass(slots=True)
class Result:
    id: str
    name: str
    text: str
    is_error: bool = False


@dataclass(slots=True)
class Said:
    role: str
    text: str = ""
    reasoning: str = ""
    calls: list[Call] = field(default_factory=list)
    # Each item of one Responses API reply comes alone.
    is_fragment: bool = False


def read_messages(messages: list[Any]) -> list[Said | Result]:
    read: list[Said | Result] = []
    for index, message in enumerate(messages):
        try:
            read += _read(message)
        except Invalid as problem:
            raise Invalid(f"messages[{index}]: {problem.message}") from None
    return read


def _read(message: Any) -> Iterator[Said | Result]:
    message = _unwrapped(_object(message, "a message"))
    kind = _text(message.get("type"))
    if not message.get("role") and kind.lower() not in _ROLES and kind:
        yield from _item(kind, message)
        return
    _refuse_other_formats(message)
    role = _ROLES.get(_text(message.get("role") or kind).lower())
    if role is None:
        given = f"its role is {quoted(_text(message['role']))}" if message.get("role") else "it has no role"
        raise Invalid(f"{given}. Use system, developer, user, assistant or tool.")
    if role == "tool":
        yield _result(message, message.get("content"))
        return
    said, results = Said(role), list[Result]()
    _add_content(said, results, message.get("content"))
    _add_fields(said, message)
    if said.calls and role != "assistant":
        raise Invalid(f"only an assistant message can hold tool calls, and this one's role is {role}.")
    if role == "assistant" or said.text or not results:
        yield said
    yield from results


def _unwrapped(message: dict[str, Any]) -> dict[str, Any]:
    """LangChain's `messages_to_dict` and `dumpd` each put a message inside another object."""
    if "content" in message or "role" in message:
        return message
    if isinstance(message.get("data"), dict):
        return {**message["data"], "type": message.get("type")}
    if "lc" in message and isinstance(message.get("kwargs"), dict) and (path := _list(message.get("id"), "id")):
        return {"type": path[-1], **message["kwargs"]}
    return message


def _refuse_other_formats(message: dict[str, Any]) -> None:
    for name, value in message.items():
        if value and name in _OTHER_FORMATS:
            raise Invalid(f"`{name}` belongs to {_OTHER_FORMATS[name]} format, which is not read. {_ADVICE}")
        if value and name not in _READ_FIELDS and message.get("role") == "assistant" and _may_hold_calls(name, value):
            raise Invalid(f"{quoted(name)} may hold tool calls, and is not read. Put them in `tool_calls`.")


def _may_hold_calls(name: str, value: Any) -> bool:
    return isinstance(value, dict | list) and any(word in name.lower() for word in ("tool", "call", "function"))


def _item(kind: str, item: dict[str, Any]) -> Iterator[Said | Result]:
    """An item of the Responses API that is not a message."""
    if kind == "reasoning":
        yield Said("assistant", reasoning=_reasoning(item), is_fragment=True)
    elif kind in _CALL_PARTS or kind == "mcp_call":
        call = _call(item)
        if kind == "mcp_call" and (text := item.get("error") or item.get("output")) is not None:
            call.result = Result(call.id, call.name, as_text(text), bool(item.get("error")))
        yield Said("assistant", calls=[call], is_fragment=True)
    elif kind in _BUILT_IN_CALLS:
        given = item.get(name := _BUILT_IN_CALLS[kind])
        arguments = given if isinstance(given, dict) else {name: given}
        yield Said("assistant", calls=[Call(_id(item), kind.removesuffix("_call"), arguments)], is_fragment=True)
    elif kind.endswith("_call_output"):
        yield _result(item, item.get("output"))
    elif kind != "mcp_list_tools":
        raise Invalid(f"it has no role, and an item of type {quoted(kind)} is not read. {_ADVICE}")


def _add_content(said: Said, results: list[Result], content: Any) -> None:
    texts, thoughts = [], []
    for part in content if isinstance(content, list) else [] if content is None else [content]:
        if not isinstance(part, dict):
            texts.append(as_text(part))
            continue
        _refuse_other_formats(part)
        kind = _text(part.get("type")) or ("text" if "text" in part else "")
        if kind in _TEXT_PARTS:
            texts.append(_text(part.get("text") or part.get("refusal")))
        elif kind in _REASONING_PARTS:
            thoughts.append(_reasoning(part))
        elif kind in _CALL_PARTS:
            said.calls.append(_call(part))
        elif kind.endswith("tool_result"):
            results.append(_result(part, part.get("content", part.get("output"))))
        elif kind in _MEDIA_PARTS:
            texts += [] if said.role == "assistant" else [_MEDIA_PARTS[kind]]
        else:
            which = f"of type {quoted(kind)}" if kind else "with no type"
            raise Invalid(f"a part of its content {which} is not read. {_ADVICE}")
    # A reply's text is split where a citation begins, even within a sentence.
    said.text = ("" if said.role == "assistant" else "\n").join(texts)
    said.reasoning = "\n\n".join(filter(None, thoughts))


def _add_fields(said: Said, message: dict[str, Any]) -> None:
    """LangChain repeats a call in `content`, `tool_calls` and `additional_kwargs`."""
    extra = _object(message.get("additional_kwargs") or {}, "additional_kwargs")
    listed = [*_list(message.get("tool_calls"), "tool_calls"), *_list(message.get("invalid_tool_calls"), "tool_calls")]
    listed = listed or _list(extra.get("tool_calls"), "tool_calls")
    if not listed and (legacy := message.get("function_call") or extra.get("function_call")):
        listed = [legacy]
    if calls := [_call(each) for each in listed]:
        ids = {call.id for call in calls}
        said.calls = [*(call for call in said.calls if call.id not in ids), *calls]
    audio = message.get("audio")
    spoken = audio.get("transcript") if isinstance(audio, dict) else None
    said.text = said.text or _text(message.get("refusal") or extra.get("refusal") or spoken)
    thoughts = (each.get(name) for each in (message, extra) for name in ("reasoning_content", "reasoning", "thinking"))
    said.reasoning = said.reasoning or next((each for each in thoughts if isinstance(each, str) and each), "")


def _call(sent: Any) -> Call:
    outer = _object(sent, "a tool call")
    inner = _object(outer.get("function") or outer.get("custom") or outer, "a tool call's function")
    if not isinstance(name := inner.get("name"), str):
        raise Invalid("a tool call has no name.")
    given = (inner[key] for key in ("arguments", "args", "input", "parameters") if inner.get(key) is not None)
    return Call(_id(outer), name, next(given, {}))


def _result(sent: dict[str, Any], content: Any) -> Result:
    call_id = _text(sent.get("tool_call_id") or sent.get("tool_use_id") or sent.get("call_id"))
    is_error = bool(sent.get("is_error")) or sent.get("status") == "error"
    return Result(call_id, _text(sent.get("name") or sent.get("tool_name")), _result_text(content), is_error)


def _result_text(content: Any) -> str:
    """Content parts as their text, and any other data as JSON."""
    if isinstance(content, list) and content and all(isinstance(part, dict) for part in content):
        kinds = [_text(part.get("type")) for part in content]
        texts = [
            part.get("text") if kind in _TEXT_PARTS else _MEDIA_PARTS.get(kind)
            for kind, part in zip(kinds, content, strict=True)
        ]
        if None not in texts:
            return "\n".join(map(_text, texts))
    return _text(content)


def _reasoning(part: dict[str, Any]) -> str:
    given = next(filter(None, map(part.get, ("thinking", "reasoning", "text", "content", "summary"))), "")
    pieces = given if isinstance(given, list) else [given]
    return "\n\n".join(_text(each.get("text") if isinstance(each, dict) else each) for each in pieces)


def _id(call: dict[str, Any]) -> str:
    return _text(call.get("call_id") or call.get("id"))


def _text(value: Any) -> str:
    return "" if value is None else as_text(value)


def _object(value: Any, name: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise Invalid(f"{name} must be an object with named fields.")
    return value


def _list(value: Any, name: str) -> list[Any]:
    if value and not isinstance(value, list):
        raise Invalid(f"`{name}` must be a list.")
    return value or []
