"""Simulates comparisons of a change that has no true effect. Seeded, so the figures repeat."""

import random
from collections import Counter
from fractions import Fraction
from typing import NamedTuple

from governance.deciding.policy import Evidence, apply_policy
from versalist.stats.paired import mean_difference, sign_flip_test


class Rates(NamedTuple):
    promoted: float
    beyond_noise: float


def rates_for(flaky_cases: int, *, trials: int, comparisons: int) -> Rates:
    """On both sides, every trial of every case passes with a chance of one half."""
    chance, promoted, beyond_noise = random.Random(0), 0, 0
    for _ in range(comparisons):
        passes = Counter(
            chance.getrandbits(trials).bit_count() - chance.getrandbits(trials).bit_count() for _ in range(flaky_cases)
        )
        differences = Counter({Fraction(more, trials): cases for more, cases in passes.items()})
        gain, nothing = 100 * mean_difference(differences), Fraction(0)
        worst = max(nothing, -100 * min(differences))
        evidence = Evidence(flaky_cases, gain, max(nothing, -gain), worst, cost=nothing, latency=nothing)
        promoted += apply_policy(evidence).outcome == "promote"
        beyond_noise += gain > 0 and sign_flip_test(differences).is_beyond_noise
    return Rates(promoted / comparisons, beyond_noise / comparisons)
