import random
from fractions import Fraction
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from versalist.stats.arithmetic import exact, percentage
from versalist.stats.intervals import mean_interval
from versalist.stats.pass_rates import pass_all_k, pass_at_k

SIZES = (5, 10, 20, 50, 100, 200)
RATES = [step / 20 for step in range(1, 20)]


def interval_of(scores):
    return mean_interval(len(scores), sum(scores), sum(score**2 for score in scores))


def test_ten_of_ten():
    assert [round(100 * bound, 1) for bound in interval_of([1] * 10)] == [72.2, 100]


@given(st.integers(1, 500), st.data())
def test_pass_or_fail_scores_get_wilsons_interval(size, data):
    passed = data.draw(st.integers(0, size))
    expected = stats.binomtest(passed, size).proportion_ci(method="wilson")
    assert mean_interval(size, passed, passed) == pytest.approx(tuple(expected), abs=1e-9)


@given(st.lists(st.floats(0, 1), min_size=1, max_size=50))
def test_an_interval_holds_the_mean_and_has_width(scores):
    low, high = interval_of(scores)
    assert 0 <= low < high <= 1
    assert low - 1e-9 <= sum(scores) / len(scores) <= high + 1e-9


@pytest.mark.parametrize("size", SIZES)
def test_coverage_with_partial_scores(size):
    chance, held = random.Random(size), []
    for rate in RATES:
        for _ in range(60):
            low, high = interval_of([sum(chance.random() < rate for _ in range(3)) / 3 for _ in range(size)])
            held.append(low <= rate <= high)
    assert sum(held) / len(held) >= 0.93


def test_percentages_are_exact():
    assert percentage(Fraction(4), Fraction(6)) == 66.7
    assert percentage(Fraction(1), Fraction(16)) == 6.3
    assert 100 * (exact(0.6) - exact(0.4)) == 20


@given(st.lists(st.booleans(), min_size=1, max_size=7), st.data())
def test_pass_rates_agree_with_counting(trials, data):
    k = data.draw(st.integers(1, len(trials)))
    draws = list(combinations(trials, k))
    assert pass_at_k(sum(trials), len(trials), k) == pytest.approx(sum(map(any, draws)) / len(draws))
    assert pass_all_k(sum(trials), len(trials), k) == pytest.approx(sum(map(all, draws)) / len(draws))
