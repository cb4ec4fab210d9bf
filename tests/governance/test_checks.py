"""What a decision makes of critical cases, of a dimension where lower is better, and of void trials."""

import itertools
from collections import defaultdict

import pytest

from tests.governance.conftest import answer_by_skill
from tests.support.governance import API, promote
from tests.support.model_server import failure
from tests.support.people import EXACT, echo_cases, error_of

pytestmark = pytest.mark.once


def check(decision, name):
    return next(((each["value"], each["passed"]) for each in decision["checks"] if each["name"] == name), None)


def with_critical_first_case(loop):
    first, *others = echo_cases(10)
    loop.owner.challenge([first | {"critical": True, "private": True}, *others])


def test_a_critical_case_rejects_though_the_baseline_failed_it_too(loop):
    without = loop.decision("Miss 1")
    assert (without["outcome"], check(without, "critical_cases")) == ("promote", None)
    with_critical_first_case(loop)
    amendment = loop.propose("Miss 1 still")
    failed, passed = loop.compare(amendment)["decision"], loop.decision("Miss 2")
    assert (failed["outcome"], check(failed, "critical_cases")) == ("reject", (1, False))
    assert loop.read(amendment)["summary"] == "Do not release: it failed 1 critical case."
    assert (passed["outcome"], check(passed, "critical_cases")) == ("promote", (0, True))


def test_a_void_trial_of_a_critical_case_cannot_be_waived(loop, model):
    with_critical_first_case(loop)
    answered = iter([True])

    def answer(call):
        is_void = (call.user, call.system) == ("text 1", "Miss none.") and not next(answered, False)
        return failure(400) if is_void else answer_by_skill(call)

    model.answer = answer
    amendment = loop.propose()
    decision = loop.compare(amendment, trials=2)["decision"]
    assert (decision["outcome"], check(decision, "critical_cases")) == ("manual_review", (1, False))
    approval = loop.admin.post(f"{API}/decisions/{decision['id']}/review", {"approve": True, "reason": "Surely"})
    assert (error_of(approval), promote(loop.admin, decision).status_code) == ((409, "CRITICAL_CASE_UNSCORED"), 409)
    page = loop.admin.page(f"/governance/amendments/{amendment['id']}")
    assert "no approval can waive" in page and 'name="approve"' not in page


def test_a_rise_where_lower_is_better_is_the_dimensions_regression(loop):
    def decision_with(pattern):
        unwanted = {
            "id": "unwanted",
            "max_score": 0.1,
            "better": "lower",
            "scorer": {"kind": "regex", "pattern": pattern},
        }
        loop.owner.challenge(echo_cases(10), [EXACT, unwanted])
        decision = loop.decision(f"Mind {pattern}.")
        return decision["outcome"], check(decision, "dimension_regression")

    assert decision_with("text") == ("reject", (50, False))
    assert decision_with("idea") == ("promote", (0, True))


def test_a_gain_that_void_trials_could_undo_does_not_pass_the_noise_gate(loop, model):
    asked = defaultdict(itertools.count)

    def answer(call):
        if next(asked[call.user, call.system]) == 0:
            return call.user
        return failure(400) if "none" in call.system else "wrong"

    model.answer, amendment = answer, loop.propose()
    decision = loop.compare(amendment, trials=2, max_trials=2)["decision"]
    assert (decision["outcome"], decision["delta"], decision["beyond_noise"]) == ("manual_review", 50, False)
    assert "the void trials could undo it" in [gate["value"] for gate in loop.read(amendment)["gates"]]
