"""One side of a check, which answers a few trials at each of its turns."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from versalist.client.runner.agents import Agent, Step, Task
from versalist.errors import Refusal

_CRASHES = ("runtime_error", "timeout")
_OTHER_RESULTS = ("trajectory", "scores", "state")


def _is_answer(step: Step) -> bool:
    """A crash early in a pipeline exits with 0, and prints nothing."""
    has_result = (step.get("agent_output") or "").strip() or any(map(step.get, _OTHER_RESULTS))
    return bool(has_result) and step.get("failure_category") not in _CRASHES


class SetupFault(Refusal):
    """Nothing can be said of the change. `details` may quote the agent, so they are for the terminal alone."""

    code = "CHECK_SETUP"

    def __init__(self, message: str, details: str = "") -> None:
        super().__init__(message)
        self.details = details


@dataclass
class Side:
    """It is an `Agent` to the sender."""

    role: str
    agent: Agent
    is_command: bool
    # A baseline's crashes are held back until it has answered once, since they may all be the set-up's fault.
    has_answered: bool
    _held: list[Step] = field(default_factory=list)
    _has_started: bool = False
    _has_seen_private: bool = False
    _public_error: str = ""
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def answer_all(self, tasks: list[Task], deliver: Callable[[Step], None], stop: threading.Event) -> str | None:
        self._has_seen_private |= any(task.case["private"] for task in tasks)
        not_started: list[Step] = []

        def take(step: Step) -> None:
            with self._lock:
                if step.get("error") and not step.get("failure_category"):
                    not_started.append(step)
                    return
                self._has_started = True
                if not self._has_seen_private:
                    self._public_error = self._public_error or step.get("error") or ""
                self.has_answered |= _is_answer(step)
                self._held.append(step)
                while self.has_answered and self._held:
                    deliver(self._held.pop())

        gave_up = self.agent.answer_all(tasks, take, stop)
        if not (self.is_command and self._has_started):
            return gave_up
        # It started at an earlier turn, so these failures are its own.
        for step in list(not_started):
            take(step | {"failure_category": "runtime_error"})
        return None

    def did_not_start(self, why: str) -> SetupFault:
        return SetupFault(
            f"The {self.role} did not start, so nothing was decided.", "" if self._has_seen_private else why
        )

    def crashed_always(self) -> SetupFault:
        message = f"The {self.role} crashed, timed out or said nothing on every case. The set-up is at fault."
        return SetupFault(message, self._public_error)
