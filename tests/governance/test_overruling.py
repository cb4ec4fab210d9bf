"""An admin may overrule a rejection that rests only on lost cases."""

import json

import pytest

from tests.support.governance import API, promote, proposed, statement_of, verified
from tests.support.people import Person, echo_cases, error_of, ok
from tests.support.tabs import open_tab

pytestmark = pytest.mark.once

OVERRULING = {"approve": True, "reason": "Those cases are out of date"}


def overrule(admin, decision):
    return admin.post(f"{API}/decisions/{decision['id']}/review", OVERRULING)


def keyed_cases(**last):
    *first, ninth, tenth = (case | {"key": f"key-{at}"} for at, case in enumerate(echo_cases(10), 1))
    return [*first, ninth, tenth | last]


def test_the_package_names_waived_public_cases_and_counts_the_others(loop, tmp_path, capsys):
    loop.owner.challenge(keyed_cases(private=True))
    loop.finding("text saved")
    amendment = loop.propose("Miss 9 10 saved")
    decision = loop.compare(amendment)["decision"]
    assert (decision["outcome"], promote(loop.admin, decision).status_code) == ("reject", 409)
    at = f"/governance/amendments/{amendment['id']}"
    assert overrule(loop.owner, decision).status_code == 403 and "Overrule the" not in loop.owner.page(at)
    tab = open_tab(loop.admin, at, f"/governance/decisions/{decision['id']}/review")
    assert tab.save(reason="Out of date", approve="").status_code == 302
    read = loop.read(amendment)
    waived = [gate["name"] for gate in read["gates"] if gate["state"] == "waived"]
    assert (read["status"], waived) == ("ready", ["worst_case_regression"])

    release = ok(promote(loop.admin, decision))
    statement = statement_of(release["package"])
    assert (statement["decision"]["outcome"], statement["waivers"]) == ("reject", waived)
    public = [{"number": 9, "key": "key-9"}]
    assert statement["waived_cases"] == {"count": 3, "private": 1, "findings": 1, "public": public}
    page = loop.owner.page(f"/governance/releases/{release['id']}")
    assert all(words in page for words in ("Overruled by admin", "key-9", "1 private case", "1 finding"))
    printed = verified(loop.owner, release, tmp_path, capsys)
    assert "overruled the loss of 3 cases" in printed and "key-9" in printed
    assert "key-10" not in json.dumps(statement) + page + printed
    assert "review.overruled" in loop.admin.page("/company/audit", kind="decisions")


@pytest.mark.parametrize("hidden", ["the challenge", "the case"])
def test_a_key_that_teammates_may_not_read_is_not_signed(loop, hidden):
    loop.owner.challenge(keyed_cases())
    decision = loop.decision("Miss 10")
    ok(overrule(loop.admin, decision))
    loop.owner.challenge(
        keyed_cases(private=hidden == "the case"), visibility="workspace" if "case" in hidden else "private"
    )
    waived = statement_of(ok(promote(loop.admin, decision))["package"])["waived_cases"]
    assert waived == {"count": 1, "private": 1, "findings": 0, "public": []}


@pytest.mark.parametrize(("content", "last"), [("Miss 10", {"critical": True}), ("Miss 2 3 4 5 10", {})])
def test_a_critical_case_or_a_missing_gain_cannot_be_overruled(loop, content, last):
    loop.owner.challenge(keyed_cases(**last))
    amendment = loop.propose(content)
    decision = loop.compare(amendment)["decision"]
    assert (decision["outcome"], error_of(overrule(loop.admin, decision))) == ("reject", (409, "NOT_IN_REVIEW"))
    assert "Overrule" not in loop.admin.page(f"/governance/amendments/{amendment['id']}")


def test_an_author_cannot_overrule_for_themselves_while_there_is_another_admin(loop):
    other = Person("other", "Acme", "admin")
    decision = loop.compare(proposed(loop.admin, loop.skill, "Miss 9"))["decision"]
    assert [overrule(each, decision).status_code for each in (loop.admin, other, other)] == [403, 200, 409]
