from playwright.sync_api import expect

from tests.support.accessibility import faults_of, settle
from tests.support.browser import sign_in
from tests.support.conversations import CALLS, CASE, TOOLS, call, refunding, step_of

LONG = "Unbroken" * 30


def recorded(account):
    """A passing trial, and a long one that fails, with every kind of event under long names."""
    odd = [
        call(LONG[:60], LONG * 3, **{LONG[:60]: LONG}) | {"status": "error"},
        {"type": "command", "command": LONG, "exit_code": 1, "output": f"{LONG}\n" * 40},
        {"type": "file_change", "path": LONG, "change": "added"},
    ]
    failing = refunding(300, 200, words=f"<think>{LONG}</think>{LONG}")
    failing[-1:-1] = odd
    challenge = account.challenge([CASE], dimensions=[CALLS], tools=TOOLS)
    begun = account.post("/api/v1/runs", {"challenge_id": challenge["id"], "model_id": "mine", "trials": 2})
    case = {"gold_item_id": begun["cases"][0]["gold_item_id"]}
    steps = [case | {"trial": n} | step_of(each) for n, each in enumerate([refunding(30), failing], 1)]
    account.post(f"/api/v1/runs/{begun['id']}/steps", {"steps": steps})
    return account.post(f"/api/v1/runs/{begun['id']}/complete")["id"]


def test_a_conversation_is_read_by_keyboard_and_passes_axe(page, site, account):
    run_url = f"{site.url}/runs/{recorded(account)}"
    sign_in(page, account)
    page.goto(f"{run_url}?outcome=flaky")
    page.locator("#step-1-row").press("Enter")
    page.locator(".pairs").get_by_role("link", name="refund").press("Enter")
    expect(page.locator(":target mark")).to_have_text("300")
    expect(page.locator(":target")).to_be_in_viewport()
    assert faults_of(page) == []

    calls = page.locator(".conversation .action").count()
    page.get_by_role("button", name="Show the next 50").first.press("Enter")
    expect(page.locator(".conversation .action")).to_have_count(calls + 25)
    expect(page.locator(".stretch:focus")).to_have_count(1)

    page.get_by_role("link", name="Trial 1, passed").press("Enter")
    expect(page.get_by_text("2 of 2 made as expected")).to_be_visible()
    expect(page.get_by_role("link", name="Trial 1, passed")).to_be_focused()
    page.reload()
    expect(page.get_by_text("2 of 2 made as expected")).to_be_visible()
    expect(page.get_by_label("Outcome")).to_have_value("flaky")

    page.get_by_role("link", name="Set a passing and a failing trial side by side").press("Enter")
    page.wait_for_url("**/trials?**")
    settle(page)
    assert faults_of(page) == []
