"""What a comparison freezes when it is registered."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from versalist.limits import CHALLENGE_CASES, TRIALS

POLICY = "evaluation-decision-policy-v2"

Goal = Literal["improve", "hold"]


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Limits(_Frozen):
    """Points are of 100. A value on a limit passes."""

    cases: int = Field(default=5, ge=1, le=CHALLENGE_CASES, description="The fewest cases that both sides must score")
    improvement: float = Field(default=3, ge=0, le=100, description="The gain that `improve` needs, in points")
    hold_loss: float = Field(default=5, ge=0, le=100, description="The most that `hold` may lose, in points")
    dimension_regression: float = Field(default=2, ge=0, le=100, description="The most points a dimension may lose")
    worst_case_regression: float = Field(default=5, ge=0, le=100, description="The most points a case may lose")
    cost: float = Field(default=20, ge=0, le=100_000, description="The largest rise in cost, in percent")
    latency: float = Field(default=25, ge=0, le=100_000, description="The largest rise in median time, in percent")


class Budget(_Frozen):
    rounds: int = Field(ge=1, le=TRIALS, description="The most rounds over the whole suite")
    trials: int = Field(ge=0, description="The most trials in all, of both sides, with confirming ones and retries")


class Rules(_Frozen):
    # Cases are known by their positions, from 0.
    cases: int = Field(ge=1)
    budget: Budget
    goal: Goal = "improve"
    limits: Limits = Limits()
    # The first round gives each case this many trials on each side. Every later one adds one.
    trials: int = Field(default=1, ge=1, le=TRIALS)
    critical: frozenset[int] = frozenset()
    lower_is_better: frozenset[str] = frozenset()
    # If so, a cost or latency that neither side reports blocks nothing.
    measures_are_optional: bool = False

    @property
    def most_scored_trials(self) -> int:
        """Of one case on one side."""
        return self.trials + self.budget.rounds - 1

    @property
    def least_change(self) -> float:
        """The change in score that the goal needs, in points."""
        return self.limits.improvement if self.goal == "improve" else 0 - self.limits.hold_loss
