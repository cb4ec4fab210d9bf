from dataclasses import replace
from fractions import Fraction

import pytest

from governance.deciding.policy import Evidence, apply_policy
from tests.support.no_effect import rates_for

GOOD = Evidence(20, Fraction(10), Fraction(0), Fraction(0), Fraction(0), Fraction(0))
HAIR = Fraction(1, 10**12)


def outcome(**changes):
    return apply_policy(replace(GOOD, **changes)).outcome


@pytest.mark.parametrize(
    ("name", "limit", "worse", "on_a_miss"),
    [
        ("cases", 5, -1, "manual_review"),
        ("improvement", 3, -HAIR, "reject"),
        ("dimension_regression", 2, HAIR, "reject"),
        ("worst_case_regression", 5, HAIR, "reject"),
        ("cost", 20, HAIR, "manual_review"),
        ("latency", 25, HAIR, "manual_review"),
        ("drop_rate", Fraction(1, 100), HAIR, "manual_review"),
    ],
)
def test_each_limit_just_inside_on_and_just_outside(name, limit, worse, on_a_miss):
    outcomes = [outcome(**{name: value}) for value in (limit - worse, limit, limit + worse)]
    assert outcomes == ["promote", "promote", on_a_miss]


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"worst_case_regression": 6, "void_trials": 1, "cases": 1}, "reject"),
        ({"improvement": 0, "void_trials": 1}, "manual_review"),
        ({"dimension_regression": 9, "unscored_cases": 1}, "manual_review"),
        ({"improvement": 0, "cost": None}, "manual_review"),
        ({"improvement": 0, "cost": 99}, "reject"),
        ({"drop_rate": None}, "manual_review"),
        ({"cases": 0, "improvement": None, "worst_case_regression": None}, "manual_review"),
    ],
)
def test_the_rules_apply_in_order(changes, expected):
    assert outcome(**changes) == expected


@pytest.mark.parametrize("flaky_cases", [5, 20, 100])
def test_a_change_with_no_effect_seldom_passes_as_beyond_noise(flaky_cases):
    assert rates_for(flaky_cases, trials=1, comparisons=1_000).beyond_noise <= 0.05
