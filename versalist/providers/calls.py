"""One call to a chat model: what goes in, what comes out, and how it can fail."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from versalist.providers.addresses import AddressPolicy
from versalist.providers.directory import Provider
from versalist.records import NO_USAGE, Cause, Message, Usage


@dataclass(frozen=True, slots=True)
class Endpoint:
    provider: Provider
    base_url: str
    api_key: str = field(repr=False)
    addresses: AddressPolicy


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

    @property
    def byte_count(self) -> int:
        return sum(len(text.encode()) for text in [self.system or "", *(each["content"] for each in self.messages)])

    @property
    def settings(self) -> dict[str, float]:
        """Those that are set."""
        chosen = {"temperature": self.temperature, "max_output_tokens": self.max_output_tokens, "seed": self.seed}
        return {name: value for name, value in chosen.items() if value is not None}


def from_user(text: str) -> list[Message]:
    return [{"role": "user", "content": text}]


PROBE = from_user("Reply with OK.")


@dataclass(frozen=True, slots=True)
class Reply:
    """`text` may be empty, or the model's own refusal. `reasoning` is what the provider sent apart from the text."""

    text: str
    reasoning: str = ""
    cut_off: bool = False
    usage: Usage = NO_USAGE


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
