"""What the policy answers. `dataclasses.asdict` turns any of it into JSON."""

from dataclasses import dataclass
from typing import Literal

from governance.deciding.policy.rounds import Round

Outcome = Literal["promote", "reject", "manual_review"]
Unit = Literal["cases", "points", "percent"]
# `met` passes, and so does `noise`: a value that is past the limit by no more than chance explains.
State = Literal["met", "noise", "unclear", "missed", "not_measured"]

EVIDENCE = "evidence_complete"
CRITICAL = "critical_cases"
LABELS = {
    "cases": "Paired cases",
    "improvement": "Improvement",
    "dimension_regression": "Largest loss on a dimension",
    "worst_case_regression": "Largest loss on a case",
    "cost": "Change in cost",
    "latency": "Change in median latency",
    CRITICAL: "Critical cases not passed",
}
# These checks need at least their limit, and the others at most.
MINIMUMS = frozenset({"cases", "improvement"})


@dataclass(frozen=True, slots=True)
class Check:
    name: str
    value: float | None
    limit: float
    passed: bool
    unit: Unit
    state: State


@dataclass(frozen=True, slots=True)
class Estimate:
    """The change in score on these cases, in points. The interval allows for being looked at after every round."""

    # Scored trials of each case on each side, so far.
    trials: int
    delta: float
    low: float
    high: float


@dataclass(frozen=True, slots=True)
class Cases:
    """Positions, private cases' too. A case is in one list at most."""

    # They now get full marks every time, and luck is unlikely to explain it.
    fixed: list[int]
    # They scored higher, but short of that, or in too few trials to tell a fix from luck. One by one, they may be luck.
    better: list[int]
    broken: list[int]
    # They scored lower, and the trials ended before that was confirmed or cleared.
    unconfirmed: list[int]
    flaky: list[int]


@dataclass(frozen=True, slots=True)
class Result:
    outcome: Outcome
    sentence: str
    checks: list[Check]
    # Why the evidence is incomplete.
    gaps: list[str]
    cases: Cases
    failed_critical: list[int]
    # None if no case was scored on both sides.
    estimate: Estimate | None
    # Repeats never varied, so the result is exact for these cases.
    is_exact: bool
    # The rejection rests only on `cases.broken`, beside a goal that was met.
    may_overrule: bool
    # A sentence, where noise or gaps left the result open.
    would_settle: str | None
    is_cut_short: bool
    # The trials of each case that `would_settle` asks for, where more of them are all that it takes.
    trials_to_settle: int | None = None

    @property
    def shows_loss(self) -> bool:
        """Such a result must be recorded even if it was cut short, or cancelling would hide the loss."""
        losses = ("improvement", "dimension_regression", "worst_case_regression")
        is_behind = self.estimate is not None and self.estimate.delta < 0
        return self.outcome == "reject" or any(
            check.name in losses and check.state in ("unclear", "missed") and (is_behind or check.name != "improvement")
            for check in self.checks
        )


@dataclass(frozen=True, slots=True)
class Step:
    """Has either a round to run or the result."""

    next_round: Round | None
    result: Result | None
    # One for each round over the whole suite.
    estimates: list[Estimate]
