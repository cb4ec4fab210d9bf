from typing import Any

from corpus.failures import CLASSES
from corpus.sweep_results import Cell


def score_against_cost(cells: list[Cell]) -> dict[str, Any] | None:
    """Plots the cells with every trial scored. If any has no price, the x axis is tokens instead of dollars."""
    scored = [cell for cell in cells if cell["score_percentage"] is not None and not cell["void_trial_count"]]
    in_dollars = all(cell["estimated_cost_usd"] is not None for cell in scored)
    costs = [(cell, cell["estimated_cost_usd"] if in_dollars else cell["total_tokens"]) for cell in scored]
    known = [(cell, cost) for cell, cost in costs if cost is not None]
    if len(known) < 2:
        return None
    most = max(cost for _, cost in known) * 1.1 or 1
    points = [
        {
            "cell": cell,
            "x": f"{100 * cost / most:.2f}%",
            "y": f"{100 - (cell['score_percentage'] or 0):.1f}%",
            "ends": [f"{100 - bound:.1f}%" for bound in cell["score_interval"] or []],
        }
        for cell, cost in known
    ]
    return {
        "points": points,
        "most": most if in_dollars else round(most),
        "in_dollars": in_dollars,
        "is_partly_assumed": any(cell["assumed_cost_usd"] for cell in scored),
    }


def class_bars(counts: dict[str, int]) -> list[tuple[str, str, int, float]]:
    most = max(counts.values())
    ordered = sorted(counts.items(), key=lambda pair: -pair[1])
    return [(name, CLASSES[name], count, 100 * count / most) for name, count in ordered if count]
