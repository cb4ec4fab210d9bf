"""The decision policy, as a pure function. It computes in fractions, and a value on the limit passes."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Literal, NamedTuple

POLICY = "evaluation-decision-policy-v1"
MAX_DROP_RATE = Fraction(1, 100)
EVIDENCE = "evidence_complete"
CRITICAL = "critical_cases"

Outcome = Literal["promote", "reject", "manual_review"]


class Limit(NamedTuple):
    label: str
    value: int
    is_minimum: bool
    unit: Literal["cases", "points", "percent"]

    def holds_for(self, measured: Fraction | int | None) -> bool:
        return measured is not None and (measured >= self.value if self.is_minimum else measured <= self.value)


LIMITS = {
    "cases": Limit("Paired cases", 5, True, "cases"),
    "improvement": Limit("Improvement", 3, True, "points"),
    "dimension_regression": Limit("Largest loss on a dimension", 2, False, "points"),
    "worst_case_regression": Limit("Largest loss on a case", 5, False, "points"),
    "cost": Limit("Change in cost", 20, False, "percent"),
    "latency": Limit("Change in median latency", 25, False, "percent"),
}
# A further check, only of a suite that has critical cases. No review can waive it.
CRITICAL_LIMIT = Limit("Critical cases not passed", 0, False, "cases")


@dataclass(frozen=True, slots=True)
class Evidence:
    """Measures over the cases that both runs scored. None means not measured."""

    cases: int
    improvement: Fraction | None
    dimension_regression: Fraction | None
    worst_case_regression: Fraction | None
    cost: Fraction | None
    latency: Fraction | None
    unscored_cases: int = 0
    void_trials: int = 0
    # The higher of the two runs' trace drop rates. None if either was not traced.
    drop_rate: Fraction | None = Fraction(0)
    # How many of the candidate's critical cases did not pass every trial. None if the suite has none.
    critical_cases: int | None = None
    # Those of them that failed a trial. The rest lack a score for one.
    failed_critical_cases: int = 0

    @property
    def limits(self) -> dict[str, Limit]:
        return LIMITS if self.critical_cases is None else {**LIMITS, CRITICAL: CRITICAL_LIMIT}


@dataclass(frozen=True, slots=True)
class PolicyResult:
    outcome: Outcome
    missed: list[str]
    # Why the evidence is incomplete.
    gaps: list[str]


def apply_policy(evidence: Evidence) -> PolicyResult:
    missed = [name for name, limit in evidence.limits.items() if not limit.holds_for(getattr(evidence, name))]
    gaps = _gaps(evidence)
    outcome: Outcome
    lost_a_case = evidence.worst_case_regression is not None and "worst_case_regression" in missed
    if lost_a_case or evidence.failed_critical_cases:
        outcome = "reject"
    elif gaps:
        outcome = "manual_review"
    elif "improvement" in missed or "dimension_regression" in missed:
        outcome = "reject"
    else:
        outcome = "manual_review" if missed else "promote"
    return PolicyResult(outcome, missed, gaps)


def _gaps(evidence: Evidence) -> list[str]:
    unmeasured = [name.replace("_", " ") for name in LIMITS if getattr(evidence, name) is None]
    gaps = {
        "too few cases": not LIMITS["cases"].holds_for(evidence.cases),
        f"void trials: {evidence.void_trials:,}": evidence.void_trials,
        f"cases not scored on both sides: {evidence.unscored_cases:,}": evidence.unscored_cases,
        f"not measured: {', '.join(unmeasured)}": unmeasured,
        "a run was not traced": evidence.drop_rate is None,
        "over 1% of trace events were dropped": (evidence.drop_rate or 0) > MAX_DROP_RATE,
    }
    return [words for words, is_so in gaps.items() if is_so]
