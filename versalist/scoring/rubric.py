"""Turns an answer into a trial."""

from collections.abc import Iterable, Sequence

from versalist.records import Category, TrialRecord, TrialStatus, Verdict
from versalist.scoring.dimensions import DimensionSpec
from versalist.scoring.patterns import PATTERN_SECONDS
from versalist.scoring.picking import NothingPicked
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
    """Verdicts on the dimensions that need no judge."""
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


def put_verdicts(trial: TrialRecord, dimensions: Sequence[DimensionSpec], verdicts: dict[str, Verdict]) -> TrialRecord:
    passed = all(verdicts[dimension.id].score == dimension.max_score for dimension in dimensions)
    trial.verdicts, trial.score = verdicts, add_up(verdict.score for verdict in verdicts.values())
    trial.status, trial.category = (
        (TrialStatus.PASSED, None) if passed else (TrialStatus.FAILED, Category.RUBRIC_SHORTFALL)
    )
    return trial


def put_zero(trial: TrialRecord, dimensions: Sequence[DimensionSpec], category: Category) -> TrialRecord:
    """The agent's own program failed. That is scored, so that a crash cannot leave the denominator."""
    trial.status = TrialStatus.FAILED if category == Category.RUNTIME_ERROR else TrialStatus.EXCEEDED
    trial.score, trial.category = 0.0, category
    trial.verdicts = {dimension.id: Verdict(0.0) for dimension in dimensions}
    return trial
