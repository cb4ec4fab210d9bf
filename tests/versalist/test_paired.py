import math
import random
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from versalist.stats.paired import difference_interval, sign_flip_test

RATES = [step / 20 for step in range(1, 20, 2)]


def flips(wins, losses, ties=0):
    return +Counter({Fraction(1): wins, Fraction(-1): losses, Fraction(0): ties})


def scipys_p(differences, **options):
    values = np.array([float(each) for each in differences])
    side = "less" if sum(differences) < 0 else "greater"
    return stats.permutation_test((values,), np.sum, permutation_type="samples", alternative=side, **options).pvalue


@given(st.integers(1, 3_000), st.integers(0, 3_000), st.integers(0, 50))
def test_wins_and_losses_get_the_exact_sign_test(wins, losses, ties):
    expected = stats.binomtest(max(wins, losses), wins + losses, alternative="greater").pvalue
    assert sign_flip_test(flips(wins, losses, ties)).p_value == pytest.approx(expected, rel=1e-6, abs=1e-300)


@given(st.lists(st.integers(-8, 8), min_size=2, max_size=10))
def test_partial_scores_get_the_exact_permutation_test(eighths):
    differences = [Fraction(each, 8) for each in eighths]
    test = sign_flip_test(Counter(differences))
    assert (test.is_exact, test.p_value) == (True, pytest.approx(scipys_p(differences, n_resamples=np.inf)))


@pytest.mark.parametrize("seed", range(4))
def test_continuous_scores_get_a_seeded_test(seed):
    chance = random.Random(seed)
    differences = [Fraction(chance.gauss(0.03, 0.2)) for _ in range(80)]
    test = sign_flip_test(Counter(differences))
    assert (test.is_exact, test) == (False, sign_flip_test(Counter(reversed(differences))))
    assert test.p_value == pytest.approx(scipys_p(differences, n_resamples=20_000, rng=1), abs=0.02)


@given(st.lists(st.fractions(-1, 1, max_denominator=50), min_size=1, max_size=120))
def test_an_interval_holds_the_mean_and_has_width(differences):
    low, high = difference_interval(Counter(differences))
    assert -1 <= low < high <= 1
    assert low - 1e-12 <= sum(differences) / len(differences) <= high + 1e-12


@given(
    st.integers(50, 400),
    st.lists(st.fractions(-1, 1, max_denominator=100).filter(bool), min_size=1, max_size=4),
    st.data(),
)
def test_from_fifty_cases_it_is_not_much_wider_than_students(size, sizes, data):
    differing = data.draw(st.integers(math.ceil(size / 10), size - 1))
    differences = [sizes[index % len(sizes)] for index in range(differing)] + [Fraction(0)] * (size - differing)
    low, high = difference_interval(Counter(differences))
    students = stats.ttest_1samp([float(each) for each in differences], 0).confidence_interval()
    assert high - low <= 1.5 * (students.high - students.low)


@pytest.mark.parametrize("size", [5, 10, 20, 50, 100, 200])
@pytest.mark.parametrize("trials", [1, 3])
def test_coverage(size, trials):
    chance, held = np.random.default_rng(size), []
    for before in RATES:
        for after in RATES:
            for passes in chance.binomial(trials, after, (20, size)) - chance.binomial(trials, before, (20, size)):
                counts = Counter({Fraction(step, trials): cases for step, cases in Counter(passes.tolist()).items()})
                low, high = difference_interval(counts)
                held.append(low <= after - before <= high)
    assert sum(held) / len(held) >= 0.93
