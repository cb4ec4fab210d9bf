"""What a comparison is likely to take, and may take at most, in trials, calls and money."""

from typing import cast

from typing_extensions import TypedDict

from governance.deciding.policy.budget import Forecast
from governance.deciding.policy.rules import Rules
from runs.starting.planning import Plan


class BudgetView(TypedDict):
    # The most rounds over the whole suite.
    rounds: int
    # The most trials of both sides together, with retries and those that confirm a loss.
    trials: int
    likely_trials: int
    likely_calls: int
    most_calls: int
    # Estimates, which are null if a model has no price.
    likely_cost_usd: float | None
    most_cost_usd: float | None


def budget_view(rules: Rules, forecast: Forecast, *sides: Plan) -> BudgetView:
    """Each side's plan is for the first round."""
    likely, most = (trials / forecast.least_trials for trials in (forecast.likely_trials, forecast.most_trials))
    calls = sum(side.call_count for side in sides)
    cost = first_round_cost(*sides) if all(side.is_fully_priced for side in sides) else None
    return {
        "rounds": rules.budget.rounds,
        "trials": rules.budget.trials,
        "likely_trials": forecast.likely_trials,
        "likely_calls": round(calls * likely),
        "most_calls": round(calls * most),
        "likely_cost_usd": None if cost is None else cost * likely,
        "most_cost_usd": None if cost is None else cost * most,
    }


def check_budget_view(rules: Rules, forecast: Forecast) -> BudgetView:
    """A trial is one call of the team's own agent, at a cost that the server cannot foresee."""
    calls = {"likely_calls": forecast.likely_trials, "most_calls": forecast.most_trials}
    return cast(BudgetView, budget_view(rules, forecast) | calls | {"likely_cost_usd": None, "most_cost_usd": None})


def first_round_cost(*sides: Plan) -> float:
    """Of the models that have a price."""
    return sum(side.estimated_cost or 0 for side in sides)
