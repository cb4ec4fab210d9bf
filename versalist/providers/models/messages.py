"""A conversation as pydantic-ai's messages, in a form that no provider refuses."""

from dataclasses import replace
from itertools import count

from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    ModelRequestPart,
    ModelResponse,
    SystemPromptPart,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)

from versalist.providers.calls import Prompt, Reply
from versalist.providers.tool_calls import CallResult, ToolCall, arguments_made
from versalist.providers.tool_names import free_name

# Providers refuse a blank message, and some a user's message straight after a tool's.
_BLANK = "(empty)"


class Messages:
    def __init__(self, prompt: Prompt) -> None:
        self.so_far: list[ModelMessage] = []
        # Of the last request.
        self._parts: list[ModelRequestPart] = []
        self._tools = prompt.tools
        self._entry_count = 0
        # The name that each call was sent back with, by its id.
        self._calls: dict[str, str] = {}
        if prompt.system:
            self._request(SystemPromptPart(prompt.system))
        for message in prompt.messages:
            if message["role"] == "assistant":
                self.so_far.append(ModelResponse([TextPart(message["content"])]))
            else:
                self._request((SystemPromptPart if message["role"] == "system" else UserPromptPart)(message["content"]))

    @classmethod
    def of(cls, prompt: Prompt) -> "Messages":
        """Converts only what is new since the conversation's last call."""
        if not (history := prompt.history):
            return cls(prompt)
        messages: Messages = history.converted or cls(prompt)
        for entry in history.entries[messages._entry_count :]:
            messages._add(entry)
        history.converted, messages._entry_count = messages, len(history.entries)
        return messages

    def calls_in(self, response: ModelResponse) -> tuple[ToolCall, ...]:
        """Also gives each call in the response an id and a name that its provider will take back."""
        calls, tools = [], self._tools
        for part in response.parts:
            if isinstance(part, ToolCallPart):
                name = tools.own_names.get(part.tool_name, part.tool_name)
                part.tool_name = tools.provider_names.get(name) or free_name(name, tools.own_names)
                # Where the library fills in a missing id, it is too long for Mistral.
                if not (given := part.tool_call_id) or given in self._calls or given.startswith("pyd_ai_"):
                    ids = (f"call{number:05}" for number in count(len(self._calls)))
                    part.tool_call_id = next(each for each in ids if each not in self._calls)
                self._calls[part.tool_call_id] = part.tool_name
                calls.append(ToolCall(part.tool_call_id, name, arguments_made(part.args_as_dict())))
        return tuple(calls)

    def _add(self, entry: Reply | CallResult | str) -> None:
        if isinstance(entry, Reply):
            self._respond(entry.original or ModelResponse([]))
        elif isinstance(entry, str):
            self._request(UserPromptPart(_not_blank(entry)))
        elif entry.call.id is None:
            self._request(UserPromptPart(entry.text))
        else:
            result = ToolReturnPart(self._calls[entry.call.id], _not_blank(entry.text), entry.call.id)
            result.outcome = "failed" if entry.is_error else "success"
            self._request(result)

    def _respond(self, response: ModelResponse) -> None:
        parts = [part for part in response.parts if not isinstance(part, TextPart) or part.content.strip()]
        if not any(isinstance(part, TextPart | ToolCallPart) for part in parts):
            parts.append(TextPart(_BLANK))
        self.so_far.append(replace(response, parts=parts))

    def _request(self, part: ModelRequestPart) -> None:
        if not (self.so_far and isinstance(self.so_far[-1], ModelRequest)):
            self._parts = []
            self.so_far.append(ModelRequest(self._parts))
        self._parts.append(part)


def _not_blank(text: str) -> str:
    return text if text.strip() else _BLANK
