"""How often equal agents are called different, and how often the interval holds the truth. Seeded."""

from collections import Counter
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from versalist.stats.paired import difference_interval, sign_flip_test

_COMPARISONS = 10_000


def main() -> None:
    for trials in (1, 3):
        for cases in (5, 20, 50, 200):
            chance, called_different, covered = np.random.default_rng(cases), 0, 0
            for _ in range(_COMPARISONS):
                rates = chance.uniform(0.05, 0.95, cases)
                equal = _differences(chance.binomial(trials, rates) - chance.binomial(trials, rates), trials)
                called_different += sign_flip_test(equal).is_beyond_noise
                old, new = chance.uniform(0.05, 0.95, 2)
                apart = _differences(chance.binomial(trials, new, cases) - chance.binomial(trials, old, cases), trials)
                low, high = difference_interval(apart, sign_flip_test(apart))
                covered += low <= new - old <= high
            print(
                f"{cases} cases, {trials} trials: {called_different / _COMPARISONS:.1%} of equal agents called "
                f"different, {covered / _COMPARISONS:.1%} of intervals hold the truth"
            )


def _differences(more_passes: NDArray[np.int64], trials: int) -> Counter[Fraction]:
    return Counter({Fraction(more, trials): cases for more, cases in Counter(more_passes.tolist()).items()})


if __name__ == "__main__":
    main()
