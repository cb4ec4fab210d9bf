"""One call to a chat model: what goes in, what comes out, and how it can fail."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from versalist.providers.addresses import AddressPolicy
from versalist.providers.directory import Provider
from versalist.providers.tool_calls import NO_TOOLS, CallResult, ToolCall, Tools
from versalist.records import NO_USAGE, Cause, Message, Usage
from versalist.utils.text import as_text


@dataclass(frozen=True, slots=True)
class Endpoint:
    provider: Provider
    base_url: str
    api_key: str = field(repr=False)
    addresses: AddressPolicy


@dataclass(frozen=True, slots=True)
class Reply:
    """`text` may be empty, or the model's own refusal. `reasoning` is what the provider sent apart from the text."""

    text: str
    reasoning: str = ""
    cut_off: bool = False
    usage: Usage = NO_USAGE
    calls: Sequence[ToolCall] = ()
    # What the provider must get back if the conversation goes on, such as its signatures. Only `models/` reads it.
    original: Any = field(default=None, compare=False, repr=False)
    # The size of all that the provider sent.
    byte_count: int = field(default=0, compare=False)

    @property
    def written(self) -> str:
        """Its text and its calls."""
        return "\n".join([self.text, *(f"{call.name} {as_text(call.arguments)}" for call in self.calls)])


class History:
    """What has followed a prompt's own messages. It only grows, so an entry is measured and converted once."""

    def __init__(self) -> None:
        # A string is a user's message.
        self.entries: list[Reply | CallResult | str] = []
        self.byte_count = 0
        # With all else that the replies came with, such as signatures.
        self.held_bytes = 0
        # For `models/`: what it has made of the entries so far.
        self.converted: Any = None
        self._hash = hashlib.sha256()

    def add(self, entry: Reply | CallResult | str) -> None:
        text = entry if isinstance(entry, str) else entry.written if isinstance(entry, Reply) else entry.text
        encoded = text.encode()
        self.entries.append(entry)
        self.byte_count += len(encoded) + (len(entry.reasoning.encode()) if isinstance(entry, Reply) else 0)
        self.held_bytes += entry.byte_count if isinstance(entry, Reply) else len(encoded)
        self._hash.update(encoded + b"\0")

    @property
    def digest(self) -> str:
        return self._hash.hexdigest()


@dataclass(frozen=True, slots=True)
class Prompt:
    model: str
    system: str | None
    messages: Sequence[Message]
    temperature: float | None = None
    max_output_tokens: int | None = None
    seed: int | None = None
    # Asks for JSON of this shape. Some endpoints ignore it, so the prompt must ask for it too.
    json_schema: dict[str, Any] | None = None
    tools: Tools = NO_TOOLS
    history: History | None = None

    @property
    def byte_count(self) -> int:
        own = sum(len(text.encode()) for text in [self.system or "", *(each["content"] for each in self.messages)])
        return own + self.tools.byte_count + (self.history.byte_count if self.history else 0)

    @property
    def contents(self) -> list[str | None]:
        """Equal for two prompts that say the same."""
        tools = [self.tools.digest] if self.tools.definitions else []
        history = [self.history.digest] if self.history and self.history.entries else []
        return [self.system, *(each["content"] for each in self.messages), *tools, *history]

    @property
    def as_probe(self) -> "Prompt":
        """A tiny prompt with the same settings."""
        return replace(self, system=None, messages=PROBE, json_schema=None, tools=NO_TOOLS, history=None)

    @property
    def settings(self) -> dict[str, float]:
        """Those that are set."""
        chosen = {"temperature": self.temperature, "max_output_tokens": self.max_output_tokens, "seed": self.seed}
        return {name: value for name, value in chosen.items() if value is not None}


def from_user(text: str) -> list[Message]:
    return [{"role": "user", "content": text}]


PROBE = from_user("Reply with OK.")


@dataclass(eq=False)
class CallFailed(Exception):
    """We write `summary`. `detail` is the provider's text, and may quote the prompt."""

    cause: Cause
    summary: str
    detail: str = ""
    http_status: int | None = None
    usage: Usage = NO_USAGE
    retryable: bool = False
    retry_after: float | None = None
    rate_limited: bool = False
    breaks_every_call: bool = False
    # The model may have worked on it, so the provider may charge for it.
    may_be_billed: bool = False
    # The prompt is more than the model or its provider takes.
    too_long: bool = False
    # The model, or the server that it runs on, takes no tools.
    refuses_tools: bool = False
    # The model wrote more than a reply may hold.
    wrote_too_much: bool = False
    # What the model wrote, where the provider failed because that was a bad call to a tool.
    bad_call: str | None = None

    @property
    def is_bad_request(self) -> bool:
        """The provider objects to something in the request: the case, or a setting."""
        return self.http_status in (400, 422) and self.cause == Cause.PROVIDER_ERROR and not self.breaks_every_call

    @property
    def message(self) -> str:
        return f"{self.summary} {self.detail}".strip()


CAP_REACHED = "The workspace reached its daily spending cap. An admin can raise it in the workspace's settings."


class CallRefused(CallFailed):
    """We did not send the call, as the cap is reached or the run is stopping. Its trial keeps what it has."""

    def __init__(self, reason: str) -> None:
        super().__init__(Cause.INTERRUPTED, reason, breaks_every_call=True)
