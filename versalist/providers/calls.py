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

    @property
    def key_headers(self) -> dict[str, str]:
        return {"authorization": f"Bearer {self.api_key}"} if self.api_key else {}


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


def from_user(text: str) -> list[Message]:
    return [{"role": "user", "content": text}]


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
    breaks_every_call: bool = False

    @property
    def message(self) -> str:
        return f"{self.summary} {self.detail}".strip()
