"""The tools that a model is offered, its calls to them, and their results."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from versalist.errors import Invalid, TooLarge
from versalist.providers.tool_names import provider_names
from versalist.tools import ToolSpec
from versalist.utils.hashing import content_hash
from versalist.utils.json_text import parse_json
from versalist.utils.text import as_text

# Providers take only an object as a call's arguments, so any other text is sent back under this key.
NOT_AN_OBJECT = "INVALID_JSON"


class Definition(NamedTuple):
    name: str
    description: str
    parameters: dict[str, Any]


class Tools:
    """Tools as providers are told of them. It is made once, and serves many calls."""

    def __init__(self, specs: Sequence[ToolSpec] = ()) -> None:
        self.provider_names = provider_names([spec.name for spec in specs])
        # A skill may tell the model a tool's own name, so that counts too.
        self.own_names = {name: own for own, sent in self.provider_names.items() for name in (own, sent)}
        self.definitions = [
            # Anthropic refuses a schema with no `type`, and OpenAI one with no `properties`.
            Definition(self.provider_names[spec.name], spec.description, _with_defaults(spec.parameters))
            for spec in specs
        ]
        self._text = json.dumps(self.definitions, ensure_ascii=False) if specs else ""
        self.byte_count = len(self._text.encode())

    @cached_property
    def digest(self) -> str:
        return content_hash(self._text)


def _with_defaults(schema: dict[str, Any]) -> dict[str, Any]:
    return schema | {name: value for name, value in (("type", "object"), ("properties", {})) if name not in schema}


NO_TOOLS = Tools()


@dataclass(frozen=True, slots=True)
class ToolCall:
    # None where the provider would not pass the call on, so that its conversation does not hold it.
    id: str | None
    # The tool's own name, or what the model wrote if no tool has that name.
    name: str
    # The model's text, where that is not a JSON object.
    arguments: dict[str, Any] | str


@dataclass(frozen=True, slots=True)
class CallResult:
    call: ToolCall
    text: str
    is_error: bool = False


def arguments_object(sent: Any, *, is_cut: bool = False) -> dict[str, Any]:
    """Endpoints send arguments as JSON text or as an object, and for a tool that takes none, nothing or null."""
    text = "" if sent is None else as_text(sent)
    if is_cut:
        return {NOT_AN_OBJECT: text}
    if text.strip() in ("", "null"):
        return {}
    try:
        arguments = parse_json(text)
        # Python reads NaN and 1e999, which JSON cannot hold.
        json.dumps(arguments, allow_nan=False)
    except (Invalid, TooLarge, ValueError):
        arguments = None
    return arguments if isinstance(arguments, dict) else {NOT_AN_OBJECT: text}


def arguments_made(arguments: dict[str, Any]) -> dict[str, Any] | str:
    """Undoes the wrapping of `arguments_object`."""
    return as_text(arguments[NOT_AN_OBJECT]) if arguments.keys() == {NOT_AN_OBJECT} else arguments


def rejected_call(written: str, tools: Tools) -> ToolCall:
    """A call that the provider found bad, and answered with an error. It is the model's mistake like any other."""
    call = arguments_object(written)
    if not isinstance(name := call.get("name"), str):
        return ToolCall(None, "", written)
    arguments = arguments_object(call.get("arguments", call.get("parameters")))
    return ToolCall(None, tools.own_names.get(name, name), arguments_made(arguments))
