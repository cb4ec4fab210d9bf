"""Changes whose true effect is known, and how often the policy ends each in which way."""

import math
import random
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from governance.deciding.policy.rounds import Trial
from governance.deciding.policy.rules import Goal
from tests.support.flaky_agents import FAIL, PASS, VOID, Agent, compare, passing_at, rules_for

# Of the 50 airline tasks of tau-bench (sierra-research/tau-bench, MIT), GPT-4o passed so many 0 to 4 times in 4 trials.
TASKS_BY_PASSES = (14, 12, 10, 4, 10)

Rates = list[float]
Sides = Callable[[int, random.Random], tuple[Agent, Agent]]


def field_rates(cases: int) -> Rates:
    """In rising order."""
    rates = [passes / 4 for passes, tasks in enumerate(TASKS_BY_PASSES) for _ in range(tasks)]
    return [rates[(2 * case + 1) * len(rates) // (2 * cases)] for case in range(cases)]


def same(rates: Rates) -> Rates:
    return rates


def fix_a_tenth(rates: Rates) -> Rates:
    return [1.0] * (len(rates) // 10) + rates[len(rates) // 10 :]


def fix_a_tenth_and_drop_one_to(rate: float) -> Callable[[Rates], Rates]:
    return lambda rates: [*fix_a_tenth(rates)[:-1], rate]


def lose(points: float, fixed_share: float = 0) -> Callable[[Rates], Rates]:
    """The cases that are not fixed all lose the same share of their passes."""

    def change(rates: Rates) -> Rates:
        fixed = math.ceil(fixed_share * len(rates))
        kept = (sum(rates) - points / 100 * len(rates) - fixed) / sum(rates[fixed:])
        return [1.0] * fixed + [rate * kept for rate in rates[fixed:]]

    return change


def gain_on_flaky_cases(rates: Rates) -> Rates:
    each = 0.12 * len(rates) / sum(0 < rate < 1 for rate in rates)
    return [rate + each if 0 < rate < 1 else rate for rate in rates]


def pass_or_fail(change: Callable[[Rates], Rates], rates: Callable[[int], Rates] = field_rates) -> Sides:
    return lambda cases, chance: (passing_at(rates(cases), chance), passing_at(change(rates(cases)), chance))


def rubric(*gains: float) -> Sides:
    """Three dimensions marked 0 to 4, whose means move by so many points. Lower is better on the last."""
    marks = range(5)
    trials = {
        (a, b, c): Trial((a + b + c) / 12, a + b + c == 12, {"right": a / 4, "clear": b / 4, "risk": 1 - c / 4})
        for a in marks
        for b in marks
        for c in marks
    }

    def agent(chance: random.Random, gains: tuple[float, ...]) -> Agent:
        def trial(case: int) -> Trial:
            # A case has its own level, and a trial a mood that all its marks share.
            level, draw = 1.2 + case % 5 * 0.3 + chance.uniform(-0.8, 0.8), chance.random
            a, b, c = (int(level + gain / 25 + draw()) for gain in gains)
            return trials[a, b, c]

        return trial

    return lambda cases, chance: (agent(chance, (0, 0, 0)), agent(chance, gains))


def with_effort(cost: float = 1, latency: float = 1) -> Sides:
    """A tenth of the cases are fixed. Cases differ tenfold in size, and one call in twenty takes ten times as long."""

    def agent(rates: Rates, chance: random.Random, cost: float, latency: float) -> Agent:
        def trial(case: int) -> Trial:
            passed, size = chance.random() < rates[case], (1 + case * 7 % 10) * math.exp(chance.gauss(0, 0.4))
            time = 300 * size * math.exp(chance.gauss(0, 0.3)) * (10 if chance.random() < 0.05 else 1)
            return Trial(float(passed), passed, cost=size * cost / 1000, latency_ms=time * latency)

        return trial

    return lambda cases, chance: (
        agent(field_rates(cases), chance, 1, 1),
        agent(fix_a_tenth(field_rates(cases)), chance, cost, latency),
    )


def failures_go_void(cases: int, chance: random.Random) -> tuple[Agent, Agent]:
    rates = field_rates(cases)

    def candidate(case: int) -> Trial:
        return PASS if chance.random() < rates[case] else VOID if chance.random() < 0.3 else FAIL

    return passing_at(rates, chance), candidate


def _one_coin_flip(cases: int) -> Rates:
    return [0.5] + [1.0] * (cases - 1)


class Change(NamedTuple):
    truth: str
    sides: Sides
    goal: Goal = "improve"
    trials: int = 1


CHANGES = {
    "none": Change("No effect", pass_or_fail(same)),
    "fix": Change("A tenth of the cases go from never to always passing", pass_or_fail(fix_a_tenth)),
    "break": Change("The same, and one case goes from always to never", pass_or_fail(fix_a_tenth_and_drop_one_to(0))),
    "trade": Change("A few cases fixed, the rest a little worse, 3 points lost in all", pass_or_fail(lose(3, 0.04))),
    "hold": Change("No effect", pass_or_fail(same), "hold"),
    "hold-loss": Change("5 points lost", pass_or_fail(lose(5)), "hold"),
    "spread": Change("12 points gained, spread over the flaky cases", pass_or_fail(gain_on_flaky_cases)),
    "halve": Change(
        "A tenth fixed, and one case goes from always to half", pass_or_fail(fix_a_tenth_and_drop_one_to(0.5))
    ),
    "coins": Change("No effect, and every case is a coin flip", pass_or_fail(same, lambda cases: [0.5] * cases)),
    "coin": Change("No effect, with one coin flip among steady cases", pass_or_fail(same, _one_coin_flip)),
    "slips": Change("From always passing to 95%", pass_or_fail(lose(5), lambda cases: [1.0] * cases), "hold"),
    "twenty": Change("No effect, with 20 trials", pass_or_fail(same), trials=20),
    "voids": Change("No effect, and 30% of the candidate's failures are void", failures_go_void),
    "rubric-none": Change("Three dimensions, no effect", rubric(0, 0, 0)),
    "rubric-hold": Change("Three dimensions, no effect", rubric(0, 0, 0), "hold"),
    "rubric-gain": Change("Two dimensions gain 12 points, and one stays", rubric(12, 12, 0)),
    "rubric-trade": Change("Two dimensions gain 15 points, and one loses 8", rubric(15, 15, -8)),
    "effort": Change("A tenth fixed, with noisy cost and latency that do not rise", with_effort()),
    "cost": Change("The same, and cost rises by 50%", with_effort(cost=1.5)),
    "latency": Change("The same, and latency rises by 60%", with_effort(latency=1.6)),
}


class Shares(NamedTuple):
    promote: float
    reject: float
    manual_review: float
    # Mean calls, against one trial a side.
    calls: float


def simulate(name: str, cases: int, comparisons: int, seed: int = 0) -> Shares:
    change = CHANGES[name]
    rules = rules_for(cases, change.goal, change.trials, lower_is_better={"risk"})
    sides = change.sides(cases, random.Random(f"{name} {cases} {seed}"))
    outcomes, calls = Counter[str](), 0
    for _ in range(comparisons):
        compared = compare(rules, *sides)
        outcomes[compared.result.outcome] += 1
        calls += compared.calls
    promote, reject, review = (outcomes[each] / comparisons for each in ("promote", "reject", "manual_review"))
    return Shares(promote, reject, review, calls / (2 * cases * comparisons))
