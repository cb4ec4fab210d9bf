"""Gives a trial's scorers the run's judges and its sandbox."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from runs.engine.programs import VOID_CAUSES, ProgramRunner
from runs.models.snapshot import Snapshot
from versalist.providers.caller import Caller, TrialTrace
from versalist.providers.calls import CallFailed, Prompt, from_user
from versalist.records import Category, EventType, TrialRecord, Verdict
from versalist.sandbox.attempts import Outcome
from versalist.scoring.protocol import JudgeRequest, NotScored, ProgramFailed, Services, Unusable

T = TypeVar("T")


@dataclass(slots=True)
class EngineServices(Services):
    snapshot: Snapshot
    callers: dict[str, Caller]
    programs: ProgramRunner | None
    trial: TrialRecord
    trace: TrialTrace
    # Called before each wait for a judge or the sandbox, so that what the trial has got is not lost meanwhile.
    keep: Callable[[], None]
    _dimension_id: str = ""
    # The judges' verdicts on this dimension that an earlier attempt paid for, in the order of asking.
    _given: list[Verdict] = field(default_factory=list)

    def begin(self, dimension_id: str) -> None:
        self._dimension_id = dimension_id
        if judgements := self.trial.judgements:
            self.trial.judgements = [each for each in judgements if each[0] not in self.trial.verdicts]
            self._given = [Verdict(score, reason) for name, score, reason in judgements if name == dimension_id]

    async def compute(self, work: Callable[[], T]) -> T:
        return await asyncio.to_thread(work)

    async def ask_judge(self, request: JudgeRequest, read: Callable[[str], Verdict]) -> Verdict:
        """Also raises CallFailed, which may stop the run."""
        if self._given:
            return self._given.pop(0)
        self.keep()
        name = self.snapshot.models[request.model_id].name
        prompt = Prompt(name, request.instructions, from_user(request.question), json_schema=request.reply_schema)
        try:
            reply = await self.callers[request.model_id].ask(prompt, EventType.JUDGE_CALL, self.trace)
        except CallFailed as failure:
            if failure.too_long and request.is_long_through_the_agent:
                raise Unusable("The agent wrote more than the judge's model can read.") from None
            raise
        try:
            verdict = read(reply.text)
        except NotScored as unreadable:
            self.trace.events[-1].ok, self.trace.events[-1].cause = False, unreadable.cause
            raise
        self.trial.judgements.append((self._dimension_id, verdict.score, verdict.reason))
        return verdict

    async def run_scorer(self, source: str, inputs: dict[str, Any], max_score: float) -> Verdict:
        assert self.programs, "a run with a `python` scorer is planned with the sandbox"
        self.keep()
        return await self.programs.functions.score(
            self.trial, self.trace, dimension_id=self._dimension_id, source=source, inputs=inputs, max_score=max_score
        )

    async def run_tests(self, *, answer: str, case_input: str, tests: str, entry_point: str | None) -> str | None:
        assert self.programs, "a run whose rubric has tests is planned with the sandbox"
        self.keep()
        result = await self.programs.run(
            self.trial, self.trace, answer=answer, case_input=case_input, tests=tests, entry_point=entry_point
        )
        if result.outcome in (Outcome.PASSED, Outcome.ASSERTION_FAILED):
            return None if result.outcome == Outcome.PASSED else result.reason
        if result.outcome.is_void:
            missing = "assertions" if result.outcome == Outcome.NO_ASSERTIONS else "sandbox_result"
            raise NotScored(VOID_CAUSES[result.outcome], missing, result.reason)
        raise ProgramFailed(Category(result.outcome), result.reason)
