"""Trying again buys no luck."""

import pytest

from tests.governance.conftest import answer_by_skill
from tests.support.governance import API, compared, promote, proposed, register, statement_of
from tests.support.model_server import failure
from tests.support.people import echo_cases, error_of, ok
from versalist.formats.skills.bundles import BundleFile

pytestmark = pytest.mark.once

APPROVAL = {"approve": True, "reason": "The first try was at fault"}


def test_a_pass_on_easier_cases_needs_review_and_the_release_shows_the_rejection(loop):
    rejected = loop.compare(loop.propose("Miss 9"))
    easy = loop.owner.challenge(echo_cases(5), slug="easy", visibility="private")
    body = {"skill_bundle_id": loop.skill["id"], "base_version_id": loop.skill["version_id"], "rationale": "Again"}
    disguised = {"proposed_content": " Miss\u00a0\n9 \u200b", "files": [BundleFile("notes.md", b"New").to_json()]}
    amendment = ok(loop.owner.post(f"{API}/amendments", body | disguised))
    decision = compared(loop.owner, amendment, easy)["decision"]
    assert all(check["passed"] for check in decision["checks"])
    assert (decision["outcome"], loop.read(amendment)["status"]) == ("manual_review", "needs_review")
    assert "1 other comparison of the same text did not pass" in loop.read(amendment)["summary"]
    assert error_of(promote(loop.admin, decision)) == (409, "RELEASE_REFUSED")

    ok(loop.admin.post(f"{API}/decisions/{decision['id']}/review", APPROVAL))
    release = ok(promote(loop.admin, decision))
    statement = statement_of(release["package"])
    assert [each["outcome"] for each in statement["same_text_attempts"]] == ["reject", "manual_review"]
    assert statement["waivers"]
    page = loop.admin.page(f"/governance/releases/{release['id']}")
    assert f"/governance/comparisons/{rejected['id']}" in page and "Under another change" in page


def test_a_pass_is_blocked_by_a_later_rejection_of_a_copy_of_its_change(loop):
    easy, first = loop.owner.challenge(echo_cases(5), slug="easy"), loop.propose("Miss 9")
    passed = compared(loop.owner, first, easy)["decision"]
    assert (loop.decision("Miss 8")["outcome"], loop.read(first)["status"]) == ("reject", "ready")
    assert (loop.decision("Miss  9")["outcome"], loop.read(first)["status"]) == ("reject", "blocked")
    assert "Later rejection" in loop.read(first)["summary"]
    assert error_of(promote(loop.admin, passed)) == (409, "RELEASE_REFUSED")

    again = compared(loop.owner, first, easy)["decision"]
    ok(loop.admin.post(f"{API}/decisions/{again['id']}/review", APPROVAL))
    ok(promote(loop.admin, again))


def test_a_comparison_cut_short_on_a_loss_undoes_an_approval_that_followed_a_rejection(loop, model):
    easy, amendment = loop.owner.challenge(echo_cases(5), slug="easy"), loop.propose("Miss 9")
    loop.compare(amendment)
    ok(loop.admin.post(f"{API}/decisions/{compared(loop.owner, amendment, easy)['decision']['id']}/review", APPROVAL))
    before = len(model.calls)
    model.answer = lambda call: failure(401) if len(model.calls) > before + 20 else answer_by_skill(call)
    assert (loop.compare(amendment)["status"], loop.read(amendment)["status"]) == ("failed", "needs_review")


def test_a_check_that_the_trials_left_open_is_unsettled_and_not_failed(loop):
    amendment = loop.propose("Miss 2 3 4 5")
    comparison = loop.compare(amendment, max_trials=1)
    gate = next(each for each in loop.read(amendment)["gates"] if each["name"] == "improvement")
    assert (gate["state"], gate["passed"]) == ("unsettled", False)
    assert "Not settled" in loop.admin.page(f"/governance/comparisons/{comparison['id']}")


@pytest.mark.parametrize("first", ["cancelled", "still running", "unsettled"])
def test_a_pass_beside_an_attempt_that_did_not_pass_needs_review(loop, model, first):
    attempt = ok(register(loop.owner, loop.propose(), loop.challenge))
    if first == "cancelled":
        ok(loop.owner.post(f"{API}/comparisons/{attempt['id']}/cancel"))
    elif first == "unsettled":
        model.answer = lambda call: failure(400) if call.user == "text 9" else answer_by_skill(call)
        loop.owner.execute(attempt["candidate_episode_id"])
        model.answer = answer_by_skill
    assert loop.decision()["outcome"] == "manual_review"


def test_a_rejection_stays_one_and_other_texts_and_skills_start_afresh(loop, model):
    model.answer = lambda call: "no idea"
    assert [loop.decision()["outcome"] for _ in range(2)] == ["reject", "reject"]
    model.answer = answer_by_skill
    other_skill = proposed(loop.owner, loop.owner.skill("Miss 1 2 3", slug="other"), "Miss none.")
    decisions = [loop.compare(other_skill)["decision"], loop.decision("Miss no case."), loop.decision("Miss no case.")]
    assert [each["outcome"] for each in decisions] == ["promote"] * 3
