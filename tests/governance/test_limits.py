"""The limits that admins set for a challenge."""

import pytest

from tests.support.governance import API, approve_model, compared, promote, proposed, register, statement_of
from tests.support.people import error_of, ok
from tests.support.tabs import open_tab

pytestmark = pytest.mark.once

LIMITS = f"{API}/challenges/challenge/limits"
PAGE = "/challenges/challenge/limits"


def test_limits_are_frozen_at_registration_and_signed(loop):
    ok(loop.admin.post(LIMITS, {"improvement": 60}))
    assert loop.decision("Miss few.")["outcome"] == "reject"
    ok(loop.admin.post(LIMITS, {"improvement": 40, "cost": 7.5}))
    amendment = loop.propose()
    comparison = ok(register(loop.owner, amendment, loop.challenge))
    ok(loop.admin.post(LIMITS, {"improvement": 90}))
    waiting = {gate["name"]: gate["limit"] for gate in loop.read(amendment)["gates"]}
    loop.owner.execute(comparison["candidate_episode_id"])
    decided = loop.read(amendment)
    assert waiting == {gate["name"]: gate["limit"] for gate in decided["gates"]}
    assert (waiting["improvement"], waiting["cost"]) == ("at least 40 points", "at most +7.50%")
    signed = statement_of(ok(promote(loop.admin, {"id": decided["decision_id"]}))["package"])["comparison"]["limits"]
    assert (signed["improvement"], signed["cost"], signed["latency"]) == (40, 7.5, 25)


@pytest.mark.parametrize("limits", [{"cases": 0}, {"cost": -1}, {"improvement": 101}, {"critical_cases": 1}])
def test_a_limit_that_makes_no_sense_is_named(owner, admin, limits):
    owner.challenge()
    refused = admin.post(LIMITS, limits)
    assert error_of(refused) == (400, "VALIDATION_ERROR") and next(iter(limits)) in refused.json()["error"]["message"]


def test_only_an_admin_sets_them_and_the_log_says_what_changed(owner, admin):
    owner.challenge()
    assert [owner.post(LIMITS, {"cost": 1}).status_code, owner.submit(PAGE, cost=1).status_code] == [403, 403]
    assert "Only an admin can change these" in owner.page(PAGE)
    assert list(open_tab(admin, PAGE).refused(hold_loss="101", cost="3").errors) == ["hold_loss"]
    open_tab(admin, PAGE).save(cost="2.5", latency="50")
    open_tab(admin, PAGE).save(latency="")
    assert [ok(owner.get(LIMITS))[name] for name in ("cost", "latency")] == [2.5, 25]
    log = admin.page("/company/audit", kind="policies")
    assert all(words in log for words in ("Release limits of challenge", "cost: 20 → 2.5", "latency: 50 → 25"))


def test_on_a_public_challenge_each_workspace_has_its_own(loop, stranger, model):
    challenge = loop.owner.challenge([{"input": "text 1", "expected": "text 1"}], visibility="public")
    ok(stranger.post(LIMITS, {"cases": 1}))
    stranger.provider(model), approve_model(stranger)
    theirs = compared(stranger, proposed(stranger, stranger.skill("Miss 1"), "Miss none."), challenge)["decision"]
    assert [each["checks"][0]["limit"] for each in (theirs, loop.decision())] == [1, 5]
