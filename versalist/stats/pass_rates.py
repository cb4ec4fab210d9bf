"""How often a case passes in k trials."""

import math


def pass_at_k(passed: int, scored: int, k: int) -> float:
    """The chance that at least one of k trials, drawn from those scored, passed."""
    return 1 - math.comb(scored - passed, k) / math.comb(scored, k)


def pass_all_k(passed: int, scored: int, k: int) -> float:
    """pass^k: the chance that all k passed."""
    return math.comb(passed, k) / math.comb(scored, k)
