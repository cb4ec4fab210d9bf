"""Scores a trial by its rubric."""

from collections.abc import Iterable, Sequence

from versalist.records import Category, TrialRecord, TrialStatus, Verdict
from versalist.scoring.dimensions import DimensionSpec
from versalist.scoring.patterns import PATTERN_SECONDS
from versalist.scoring.picking import NothingPicked
from versalist.scoring.python_tests import PythonTests
from versalist.scoring.rules import Rule
from versalist.stats.arithmetic import exact

# Scored as a miss, not left out: an answer must not gain by stalling a pattern.
_TOO_SLOW = f"The pattern found no match within {PATTERN_SECONDS:g} s."


def add_up(scores: Iterable[float]) -> float:
    listed = list(scores)
    return float(sum(listed) if all(score == int(score) for score in listed) else sum(map(exact, listed)))


def picked_answer(dimension: DimensionSpec, output: str) -> str | Verdict:
    """The part of the output to score, or the zero that it earns for lacking that part."""
    try:
        return dimension.scorer.pick_output(output)
    except NothingPicked as miss:
        return Verdict(0.0, str(miss))
    except TimeoutError:
        return Verdict(0.0, _TOO_SLOW)


def apply_rules(dimensions: Sequence[DimensionSpec], output: str, expected: str | None) -> dict[str, Verdict]:
    """Verdicts on the dimensions that need neither a judge nor the sandbox."""
    return {
        dimension.id: _apply(dimension, dimension.scorer, output, expected)
        for dimension in dimensions
        if isinstance(dimension.scorer, Rule)
    }


def _apply(dimension: DimensionSpec, rule: Rule, output: str, expected: str | None) -> Verdict:
    answer = picked_answer(dimension, output)
    if isinstance(answer, Verdict):
        return answer
    try:
        shortfall = rule.shortfall(answer, rule.target(expected))
    except TimeoutError:
        shortfall = _TOO_SLOW
    return Verdict(0.0, shortfall) if shortfall else Verdict(dimension.max_score)


def score_trial(
    trial: TrialRecord, rubric: Sequence[DimensionSpec], expected: str | None, given: dict[str, Verdict] | None = None
) -> None:
    """Scores `trial.output`, for hosted runs, the run protocol and replays alike.

    `given` has the verdicts that took a judge or the sandbox. The rubric's rules are applied here.
    """
    verdicts = apply_rules(rubric, trial.output or "", expected) | (given or {})
    trial.verdicts, trial.score = verdicts, add_up(verdict.score for verdict in verdicts.values())
    missed = [dimension for dimension in rubric if verdicts[dimension.id].score != dimension.max_score]
    trial.status = TrialStatus.FAILED if missed else TrialStatus.PASSED
    if any(isinstance(dimension.scorer, PythonTests) for dimension in missed):
        trial.category = Category.ASSERTION_FAILED
    else:
        trial.category = Category.RUBRIC_SHORTFALL if missed else None


def score_zero(trial: TrialRecord, dimensions: Sequence[DimensionSpec], category: Category) -> TrialRecord:
    """The agent's own program failed. That scores zero: left unscored, a crash would raise the mean."""
    trial.status = TrialStatus.FAILED if category == Category.RUNTIME_ERROR else TrialStatus.EXCEEDED
    trial.score, trial.category = 0.0, category
    trial.verdicts = {dimension.id: Verdict(0.0) for dimension in dimensions}
    return trial
