"""What an agent did in a trial. Fields that are not named here, such as a tool's input, are dropped."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field, with_config
from typing_extensions import TypedDict

from versalist import limits
from versalist.records import TrialRecord, Verdict
from versalist.redaction.credentials import mask_credentials
from versalist.utils.text import as_text, shorten

MAX_EVENTS = 100_000
_LENGTHS = {"command": 20_000, "output": limits.COMMAND_OUTPUT_CHARACTERS, "text": 100_000}
_ALIASES = {"content": "text", "tool": "name"}
_LABEL_LENGTH = 1_000
# Mask this far past the length limit before truncating, since a partial credential would not be recognised.
_OVERLAP = 8_000

Text = Annotated[str, BeforeValidator(as_text)]
Milliseconds = Annotated[float, Field(ge=0, le=10**10)]
Tokens = Annotated[int, Field(ge=0, le=10**10)]


@with_config(ConfigDict(extra="ignore"))
class _Event(TypedDict):
    pass


class Command(_Event, total=False):
    type: Literal["command"]
    command: Text
    exit_code: Annotated[int, Field(ge=-(2**31), le=2**32)] | None
    output: Text | None


class Message(_Event, total=False):
    type: Literal["message"]
    role: Text | None
    text: Text | None
    content: Text | None
    # Of the model call that wrote it. A reply that only calls tools is a message with no text, before its calls.
    duration_ms: Milliseconds | None
    input_tokens: Tokens | None
    output_tokens: Tokens | None


class ToolCall(_Event, total=False):
    type: Literal["tool_call"]
    name: Text
    tool: Text
    # "error" if the call got an error as its result.
    status: Text | None
    # An object, or the model's text where that was not one.
    arguments: Any
    result: Text | None
    duration_ms: Milliseconds | None
    # Which of "arguments" and "result" are not stored whole.
    cut: list[Literal["arguments", "result"]]


class FileChange(_Event, total=False):
    type: Literal["file_change"]
    path: Text
    change: Text | None


Trajectory = Annotated[
    list[Annotated[Command | Message | ToolCall | FileChange, Field(discriminator="type")]],
    Field(max_length=MAX_EVENTS, fail_fast=True),
]


def masked(text: str) -> str:
    return mask_credentials([text])[0]


def make_storable(trial: TrialRecord) -> None:
    """Masks credentials in a trial from an outside source, truncates its trajectory's texts, and counts commands."""
    trial.trajectory = [_storable_event(event) for event in trial.trajectory]
    trial.command_count = max(trial.command_count, sum(event["type"] == "command" for event in trial.trajectory))
    trial.error = trial.error and masked(trial.error)
    for name, verdict in trial.verdicts.items():
        if verdict.reason:
            trial.verdicts[name] = Verdict(verdict.score, masked(verdict.reason))


def _storable_event(event: dict[str, Any]) -> dict[str, Any]:
    stored = {_ALIASES.get(name, name): value for name, value in event.items() if name not in ("arguments", "result")}
    for name, value in stored.items():
        if isinstance(value, str) and name != "type":
            length = _LENGTHS.get(name, _LABEL_LENGTH)
            stored[name] = shorten(masked(value[: length + _OVERLAP]), length)
    return stored
