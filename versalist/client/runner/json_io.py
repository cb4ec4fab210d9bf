"""`--io json`: a command gets the whole case as JSON, and prints its conversation and scores."""

import threading
from collections.abc import Callable, Mapping
from typing import Any

import orjson

from versalist import limits
from versalist.client.runner.agents import Step, Task
from versalist.client.runner.command import CommandIO
from versalist.client.runner.results import case_for_agent, result_in, step_of
from versalist.errors import Refusal, TooLarge


class JsonIO(CommandIO):
    most_bytes = limits.COMMAND_JSON_BYTES

    def __init__(self, run: Mapping[str, Any], tell: Callable[[str], None]) -> None:
        self._run, self._tell = run, tell
        self._has_told = threading.Lock()

    def question(self, task: Task) -> bytes:
        return orjson.dumps(case_for_agent(task, self._run), option=orjson.OPT_APPEND_NEWLINE)

    def step(self, task: Task, printed: str, *, has_failed: bool) -> Step:
        """What cannot be read is not sent as an output, which would store it with nothing masked or dropped."""
        if not printed.strip():
            return task.step(agent_output="")
        try:
            return step_of(task, result_in(printed.removeprefix("\ufeff")), self._run["reported_dimensions"])
        except Refusal as refusal:
            error = f"The command's result cannot be used. {refusal.message}"
            if not has_failed and self._has_told.acquire(blocking=False):
                self._tell(f"{task.key} scores zero. {error}")
            category = "output_limit" if isinstance(refusal, TooLarge) else "runtime_error"
            return task.step(failure_category=category, error=error)
