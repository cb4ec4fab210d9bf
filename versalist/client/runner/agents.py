import os
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from versalist.records import Message

Step = dict[str, Any]


@dataclass
class OpenRun:
    """Where answers and spans go. It changes if the run has to go on as a retry."""

    id: str
    trace_token: str


class Task(NamedTuple):
    """One trial of one case, still to be answered."""

    gold_item_id: str
    key: str
    input: str
    trial: int
    # All that the server gave of the case.
    case: Mapping[str, Any]

    @property
    def chat(self) -> Sequence[Message]:
        return self.case.get("messages") or [{"role": "user", "content": self.input}]

    def step(self, **result: Any) -> Step:
        return {"gold_item_id": self.gold_item_id, "trial": self.trial, **result}


def agent_environment(changes: Mapping[str, str | None]) -> dict[str, str]:
    """Withholds the user's API key."""
    merged = {**os.environ, **changes, "VERSALIST_API_KEY": None}
    return {name: value for name, value in merged.items() if value is not None}


class Agent(Protocol):
    def answer_all(self, tasks: list[Task], deliver: Callable[[Step], None], stop: threading.Event) -> str | None:
        """Calls `deliver` with each trial's result, until `stop` is set. Returns the reason if it gave up."""
