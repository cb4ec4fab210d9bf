"""The limits on dimensions, cost and latency. A value past its limit asks for more rounds, and counts if it lasts."""

import math
import statistics
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import chain

from governance.deciding.policy.goal import is_steady
from governance.deciding.policy.record import Measure, Record, points
from governance.deciding.policy.results import State
from versalist.stats.repeats import Change, Values, change_of

LEAST_LATENCY_RISE_MS = 50
# The chance that noise confirms a miss in one look, and that it leaves one in doubt at the last.
_CONFIRMED, _DOUBTFUL = 0.005, 0.05
# Rounds go on until a dimension is unlikely to be this many points past its limit, even where it looks fine.
_HIDDEN_LOSS, _HIDDEN_LOSS_Z = 5, 1.65
# Of each side's scored trials. Providers leave out a usage block now and then.
_LEAST_MEASURED_PERCENT = 99

Sides = tuple[list[Values], list[Values]]
Comparing = Callable[[Sides], Change | None]


@dataclass(frozen=True, slots=True)
class Reading:
    value: float | None
    # What it comes to if no more rounds are run.
    state: State
    wants_more: bool = False

    def without_more(self) -> "Reading":
        """For when rounds that the policy would have run were not. Spending less must not let more through."""
        return replace(self, state="unclear") if self.wants_more and self.state in ("met", "noise") else self


def _worst(readings: list[Reading]) -> Reading:
    order = ("met", "noise", "unclear", "missed")
    worst = max(readings, key=lambda each: (order.index(each.state), each.value))
    is_settled = any(each.state == "missed" and not each.wants_more for each in readings)
    return Reading(worst.value, worst.state, not is_settled and any(each.wants_more for each in readings))


def _judge(record: Record, value: float, rise: Change, past_limit: Change, *, steady: bool, among: int = 1) -> Reading:
    """For a value past its limit. `rise` is how much worse it is, and `past_limit` how much of that is not allowed."""

    confirming_z, doubting_z = (-statistics.NormalDist().inv_cdf(each / among) for each in (_CONFIRMED, _DOUBTFUL))

    def is_confirmed(change: Change) -> bool:
        return change.trials >= 2 and change.mean > change.margin(confirming_z, change.widest)

    if steady:
        return Reading(value, "missed")
    if is_confirmed(rise):
        # A burst of load can fill a whole round, so one round is never enough while there can be another.
        return Reading(value, "missed", record.rounds < 2 or not is_confirmed(past_limit))
    # Without repeats that vary, nothing says that this is noise.
    is_doubtful = not rise.varied or rise.mean > doubting_z * rise.standard_error
    return Reading(value, "unclear" if is_doubtful else "noise", wants_more=True)


def read_dimensions(record: Record, score: Change) -> Reading:
    changes = [change for each in record.dimensions.values() if (change := each.change())] or [score]
    return _worst([_read_dimension(record, change, len(changes)) for change in changes])


def _read_dimension(record: Record, change: Change, among: int) -> Reading:
    limit, lost = record.rules.limits.dimension_regression, points(-change.mean)
    if lost <= limit:
        could_hide = lost + _HIDDEN_LOSS_Z * points(change.standard_error) > limit + _HIDDEN_LOSS
        return Reading(max(0.0, lost), "met", could_hide)
    rise, past_limit = replace(change, mean=-change.mean), replace(change, mean=-change.mean - limit / 100)
    return _judge(record, lost, rise, past_limit, steady=is_steady(change), among=among)


def read_cost(record: Record) -> Reading:
    def mean(side: list[Values]) -> float:
        return statistics.fmean([math.fsum(values) / len(values) for values in side])

    return _read_effort(record, record.costs, record.rules.limits.cost, mean, [lambda sides: change_of(*sides)], 0)


def read_latency(record: Record) -> Reading:
    def slow_trials(sides: Sides) -> Change | None:
        """Times have long tails, so only whether a trial is slower than both medians' midpoint is compared."""
        middle = statistics.fmean(map(_median, sides))
        return change_of(*([tuple([float(each > middle) for each in values]) for values in side] for side in sides))

    def ratios(sides: Sides) -> Change | None:
        """Where cases are either quick or slow, all of them can get slower and none cross that midpoint."""
        return change_of(*([tuple(map(math.log1p, values)) for values in side] for side in sides))

    limit = record.rules.limits.latency
    return _read_effort(record, record.latencies, limit, _median, [slow_trials, ratios], LEAST_LATENCY_RISE_MS)


def _median(side: list[Values]) -> float:
    return statistics.median(chain.from_iterable(side))


def _read_effort(
    record: Record,
    measure: Measure,
    limit: float,
    typical: Callable[[list[Values]], float],
    tests: list[Comparing],
    least_rise: float,
) -> Reading:
    if not any(map(any, measure.sides)):
        return Reading(None, "met" if record.rules.measures_are_optional else "not_measured")
    if (sides := _measured(record, measure)) is None:
        return Reading(None, "not_measured")
    before, after = map(typical, sides)
    value = points(after / before - 1) if before else None if after else 0.0
    if round(after - before, 9) < least_rise or (value is not None and value <= limit):
        return Reading(value, "met")
    if value is None:
        # A rise from nothing has no percentage, and is past any limit.
        return Reading(None, "missed")
    allowed = [tuple([each * (1 + limit / 100) for each in values]) for values in sides[0]]
    raw, readings = change_of(*sides), []
    for compare in tests:
        rise, past_limit = compare(sides), compare((allowed, sides[1]))
        assert raw and rise and past_limit
        rise = replace(rise, varied=raw.varied)
        readings.append(_judge(record, value, rise, past_limit, steady=is_steady(raw)))
    return _worst(readings)


def _measured(record: Record, measure: Measure) -> Sides | None:
    """The values of the cases that both sides measured. None if too many trials lack a measure that is required."""
    both = [case for case, (old, new) in enumerate(zip(*measure.sides, strict=True)) if old and new]
    paired = [case for case, (old, new) in enumerate(zip(*record.scores.sides, strict=True)) if old and new]
    old, new = ([side[case] for case in both] for side in measure.sides)
    has_enough = all(
        100 * sum(map(len, values)) >= _LEAST_MEASURED_PERCENT * sum(len(scores[case]) for case in paired)
        for values, scores in zip((old, new), record.scores.sides, strict=True)
    )
    # An agent that crashes reports no cost for that trial.
    return (old, new) if both and (has_enough or record.rules.measures_are_optional) else None
