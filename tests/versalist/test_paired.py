import math
import random
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from versalist.stats.paired import PairedTest, difference_interval, sign_flip_test
from versalist.utils.text import format_p_value, signed

RATES = [step / 20 for step in range(1, 20, 2)]
STUDENTS_POINT = {size: stats.t.ppf(0.975, size - 1) for size in (50, 100, 200)}


def flips(wins, losses, ties=0):
    return +Counter({Fraction(1): wins, Fraction(-1): losses, Fraction(0): ties})


def interval_of(differences):
    return difference_interval(Counter(differences), sign_flip_test(Counter(differences)))


def assert_agrees_with_the_test(differences):
    low, high = interval_of(differences)
    assert (low > 0 or high < 0) if sign_flip_test(Counter(differences)).is_beyond_noise else low < 0 < high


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
    low, high = interval_of(differences)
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
    low, high = interval_of(differences)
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
                low, high = interval_of(counts)
                held.append(low <= after - before <= high)
    assert sum(held) / len(held) >= 0.93


def test_no_count_of_wins_and_losses_has_an_interval_that_contradicts_its_test_or_is_too_wide():
    for size in (*range(1, 13), 20, 50, 100, 200):
        for wins in range(min(size, 30) + 1):
            for losses in range(min(size - wins, wins) + 1):
                differences = flips(wins, losses, size - wins - losses)
                assert_agrees_with_the_test(differences)
                if size >= 50 and wins + losses >= size / 10:
                    low, high = interval_of(differences)
                    spread = np.std([float(each) for each in differences.elements()], ddof=1) / math.sqrt(size)
                    assert high - low <= 1.5 * 2 * STUDENTS_POINT[size] * spread


@given(st.lists(st.fractions(Fraction(-1, 4), 1, max_denominator=20), max_size=25), st.integers(1, 300), st.booleans())
def test_nor_do_partial_scores(differing, ties, mirrored):
    assert_agrees_with_the_test([-each if mirrored else each for each in differing] + [Fraction(0)] * ties)


def test_a_p_value_on_the_limit_is_beyond_noise_and_leaves_out_zero():
    test = PairedTest(0.025, is_exact=False)
    assert test.is_beyond_noise and difference_interval(flips(3, 1, 96), test)[0] > 0


def test_rounding_moves_no_figure_across_its_limit():
    assert [format_p_value(p) for p in (0.0496, 0.0503, 0.0625)] == ["= 0.05", "> 0.05", "= 0.062"]
    assert [signed(bound) for bound in (0.02, -0.004, 0, 8.44)] == ["+0.02", "-0.004", "0.0", "+8.4"]


@pytest.mark.parametrize(("size", "trials"), [(5, 3), (10, 1), (30, 3), (100, 1), (100, 3), (1_000, 1)])
def test_equal_agents_are_called_different_at_most_one_time_in_twenty(size, trials):
    chance, called = np.random.default_rng(size), 0
    for rates in chance.uniform(0.05, 0.95, (2_000, size)):
        steps, cases = np.unique(chance.binomial(trials, rates) - chance.binomial(trials, rates), return_counts=True)
        differences = Counter({Fraction(int(step), trials): int(n) for step, n in zip(steps, cases, strict=True)})
        called += sign_flip_test(differences).is_beyond_noise
    assert called / 2_000 <= 0.05
