"""Places a comparison's estimates on a chart, against zero and the goal's line. Places are percentages."""

import math
from itertools import pairwise
from typing import Any

from governance.deciding.progress import EstimateView
from governance.shapes import ComparisonView

_MOST_LABELS = 8
# An axis label that is nearer to zero's than this share of the height would run into it.
_LEAST_GAP = 0.1


def estimate_chart(attempt: ComparisonView) -> dict[str, Any] | None:
    progress, limits, budget, decision = attempt["progress"], attempt["limits"], attempt["budget"], attempt["decision"]
    if not (progress and limits and budget):
        return None
    # A retry or a confirming round revises the estimate for as many trials as before.
    in_order = [*(each["estimate"] for each in progress["rounds"]), decision["estimate"] if decision else None]
    estimates = list({each["trials"]: each for each in in_order if each}.values())
    if not estimates:
        return None
    goal = limits["improvement"] if attempt["goal"] == "improve" else -limits["hold_loss"]
    top = 5 * math.ceil(max(1, goal, *(each["high"] for each in estimates)) / 5)
    bottom = 5 * math.floor(min(-1, goal, *(each["low"] for each in estimates)) / 5)
    # While it runs, there is room for the rounds that the budget still allows.
    slots = max(len(estimates), budget["rounds"] if attempt["status"] == "running" else 0)
    label_every = math.ceil(slots / _MOST_LABELS)

    def height(points: float) -> str:
        return f"{100 * (top - points) / (top - bottom):.1f}%"

    def mark(slot: int, estimate: EstimateView) -> dict[str, Any]:
        places = {"y": height(estimate["delta"]), "low": height(estimate["low"]), "high": height(estimate["high"])}
        return {"x": across(slot), "estimate": estimate, **places}

    def across(slot: int) -> str:
        return f"{100 * (slot + 0.5) / slots:.1f}%"

    marks = [mark(slot, each) for slot, each in enumerate(estimates)]
    counts = [each["trials"] for each in estimates]
    counts += range(counts[-1] + 1, counts[-1] + 1 + slots - len(counts))
    return {
        "marks": marks,
        "segments": list(pairwise(marks)),
        "zero": height(0),
        "goal": goal,
        "goal_at": height(goal),
        "ends": [(end, height(end)) for end in (top, bottom) if abs(end) >= _LEAST_GAP * (top - bottom)],
        "ticks": [(count, across(slot)) for slot, count in enumerate(counts) if slot % label_every == 0],
    }
