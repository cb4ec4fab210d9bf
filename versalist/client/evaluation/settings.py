"""What one call of `evaluate` asks for."""

import asyncio
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import Field, StrictInt

from versalist import limits
from versalist.client.evaluation.own_scorers import Faults, ScoredAgent
from versalist.client.evaluation.progress import Progress
from versalist.client.evaluation.suite import Function
from versalist.client.runner.function import FunctionAgent
from versalist.scoring.protocol import Case
from versalist.utils.validation import Label, Strict, Visibility


class Settings(Strict):
    trials: StrictInt = Field(ge=1, le=limits.TRIALS)
    concurrency: Annotated[StrictInt, Field(ge=1, le=limits.RUNNER_CONCURRENCY)] | None
    timeout: Annotated[float, Field(gt=0, le=limits.COMMAND_SECONDS)] | None
    model: Label | None
    visibility: Visibility
    outputs_visibility: Literal["owner", "workspace"] | None
    resume: bool | Annotated[str, Field(pattern=r"^[0-9a-f-]{36}$")]
    local: bool
    quiet: bool


@dataclass
class Job:
    challenge: str
    function: Callable[..., Any]
    model_id: str
    # The fields of `RunSource` that are known.
    source: dict[str, Any]
    # The scoring functions, by dimension.
    scorers: Mapping[str, Function]
    settings: Settings
    # The caller's, where it awaits the result.
    loop: asyncio.AbstractEventLoop | None
    stop: threading.Event
    progress: Progress
    faults: Faults = field(default_factory=dict)
    agent: ScoredAgent | None = None

    def open_agent(self, run: Mapping[str, Any], cases: Mapping[str, Case]) -> ScoredAgent:
        timeout, concurrency = self.settings.timeout, self.settings.concurrency
        answering = FunctionAgent(self.function, run, timeout, concurrency, self.loop, keeps_spans=True)
        self.agent = ScoredAgent(answering, self.scorers, cases, self.faults)
        return self.agent
