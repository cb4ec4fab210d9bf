"""Which findings a comparison counts, and which a release closes."""

import pytest

from tests.support.governance import API, approve_model, promote, proposed
from tests.support.people import ok


def statuses(loop, *findings):
    found = {each["id"]: each["status"] for each in ok(loop.admin.get(f"{API}/findings"))["items"]}
    return [found[finding["id"]] for finding in findings]


def counted(loop, amendment):
    gates = {gate["name"]: gate["value"] for gate in loop.read(amendment)["gates"]}
    return gates["cases"], gates["findings_pass"]


def test_a_release_closes_only_its_own_skills_findings(loop):
    def finding_without_a_skill(text):
        run = loop.owner.run(loop.challenge)
        source = {"episode_id": run["id"], "gold_item_id": run["steps"][0]["gold_item_id"]}
        return ok(loop.owner.post(f"{API}/findings", source | {"input": text, "expected": text}))

    findings = [loop.finding("text extra"), finding_without_a_skill("named"), finding_without_a_skill("unnamed")]
    assert loop.owner.client.delete(f"/api/episodes/{findings[0]['episode_id']}").status_code < 300
    other = loop.owner.skill("Miss 1 2 3", slug="other")
    assert findings[0]["id"] not in loop.owner.page("/skill-bundles/other/propose")
    ok(promote(loop.admin, loop.compare(proposed(loop.owner, other, "Miss none.", *findings[:2]))["decision"]))
    assert statuses(loop, *findings) == ["open", "closed", "open"]
    ok(promote(loop.admin, loop.decision()))
    assert statuses(loop, *findings) == ["closed", "closed", "open"]


def test_a_dismissed_finding_is_left_out(loop):
    kept, dismissed = loop.finding("text extra"), loop.finding("text hard")
    amendment = loop.propose("Miss hard", kept, dismissed)
    loop.owner.submit(f"/governance/findings/{dismissed['id']}/dismiss")
    loop.compare(amendment)
    assert counted(loop, amendment) == ("11", "1 of 1 pass")
    assert dismissed["id"] not in loop.owner.page(f"/governance/amendments/{amendment['id']}")


def test_a_case_that_was_saved_twice_counts_once(loop):
    twice = [loop.finding("text extra") for _ in range(2)]
    amendment = loop.propose("Miss none.", *twice)
    decision = loop.compare(amendment)["decision"]
    assert counted(loop, amendment) == ("11", "1 of 1 pass")
    ok(promote(loop.admin, decision))
    assert statuses(loop, *twice) == ["closed", "closed"]


@pytest.mark.parametrize(("expected", "status"), [("text extra", "closed"), ("something else", "open")])
def test_two_authors_findings_are_one_case_and_only_what_passed_closes(loop, teammate, model, expected, status):
    loop.admin.provider(model, name="shared", shared=True)
    approve_model(loop.admin, "shared/echo")
    first = loop.finding("text extra", by=teammate)
    later = loop.failed_step() | {"input": "text extra", "expected": expected, "critical": True}
    second = ok(loop.owner.post(f"{API}/findings", later))
    told = [first["id"] in each.page(f"/governance/findings/{second['id']}") for each in (loop.owner, loop.admin)]
    assert told == [False, status == "open"]
    decision = loop.decision(model_id="shared/echo")
    checks = {check["name"]: check["value"] for check in decision["checks"]}
    assert (checks["cases"], checks["critical_cases"], decision["outcome"]) == (11, 0, "promote")
    ok(promote(loop.admin, decision))
    assert statuses(loop, first, second) == ["closed", status]


def test_a_critical_finding_that_repeats_an_ordinary_case_counts_once_and_must_pass(loop):
    ok(loop.owner.post(f"{API}/findings", loop.failed_step() | {"critical": True}))
    decisions = [loop.decision(content) for content in ("Miss 1", "Miss 2")]
    checks = [{check["name"]: check["value"] for check in each["checks"]} for each in decisions]
    assert [(each["cases"], each["critical_cases"]) for each in checks] == [(10, 1), (10, 0)]
    assert [each["outcome"] for each in decisions] == ["reject", "promote"]
