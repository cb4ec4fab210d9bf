import json
import time

from playwright.sync_api import expect

from tests.governance.conftest import answer_by_skill
from tests.support.browser import press, sign_in, watched_page
from tests.support.model_server import completion
from tests.support.people import echo_cases


def test_from_a_failed_case_to_a_signed_release_and_back(browser, page, site, model, tmp_path):
    def costlier_fix(call):
        time.sleep(0.1)
        usage = {"prompt_tokens": 30 if "none" in call.system else 10, "completion_tokens": 1}
        return completion(answer_by_skill(call), usage)

    model.answer = costlier_fix
    admin, owner = (site.account(f"release-{role}", "--company", "Releases") for role in ("admin", "owner"))
    owner.provider(model.url)
    skill = owner.post("/api/skills/registry", {"slug": "sorter", "content": "Miss 1 2 3 4 5 6"})
    run = owner.finished(owner.start(owner.challenge(echo_cases(8)), comparison_role=None, skill_bundle_id=skill["id"]))

    sign_in(page, owner)
    page.goto(f"{site.url}/runs/{run['id']}?step=1")
    press(page, "Save as a test case")
    expect(page.get_by_label("Input")).to_have_value("text 1")
    page.get_by_label("Note").fill("It gave up")
    press(page, "Save")
    press(page, "Propose a fix")
    expect(page.get_by_label("It gave up")).to_be_checked()
    page.get_by_label("Proposed instructions").fill("Miss none")
    expect(page.locator("#diff ins")).to_have_text("Miss none")
    page.get_by_label("Rationale").fill("Stop missing")
    press(page, "Propose")
    press(page, "Compare with v1")
    expect(page.get_by_text("None of your models is an approved")).to_be_visible()
    admin.post("/api/v1/models/approvals", {"model_id": "local/echo", "snapshot_date": "2026-01-01"})
    page.reload()
    expect(page.get_by_text("with 1 finding")).to_be_visible()
    press(page, "Register and run")
    expect(page.get_by_text("The candidate is better by 75 points")).to_be_visible()
    press(page, "Go to the next step")
    expect(page.get_by_text("Only an admin can settle a review.")).to_be_visible()

    with watched_page(browser) as desk:
        sign_in(desk, admin)
        desk.goto(f"{site.url}/governance")
        press(desk, "Review")
        desk.get_by_label("Reason").fill("The gain is worth it")
        press(desk, "Approve")
        press(desk, "Sign and release")
        for name, link in (("package", "Download the package"), ("keys", "Download the public keys")):
            with desk.expect_download() as download:
                press(desk, link)
            download.value.save_as(tmp_path / name)
        verified = site.cli("verify", str(tmp_path / "package"), "--public-key", str(tmp_path / "keys"), "--json")
        assert "cost" in json.loads(verified.stdout)["statement"]["waivers"]
        assert owner.get("/api/v1/governance/findings")["items"][0]["status"] == "closed"

        desk.get_by_text("Roll back…").click()
        press(desk, "Sign, and restore v1")
        expect(desk.get_by_text("Version 1 of sorter is now current.")).to_be_visible()
