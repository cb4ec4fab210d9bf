"""95% intervals for one run's score."""

import math

Z_95 = 1.959963984540054


# A small sample can look steadier than it is, so its variance is pulled toward the largest possible.
WORST_CASE_PSEUDO_CASES = 3


def wilson_interval(rate: float, size: float) -> tuple[float, float]:
    spread = Z_95**2 / size
    centre = (rate + spread / 2) / (1 + spread)
    margin = Z_95 * math.sqrt(rate * (1 - rate) / size + spread / (4 * size)) / (1 + spread)
    return max(0.0, centre - margin), min(1.0, centre + margin)


def mean_interval(count: int, total: float, total_of_squares: float) -> tuple[float, float]:
    """A 95% interval for the mean of scores between 0 and 1.

    It is Wilson's interval when every score is 0 or 1. Partial scores vary less than that,
    which counts as a larger sample.
    """
    mean = min(1.0, total / count)
    largest_variance = mean * (1 - mean)
    if largest_variance < 1e-12:
        return wilson_interval(mean, count)
    squared_deviations = max(0.0, total_of_squares - count * mean**2)
    variance = (squared_deviations + WORST_CASE_PSEUDO_CASES * largest_variance) / (count + WORST_CASE_PSEUDO_CASES)
    return wilson_interval(mean, count * largest_variance / variance)
