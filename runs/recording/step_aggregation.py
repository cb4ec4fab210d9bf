"""Combines a case's trials into its step's result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import TypeVar

from runs.outcomes import Outcome, outcome_of, void_reason
from versalist.records import Category, Cause, TrialRecord, TrialStatus
from versalist.scoring.scales import Scale
from versalist.stats.arithmetic import exact_mean

Value = TypeVar("Value")

# Trials that agree still count as deterministic when their command counts differ by this much.
COMMAND_COUNT_SPREAD = 4


@dataclass(slots=True)
class StepResult:
    position: int
    score: Fraction | int | None
    dimension_scores: dict[str, Fraction | int]
    # Those on which some trial missed the pass mark.
    missed_dimensions: set[str]
    category: Category | None
    cause: Cause | None
    passed: int
    failed: int
    voided: int
    deterministic: bool
    trials: Sequence[TrialRecord]

    @property
    def outcome(self) -> Outcome:
        alike = (trial for trial in self.trials if trial.category == self.category)
        return outcome_of(self.category, no_answer=all(trial.no_answer for trial in alike))

    @property
    def void_reason(self) -> str:
        """For a step with no score."""
        return void_reason(self.cause, next((each.void_fields for each in self.trials if each.cause == self.cause), ()))

    @property
    def is_copied(self) -> bool:
        """Whether all that gave the step its category happened in an earlier run."""
        return all(trial.copied for trial in self.trials if trial.category == self.category)

    @property
    def failure_class(self) -> str | None:
        """In the `failure-v1` taxonomy, where a plain wrong answer has none, nor does one that awaits a retry."""
        if self.category in (None, Category.RUBRIC_SHORTFALL) or self.cause == Cause.INTERRUPTED:
            return None
        return str(Cause.INVALID_OUTPUT if self.category == Category.OUTPUT_LIMIT else self.cause or self.category)


def aggregate_trials(trials: Sequence[TrialRecord], scales: Mapping[str, Scale]) -> StepResult:
    scored = [trial for trial in trials if trial.score is not None]
    failed = [trial for trial in scored if trial.status != TrialStatus.PASSED]
    by_dimension: dict[str, list[float]] = {}
    for trial in scored:
        for dimension_id, verdict in trial.verdicts.items():
            by_dimension.setdefault(dimension_id, []).append(verdict.score)
    commands = [trial.command_count for trial in scored]
    return StepResult(
        position=trials[0].position,
        score=exact_mean([trial.score for trial in trials if trial.score is not None]) if scored else None,
        dimension_scores={dimension_id: exact_mean(scores) for dimension_id, scores in by_dimension.items()},
        missed_dimensions={name for name, scores in by_dimension.items() if not all(map(scales[name].passes, scores))},
        category=_commonest([trial.category for trial in (failed if scored else trials)]),
        cause=None if scored else _commonest([trial.cause for trial in trials]),
        passed=len(scored) - len(failed),
        failed=len(failed),
        voided=len(trials) - len(scored),
        deterministic=len(scored) > 1
        and len(failed) in (0, len(scored))
        and max(commands) - min(commands) <= COMMAND_COUNT_SPREAD,
        trials=trials,
    )


def _commonest(values: list[Value]) -> Value | None:
    return max(values, key=values.count, default=None)
