"""Scores a trial by its rubric, for hosted runs, the run protocol and replays alike."""

import contextlib
from collections.abc import Coroutine, Iterable, Sequence
from typing import Any, TypeVar

from versalist.records import Category, TrialRecord, TrialStatus, Verdict
from versalist.scoring.dimensions import DimensionSpec
from versalist.scoring.protocol import Attempt, Case, NotScored, ProgramFailed, Services
from versalist.scoring.reasoning import part_reasoning
from versalist.stats.arithmetic import exact

T = TypeVar("T")
NO_ANSWER = "The agent gave no answer."
_RULES_ONLY = Services()


def add_up(scores: Iterable[float]) -> float:
    listed = list(scores)
    return float(sum(listed) if all(score == int(score) for score in listed) else sum(map(exact, listed)))


async def score_trial(trial: TrialRecord, rubric: Sequence[DimensionSpec], case: Case, services: Services) -> None:
    """Scores `trial.output` on the dimensions that have no verdict yet. If one gets none, the trial is void."""
    attempt = Attempt(
        part_reasoning(trial.output or "").answer, trial.trajectory, trial.calls_known, trial.state, trial.reported
    )
    if not attempt.answer.strip():
        trial.no_answer = True
        score_worst(trial, rubric, Category.OUTPUT_LIMIT if trial.cut_off else Category.RUBRIC_SHORTFALL, NO_ANSWER)
        trial.choices = await _choices_made(rubric, case, "", services)
        return
    verdicts = trial.verdicts
    try:
        for each in sorted(rubric, key=lambda dimension: dimension.scorer.needs):
            if each.id not in verdicts:
                services.begin(each.id)
                verdicts[each.id] = await each.scorer.score(case, attempt, each.scale, services)
    except ProgramFailed as failure:
        trial.error = failure.message
        score_worst(trial, rubric, failure.category)
        return
    except NotScored as fault:
        trial.leave_void(fault.cause, fault.missing, fault.message)
        return
    trial.verdicts = {each.id: verdicts[each.id] for each in rubric}
    trial.choices = await _choices_made(rubric, case, attempt.answer, services)
    trial.score = add_up(each.scale.points(verdicts[each.id].score) for each in rubric)
    missed = [each.scorer for each in rubric if not each.scale.passes(verdicts[each.id].score)]
    trial.status = TrialStatus.FAILED if missed else TrialStatus.PASSED
    trial.category = min(missed, key=lambda scorer: scorer.needs).miss_category if missed else None


async def _choices_made(
    rubric: Sequence[DimensionSpec], case: Case, answer: str, services: Services
) -> dict[str, tuple[str, str | None]]:
    return {each.id: made for each in rubric if (made := await each.scorer.choice_made(case, answer, services))}


def score_worst(
    trial: TrialRecord, rubric: Sequence[DimensionSpec], category: Category, reason: str = ""
) -> TrialRecord:
    """For the agent's own silence, crash or timeout. Left unscored, or negated, these would raise its score."""
    is_exceeded = category in (Category.TIMEOUT, Category.OUTPUT_LIMIT)
    trial.status = TrialStatus.EXCEEDED if is_exceeded else TrialStatus.FAILED
    trial.score, trial.category = 0.0, category
    trial.verdicts = {each.id: Verdict(each.scale.worst, reason) for each in rubric}
    return trial


def score_by_rules(trial: TrialRecord, rubric: Sequence[DimensionSpec], case: Case) -> None:
    """`score_trial`, for a caller with no event loop and a rubric that needs no judge or sandbox."""
    _at_once(score_trial(trial, rubric, case, _RULES_ONLY))


def apply_rules(rubric: Sequence[DimensionSpec], output: str, case: Case) -> dict[str, Verdict]:
    """The verdicts on one output, by dimension. Those that take a judge or the sandbox, or too long, are left out."""
    attempt, verdicts = Attempt(part_reasoning(output).answer), {}
    if not attempt.answer.strip():
        return {each.id: Verdict(each.scale.worst, NO_ANSWER) for each in rubric}
    for each in rubric:
        with contextlib.suppress(NotScored):
            verdicts[each.id] = _at_once(each.scorer.score(case, attempt, each.scale, _RULES_ONLY))
    return verdicts


def _at_once(scoring: Coroutine[Any, Any, T]) -> T:
    """Rules wait for nothing, so their coroutine ends at its first step."""
    try:
        scoring.send(None)
    except StopIteration as end:
        return end.value
    raise RuntimeError("A scorer waited for something other than its services.")
