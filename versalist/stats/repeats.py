"""The change between two sides on a fixed set of cases, and the noise that repeating their trials shows."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

# What one case measured on one side, a value for each trial.
Values = tuple[float, ...]


@dataclass(frozen=True, slots=True)
class Change:
    """Every case weighs the same. Only chance within a case is noise: that cases differ from each other is not."""

    cases: int
    mean: float
    standard_error: float
    # The mean number of trials that a case has on both sides.
    trials: float
    # The cases whose sides differ, and the furthest apart that two trials of one case are.
    differing: int
    widest: float
    varied: bool

    def margin(self, z: float, jump: float) -> float:
        return margin(z, self.standard_error, self.cases * self.trials, jump)


def margin(z: float, standard_error: float, pairs: float, jump: float) -> float:
    """Shaped as Bernstein's bound. The second term allows for jumps too rare to have shown in the standard error."""
    return z * standard_error + jump * z * z / (2 * pairs)


@lru_cache(maxsize=16_384)
def moments(values: Values) -> tuple[float, float, float, float]:
    """The mean, the squared standard error of that mean, the lowest and the highest."""
    count, lowest, highest = len(values), min(values), max(values)
    if lowest == highest:
        return lowest, 0.0, lowest, highest
    mean = math.fsum(values) / count
    return mean, math.dist(values, (mean,) * count) ** 2 / (count * (count - 1)), lowest, highest


def change_of(baseline: Iterable[Values], candidate: Iterable[Values]) -> Change | None:
    """Over the cases that both sides measured. None if there are none."""
    cases = trials = differing = 0
    variance = widest = 0.0
    differences, unrepeated = [], []
    for (old, new), alike in Counter(zip(baseline, candidate, strict=True)).items():
        if not (old and new):
            continue
        before, old_variance, old_lowest, old_highest = moments(old)
        after, new_variance, new_lowest, new_highest = moments(new)
        pairs = min(len(old), len(new))
        cases += alike
        trials += alike * pairs
        differing += alike * (before != after)
        variance += alike * (old_variance + new_variance)
        widest = max(widest, new_highest - old_lowest, old_highest - new_lowest)
        differences.append(alike * (after - before))
        if pairs == 1:
            unrepeated.append((after - before, alike))
    if not cases:
        return None
    mean, varied = math.fsum(differences) / cases, variance > 0
    # One trial cannot tell chance from a true difference between cases, so all of it is taken as chance.
    variance += math.fsum(alike * (each - mean) ** 2 for each, alike in unrepeated) * cases / max(1, cases - 1)
    return Change(cases, mean, math.sqrt(variance) / cases, trials / cases, differing, widest, varied)
