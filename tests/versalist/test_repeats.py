import random
from itertools import combinations
from statistics import fmean, pstdev

import pytest

from versalist.stats.ranks import chance_of_ranking_as_low
from versalist.stats.repeats import change_of


def test_the_rank_test_agrees_with_counting_every_split():
    chance = random.Random(0)
    for _ in range(100):
        size, levels = chance.randint(1, 5), chance.choice([2, 3, 100])
        values = [chance.randrange(levels) for _ in range(size + chance.randint(1, 5))]
        ranks = [sum(2 * (other < each) + (other == each) for other in values) for each in values]
        expected = fmean(sum(split) <= sum(ranks[:size]) for split in combinations(ranks, size))
        assert chance_of_ranking_as_low(values[:size], values[size:]) == pytest.approx(expected)


def test_on_two_values_it_is_fishers_test():
    # The lady tasting tea: three of four cups right.
    assert chance_of_ranking_as_low([0, 0, 0, 1], [0, 1, 1, 1]) == pytest.approx(17 / 70)


def test_the_standard_error_is_the_spread_of_the_mean_when_the_same_cases_are_run_again():
    chance = random.Random(0)

    def side(rates, trials):
        return [tuple(float(chance.random() < rate) for _ in range(trials)) for rate in rates]

    changes = [change_of(side([0, 0.5, 0.2, 1] * 3, 3), side([1, 0.5, 0.7, 1] * 3, 2)) for _ in range(1_500)]
    assert fmean(each.mean for each in changes) == pytest.approx(0.375, abs=0.01)
    claimed = fmean(each.standard_error**2 for each in changes) ** 0.5
    assert claimed == pytest.approx(pstdev(each.mean for each in changes), rel=0.06)
