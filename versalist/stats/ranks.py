"""The exact rank-sum test, with ties. Where there are only two values, it is Fisher's exact test."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache


def chance_of_ranking_as_low(sample: Sequence[float], others: Sequence[float]) -> float:
    """One-sided: how often a random `len(sample)` of all the values would rank as low as the sample does."""
    own, ties = Counter(sample), sorted(Counter([*sample, *others]).items())
    counts = tuple(count for _, count in ties)
    observed = sum(rank * own[value] for rank, (value, _) in zip(_doubled_ranks(counts), ties, strict=True))
    return _lower_tail(counts, len(sample), observed)


def _doubled_ranks(counts: tuple[int, ...]) -> list[int]:
    """Tied values share the mean of their ranks, which is whole once doubled."""
    ranks, below = [], 0
    for count in counts:
        ranks.append(2 * below + count - 1)
        below += count
    return ranks


@lru_cache(maxsize=16_384)
def _lower_tail(counts: tuple[int, ...], size: int, observed: int) -> float:
    """`ways[k]` is one large integer that holds, a field apiece, the number of ways for k values to reach each sum."""
    width = sum(counts) + 1
    up_to_observed = (1 << (observed + 1) * width) - 1
    ways = [1] + [0] * size
    for rank, count in zip(_doubled_ranks(counts), counts, strict=True):
        for _ in range(count):
            for taken in range(size, 0, -1):
                ways[taken] += (ways[taken - 1] << rank * width) & up_to_observed
    # Dividing by 2^width - 1 leaves the sum of the fields.
    return ways[size] % ((1 << width) - 1) / math.comb(sum(counts), size)
