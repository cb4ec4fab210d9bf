"""One trial: ask the agent, then score its answer."""

import asyncio
import time
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

from runs.engine.programs import ProgramRunner
from runs.engine.scoring_progress import ScoringProgress
from runs.engine.scoring_services import EngineServices
from runs.engine.shutdown import draining
from runs.models.snapshot import Snapshot
from versalist.providers.caller import Caller, NotStarted, TrialTrace
from versalist.providers.calls import CallFailed, CallRefused, Prompt, Reply, from_user
from versalist.records import NO_USAGE, EventRecord, EventType, TrialRecord, TrialStatus
from versalist.scoring.dimensions import DimensionSpec
from versalist.scoring.protocol import Case
from versalist.scoring.reasoning import with_reasoning
from versalist.scoring.rubric import score_trial


class Task(NamedTuple):
    position: int
    number: int
    private: bool
    case: Case
    # What there is of the trial already: an answer from elsewhere or from before a crash, and any verdicts on it.
    answered: TrialRecord | None


@dataclass
class TrialRunner:
    model_id: str
    skill: str | None
    rubric: list[DimensionSpec]
    snapshot: Snapshot
    callers: dict[str, Caller]
    programs: ProgramRunner | None
    progress: ScoringProgress
    # Of each worker's latest trial.
    _traces: dict[asyncio.Task[Any] | None, TrialTrace] = field(default_factory=dict)
    _is_stopped: bool = False

    async def run(self, task: Task) -> tuple[TrialRecord, str | None]:
        """Returns the trial, and a reason to stop the run if every other call would fail too."""
        trace, stop_reason = TrialTrace(), None
        self._traces[asyncio.current_task()] = trace
        trial = task.answered or TrialRecord(task.position, task.number, TrialStatus.VOID)
        try:
            if not trial.has_answer:
                reply = await self._ask_agent(task, trace)
                trial.output, trial.cut_off = with_reasoning(reply.text, reply.reasoning), reply.cut_off
            keep = partial(self._keep, task, trial, trace)
            services = EngineServices(self.snapshot, self.callers, self.programs, trial, trace, keep)
            await score_trial(trial, self.rubric, task.case, services)
        except CallRefused as refusal:
            stop_reason = refusal.summary
            if not trial.has_answer:
                cause = trace.events[-1].cause or refusal.cause
                trial.leave_void(cause, "agent_output", f"The call failed, and was not tried again. {stop_reason}")
            else:
                trial.leave_void(refusal.cause, "judge_verdict", f"The judge's verdict is missing. {stop_reason}")
        except CallFailed as failure:
            who, missing = ("", "agent_output") if not trial.has_answer else ("The judge failed. ", "judge_verdict")
            trial.leave_void(failure.cause, missing, who + failure.message)
            if failure.breaks_every_call:
                # The provider's message may quote the case, so a private case gets only the summary.
                stop_reason = who + (failure.summary if task.private else failure.message)
        _attach_calls(trial, trace)
        self.progress.forget(trial)
        return trial, stop_reason

    def stop(self, workers: set[asyncio.Task[None]]) -> set[asyncio.Task[None]]:
        """Returns the workers that await a model's reply. They will keep it, and start no judge or program."""
        self._is_stopped = True
        events = {worker: self._traces[worker].events for worker in workers if worker in self._traces}
        return {worker for worker, so_far in events.items() if so_far and so_far[-1].latency_ms is None}

    def _keep(self, task: Task, trial: TrialRecord, trace: TrialTrace) -> None:
        """A private case's answer is never written. One that came with the task is, until a call adds to it."""
        if trace.events and not task.private:
            # A copy, since scoring goes on while another thread writes it.
            so_far = replace(
                trial, verdicts={**trial.verdicts}, judgements=[*trial.judgements], trajectory=[*trial.trajectory]
            )
            _attach_calls(so_far, trace)
            self.progress.note(so_far)
        # A shutdown might cut the next call off, and whoever resumes the run has a public case's answer.
        if self._is_stopped or (draining.is_set() and not task.private):
            raise NotStarted

    async def _ask_agent(self, task: Task, trace: TrialTrace) -> Reply:
        settings, name = self.snapshot.settings, self.snapshot.models[self.model_id].name
        seed = None if settings.seed is None else settings.seed + task.number - 1
        messages = task.case.messages or from_user(task.case.input)
        prompt = Prompt(name, self.skill, messages, settings.temperature, settings.max_output_tokens, seed)
        return await self.callers[self.model_id].ask(prompt, EventType.MODEL_CALL, trace)


def _attach_calls(trial: TrialRecord, trace: TrialTrace) -> None:
    """A trial's time and usage count the agent's calls only: not the judge's, and not the waits between retries."""
    answers = [event for event in trace.events if event.type == EventType.MODEL_CALL]
    if not answers:
        # After a crash, the trial has the calls that were made before it, under the agent's turn.
        turn = next((event.span_id for event in trial.events if event.type == EventType.AGENT_TURN), None)
        trial.events = [*trial.events, *(replace(event, parent_span_id=turn) for event in trace.events)]
        return
    trial.usage = sum((event.usage for event in answers), NO_USAGE)
    trial.duration_ms = trial.model_ms = answers[-1].latency_ms
    started_us = answers[0].started_us
    latency_ms = (time.time_ns() // 1000 - started_us) / 1000
    whole = EventRecord(
        EventType.AGENT_TURN, trace.span_id, started_us, latency_ms, trial.cause is None, cause=trial.cause
    )
    trial.events = [whole, *trace.events]
