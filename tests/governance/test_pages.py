"""What the pages say when they are out of date, or when nothing could be scored, and what the audit log names."""

import csv
import io

import pytest

from tests.governance.test_releases import make_costly
from tests.support.governance import API, promote, register
from tests.support.model_server import failure
from tests.support.people import error_of, ok

pytestmark = pytest.mark.once


def test_a_review_of_an_outdated_decision_is_refused(loop, model):
    make_costly(model)
    amendment = loop.propose()
    outdated = loop.compare(amendment)["decision"]
    path, approval = f"/decisions/{outdated['id']}/review", {"approve": True, "reason": "Fine"}
    running = ok(register(loop.owner, amendment, loop.challenge))
    assert error_of(loop.admin.post(API + path, approval)) == (409, "REVIEW_OUTDATED")
    loop.owner.execute(running["candidate_episode_id"])
    page = loop.admin.submit(f"/governance{path}", approve="", reason="Fine").text
    assert "There is a newer comparison" in page and "Approved." not in page

    latest = loop.read(amendment)["decision_id"]
    ok(loop.owner.post(f"{API}/amendments/{amendment['id']}/withdraw"))
    assert error_of(loop.admin.post(f"{API}/decisions/{latest}/review", approval)) == (409, "AMENDMENT_CLOSED")


def test_withdrawing_asks_first_and_doing_it_twice_is_no_error_page(loop):
    at = f"/governance/amendments/{loop.propose()['id']}"
    page = loop.owner.page(at)
    assert page.index("Withdraw…</summary>") < page.index(f"{at}/withdraw") < page.index("Withdraw it for good")
    loop.admin.submit(f"{at}/withdraw")
    again = loop.owner.client.post(f"{at}/withdraw", follow=True)
    assert again.status_code == 200 and "this has been withdrawn" in again.text


def test_a_comparison_that_scored_nothing_has_a_short_headline(loop, model):
    model.answer, amendment = lambda call: failure(400), loop.propose()
    comparison = loop.compare(amendment)
    ok(loop.owner.post(f"{API}/comparisons/{comparison['id']}/decision"))
    summary = loop.read(amendment)["summary"]
    assert len(summary.split()) <= 25 and "compare again" in summary.lower()


def test_the_audit_log_names_and_links_its_subjects(loop, model):
    make_costly(model)
    finding = loop.finding("text extra")
    amendment = loop.propose("Miss none.", finding)
    comparison = loop.compare(amendment)
    ok(loop.admin.post(f"{API}/decisions/{comparison['decision']['id']}/review", {"approve": True, "reason": "Fine"}))
    release = ok(promote(loop.admin, comparison["decision"]))
    hidden = loop.owner.start(loop.challenge, visibility="private")

    rows = list(csv.DictReader(io.StringIO(loop.admin.page("/company/audit", format="csv"))))
    named = {row["action"]: (row["subject_name"], row["subject_path"]) for row in rows}
    decided = ("Decision on skill v1 → v2", f"/governance/comparisons/{comparison['id']}")
    wanted = {
        "finding.saved": ("Finding on challenge, saved by owner", f"/governance/findings/{finding['id']}"),
        "amendment.proposed": ("Change to skill v1 → v2", f"/governance/amendments/{amendment['id']}"),
        "comparison.registered": ("Comparison of skill v1 → v2", decided[1]),
        "decision.recorded": decided,
        "review.approved": decided,
        "release.promote": ("Release 1: skill v1 → v2", f"/governance/releases/{release['id']}"),
    }
    assert {action: named[action] for action in wanted} == wanted
    assert named["run.started"][1] == f"/runs/{finding['episode_id']}"
    page = loop.admin.page("/company/audit")
    assert all(f'<a href="{link}">{name}</a>' in page for name, link in wanted.values())
    assert hidden in page and f"/runs/{hidden}" not in page
