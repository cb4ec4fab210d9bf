"""Rollbacks only go back, and what follows the current version follows them."""

import re
from unittest import mock

import pytest

from governance.models import Release
from governance.releasing import releases
from governance.releasing.rollbacks import Rollback
from tests.support.governance import API, promote, proposed, roll_back, statement_of
from tests.support.people import Person, error_of, ok
from tests.support.tabs import open_tab

pytestmark = pytest.mark.once


def release_text(loop, content, previous=None, *findings):
    amendment = proposed(loop.owner, loop.skill | {"version_id": loop.current_version_id()}, content, *findings)
    return ok(promote(loop.admin, loop.compare(amendment)["decision"], previous))


def roll_forward(admin, latest):
    """Stores a rollback of a rollback, as version 0.1 did."""
    undone = Release.objects.get(id=latest["id"])
    with mock.patch.object(
        releases, "next_rollback", return_value=Rollback(undone, undone.replaced_version, undone.number)
    ):
        return ok(roll_back(admin, latest))


@pytest.fixture
def third(loop):
    return release_text(loop, "Miss none.", release_text(loop, "Miss 1 2"))


def test_rollbacks_walk_back_one_version_at_a_time(loop, third):
    second = ok(roll_back(loop.admin, third))
    assert "Sign, and restore v1" in loop.admin.page(f"/governance/releases/{second['id']}")
    first = ok(roll_back(loop.admin, second))
    assert [(each["replaced_version"], each["version"]) for each in (second, first)] == [(3, 2), (2, 1)]
    assert statement_of(first["package"])["amendment"]["id"] == first["amendment_id"] != third["amendment_id"]
    assert error_of(roll_back(loop.admin, first)) == (409, "RELEASE_REFUSED")
    assert loop.current_version_id() == loop.skill["version_id"]
    assert [each["status"] for each in ok(loop.owner.get(f"{API}/amendments"))["items"]] == ["rolled_back"] * 2
    page = loop.admin.page(f"/governance/releases/{first['id']}")
    assert "as far back as it goes" in page and "Roll back…" not in page


@pytest.mark.parametrize("withdrawn", [False, True])
def test_a_version_comes_back_only_by_a_promotion(loop, model, withdrawn):
    amendment = loop.propose()
    passed = loop.compare(amendment)["decision"]
    undone = ok(roll_back(loop.admin, ok(promote(loop.admin, passed))))
    if not withdrawn:
        model.answer = lambda call: "no idea" if "none" in call.system else call.user
    latest = loop.compare(amendment)["decision"]
    if withdrawn:
        ok(loop.owner.post(f"{API}/amendments/{amendment['id']}/withdraw"))
    tried = [roll_back(loop.admin, undone), promote(loop.admin, passed, undone), promote(loop.admin, latest, undone)]
    assert [each.status_code for each in tried] == [409] * 3
    assert loop.read(amendment)["status"] == ("withdrawn" if withdrawn else "rejected")
    assert loop.current_version_id() == loop.skill["version_id"]


def test_a_version_that_was_brought_back_can_be_rolled_back_again(loop, third):
    again = ok(promote(loop.admin, {"id": third["decision_id"]}, ok(roll_back(loop.admin, third))))
    assert (again["version"], ok(roll_back(loop.admin, again))["version"]) == (3, 2)


def test_a_stored_rollback_of_a_rollback_is_walked_back(loop, third):
    forward = roll_forward(loop.admin, ok(roll_back(loop.admin, third)))
    second = ok(roll_back(loop.admin, forward))
    first = ok(roll_back(loop.admin, second))
    assert [each["version"] for each in (forward, second, first)] == [3, 2, 1]
    assert roll_back(loop.admin, first).status_code == 409


def test_a_version_that_came_back_unchecked_is_not_restored(loop):
    forward = roll_forward(loop.admin, ok(roll_back(loop.admin, release_text(loop, "Miss 1 2"))))
    assert ok(roll_back(loop.admin, release_text(loop, "Miss none.", forward)))["version"] == 1


def test_each_rollback_reopens_what_its_promotion_closed(loop):
    def open_ids():
        return {each["id"] for each in ok(loop.owner.get(f"{API}/findings", status="open"))["items"]}

    early, late = loop.finding("text extra"), loop.finding("other 1")
    latest = release_text(loop, "Miss none.", release_text(loop, "Miss 1 2"))
    seen = [open_ids()]
    for _ in range(2):
        latest = ok(roll_back(loop.admin, latest))
        seen.append(open_ids())
    assert seen == [set(), {late["id"]}, {early["id"], late["id"]}]


def test_the_run_form_selects_the_current_version(loop):
    def selected():
        return open_tab(loop.owner, "/challenges/challenge/run")["skill"]

    loop.propose("A draft")
    assert selected() == loop.skill["version_id"]
    release = release_text(loop, "Miss none.")
    assert selected() == release["version_id"]
    ok(roll_back(loop.admin, release))
    assert selected() == loop.skill["version_id"]
    assert loop.owner.run(loop.challenge, skill_bundle_id=loop.skill["id"])["skill_version"] == 1


def test_the_second_of_two_admins_is_told_who_signed(loop):
    def sign(admin, **fields):
        page = admin.client.post("/governance/releases/new", fields, follow=True)
        return page.status_code, page.request["PATH_INFO"], re.sub(r"\s+", " ", page.text)

    other, amendment = Person("other", "Acme", "admin"), loop.propose()
    decision = loop.compare(amendment)["decision"]
    release = ok(promote(loop.admin, decision))
    status, path, text = sign(other, action="promote", decision_id=decision["id"])
    assert (status, path) == (200, f"/governance/amendments/{amendment['id']}")
    assert "Nothing was signed. admin released v2 after you opened the page." in text and "See the release" in text

    undone = ok(roll_back(loop.admin, release))
    status, path, text = sign(other, action="rollback", previous_release_id=release["id"])
    assert (status, path) == (200, f"/governance/releases/{undone['id']}") and "admin rolled back to v1" in text
