"""What a comparison may spend, what it is likely to, and how small a change that can show."""

import math
from dataclasses import dataclass
from statistics import NormalDist

from governance.deciding.policy.goal import jump_for, z_for
from governance.deciding.policy.rules import Budget, Goal, Rules
from versalist.errors import Invalid
from versalist.limits import TRIALS
from versalist.stats.repeats import margin

_MOST_SCORED_TRIALS = {"improve": 12, "hold": TRIALS}
# Large suites need fewer rounds: this many pairs of trials put the noise near one point.
_ENOUGH_PAIRS, _FEWEST_SCORED_TRIALS = 2_400, 4
_LEAST_FOR_CONFIRMING, _LEAST_FOR_RETRIES = 160, 8
# The variance of the difference between two trials of a case, at GPT-4o's pass rates on tau-bench's airline tasks.
_FLAKY_VARIANCE = 0.22
_LIKELY_GAIN, _LIKELY_CONFIRMING = 0.10, 0.4
_Z_FOUR_TIMES_IN_FIVE = 0.84


def budget_for(
    cases: int,
    *,
    trials: int = 1,
    goal: Goal = "improve",
    most_rounds: int | None = None,
    most_trials: int | None = None,
) -> Budget:
    """`most_rounds` and `most_trials` can only lower it."""
    one_each, first_round = 2 * cases, 2 * cases * trials
    if most_rounds is not None and most_rounds < 1:
        raise Invalid("A comparison needs at least one round.")
    if most_trials is not None and most_trials < first_round:
        raise Invalid(f"The first round alone takes {first_round:,} trials, so the budget cannot be {most_trials:,}.")
    scored = min(_MOST_SCORED_TRIALS[goal], max(_FEWEST_SCORED_TRIALS, math.ceil(_ENOUGH_PAIRS / cases)))
    rounds = min(max(1, scored - trials + 1), most_rounds or TRIALS)
    scored = trials + rounds - 1
    spare = min(one_each * (TRIALS - scored), max(one_each, _LEAST_FOR_CONFIRMING))
    spare += max(one_each * scored // 10, _LEAST_FOR_RETRIES)
    total = one_each * scored + spare
    if most_trials is not None and most_trials < total:
        total, for_scoring = most_trials, most_trials - min(spare, most_trials // 5)
        rounds = max(1, min(rounds, 1 + (for_scoring - first_round) // one_each))
    return Budget(rounds=rounds, trials=total)


@dataclass(frozen=True, slots=True)
class Forecast:
    """For an agent as flaky as those in the field. A steadier one costs less and shows smaller changes."""

    # Trials of both sides together. The likely number is for a gain of 10 points, or for no change under `hold`.
    least_trials: int
    likely_trials: int
    most_trials: int
    # In points: the gain that shows, or the loss that is ruled out, four times in five.
    smallest_change: float
    # Whether that is fine enough for the goal.
    can_settle: bool


def forecast(rules: Rules) -> Forecast:
    def error(trials: int) -> float:
        return math.sqrt(_FLAKY_VARIANCE / (rules.cases * trials))

    def noise(trials: int, extra_z: float = 0) -> float:
        z = z_for(rules.goal, trials, rules.most_scored_trials)
        return margin(z, error(trials), rules.cases * trials, jump_for(rules.goal)) + extra_z * error(trials)

    most, is_hold = rules.most_scored_trials, rules.goal == "hold"
    distance = rules.limits.hold_loss / 100 if is_hold else _LIKELY_GAIN
    # Each further round is run about as often as the one before it leaves the goal unclear.
    likely = rules.trials + sum(NormalDist(distance, error(n)).cdf(noise(n)) for n in range(rules.trials, most))
    smallest = min(100.0, math.ceil(1000 * noise(most, _Z_FOUR_TIMES_IN_FIVE)) / 10)
    needed = rules.limits.hold_loss if is_hold else max(rules.limits.improvement, 100 * _LIKELY_GAIN)
    return Forecast(
        least_trials=2 * rules.cases * rules.trials,
        likely_trials=min(rules.budget.trials, round(2 * rules.cases * min(TRIALS, likely + _LIKELY_CONFIRMING))),
        most_trials=rules.budget.trials,
        smallest_change=smallest,
        can_settle=smallest <= needed and rules.cases >= rules.limits.cases,
    )
