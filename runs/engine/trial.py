"""One trial: ask the agent, then score its answer."""

import asyncio
import time
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

from runs.engine.programs import ProgramRunner
from runs.models.snapshot import Snapshot
from versalist.providers.caller import Caller, TrialTrace
from versalist.providers.calls import CallFailed, Prompt, from_user
from versalist.records import NO_USAGE, Category, Cause, EventRecord, EventType, TrialRecord, TrialStatus, Verdict
from versalist.scoring.dimensions import DimensionSpec
from versalist.scoring.judge import Judge, NoVerdict, read_verdict
from versalist.scoring.python_tests import PythonTests
from versalist.scoring.rubric import picked_answer, score_trial, score_zero

# Up to this length, comparing on the event loop is quicker than handing the work to a thread.
_SHORT_OUTPUT = 10_000


class Task(NamedTuple):
    position: int
    number: int
    private: bool
    input: str
    expected: str | None
    # Set where the answer was given elsewhere, and only needs scoring.
    answered: TrialRecord | None


@dataclass
class TrialRunner:
    model_id: str
    skill: str | None
    rubric: list[DimensionSpec]
    snapshot: Snapshot
    callers: dict[str, Caller]
    programs: ProgramRunner | None

    async def run(self, task: Task) -> tuple[TrialRecord, str | None]:
        """Returns the trial, and a reason to stop the run if every other call would fail too."""
        trace, stop_reason = TrialTrace(), None
        trial = task.answered or TrialRecord(task.position, task.number, TrialStatus.VOID)
        try:
            if trial.output is None:
                trial.output = await self._ask_agent(task, trace)
            await self._score(trial, task, trial.output, trace)
        except CallFailed as failure:
            who, missing = ("", "agent_output") if trial.output is None else ("The judge failed. ", "judge_verdict")
            trial.category, trial.cause, trial.void_fields = Category.EXECUTION_ERROR, failure.cause, [missing]
            trial.error = who + failure.message
            if failure.breaks_every_call:
                # The provider's message may quote the case, so a private case gets only the summary.
                stop_reason = who + (failure.summary if task.private else failure.message)
        _attach_calls(trial, trace)
        return trial, stop_reason

    async def _ask_agent(self, task: Task, trace: TrialTrace) -> str:
        settings, name = self.snapshot.settings, self.snapshot.models[self.model_id].name
        seed = None if settings.seed is None else settings.seed + task.number - 1
        prompt = Prompt(name, self.skill, from_user(task.input), settings.temperature, settings.max_output_tokens, seed)
        reply = await self.callers[self.model_id].ask(prompt, EventType.MODEL_CALL, trace)
        if not reply.text.strip():
            why = " It used up its output tokens before it answered." if reply.cut_off else ""
            trace.events[-1].ok, trace.events[-1].cause = False, Cause.INVALID_OUTPUT
            raise CallFailed(Cause.INVALID_OUTPUT, f"The model's reply was empty.{why}")
        return reply.text

    @cached_property
    def _rules_may_be_slow(self) -> bool:
        return any(each.scorer.extract or each.scorer.kind in ("regex", "json_schema") for each in self.rubric)

    async def _score(self, trial: TrialRecord, task: Task, output: str, trace: TrialTrace) -> None:
        tested = await self._test(trial, task, output, trace)
        if tested is None:
            return
        judged = {
            dimension.id: await self._judge(dimension, dimension.scorer, task, output, trace)
            for dimension in self.rubric
            if isinstance(dimension.scorer, Judge)
        }
        score = partial(score_trial, trial, self.rubric, task.expected, judged | tested)
        if self._rules_may_be_slow or len(output) > _SHORT_OUTPUT:
            await asyncio.to_thread(score)
        else:
            score()

    async def _test(self, trial: TrialRecord, task: Task, output: str, trace: TrialTrace) -> dict[str, Verdict] | None:
        """The verdicts of the dimensions that run tests, or None where a crash or a fault decided the whole trial."""
        verdicts = {}
        for dimension in self.rubric:
            if not (isinstance(dimension.scorer, PythonTests) and self.programs):
                continue
            answer = await asyncio.to_thread(picked_answer, dimension, output)
            if isinstance(answer, Verdict):
                verdicts[dimension.id] = answer
                continue
            tests, entry_point = task.expected or "", dimension.scorer.entry_point
            result = await self.programs.run(
                trial, trace, answer=answer, case_input=task.input, tests=tests, entry_point=entry_point
            )
            if result.outcome in ("passed", "assertion_failed"):
                verdicts[dimension.id] = (
                    Verdict(dimension.max_score) if result.outcome == "passed" else Verdict(0.0, result.reason)
                )
                continue
            trial.error = result.reason
            if result.outcome.is_void:
                missing = "assertions" if result.outcome == "no_assertions" else "sandbox_result"
                trial.category, trial.cause, trial.void_fields = (
                    Category.EXECUTION_ERROR,
                    trace.events[-1].cause,
                    [missing],
                )
            else:
                score_zero(trial, self.rubric, Category(result.outcome))
            return None
        return verdicts

    async def _judge(
        self, dimension: DimensionSpec, judge: Judge, task: Task, output: str, trace: TrialTrace
    ) -> Verdict:
        answer = await asyncio.to_thread(picked_answer, dimension, output)
        if isinstance(answer, Verdict):
            return answer
        prompt = Prompt(
            self.snapshot.models[judge.model_id].name,
            judge.instructions(dimension.type, dimension.max_score),
            from_user(judge.question(task.input, task.expected, answer)),
        )
        reply = await self.callers[judge.model_id].ask(prompt, EventType.JUDGE_CALL, trace)
        try:
            return read_verdict(reply.text, answer=answer, scale=dimension.type, max_score=dimension.max_score)
        except NoVerdict as missing:
            trace.events[-1].ok, trace.events[-1].cause = False, Cause.INVALID_OUTPUT
            raise CallFailed(Cause.INVALID_OUTPUT, str(missing)) from None


def _attach_calls(trial: TrialRecord, trace: TrialTrace) -> None:
    """A trial's time and usage count the agent's calls only: not the judge's, and not the waits between retries."""
    answers = [event for event in trace.events if event.type == EventType.MODEL_CALL]
    if not answers:
        trial.events = [replace(event, parent_span_id=None) for event in trace.events]
        return
    trial.usage = sum((event.usage for event in answers), NO_USAGE)
    trial.duration_ms = trial.model_ms = answers[-1].latency_ms
    started_us = answers[0].started_us
    latency_ms = (time.time_ns() // 1000 - started_us) / 1000
    whole = EventRecord(
        EventType.AGENT_TURN, trace.span_id, started_us, latency_ms, trial.cause is None, cause=trial.cause
    )
    trial.events = [whole, *trace.events]
