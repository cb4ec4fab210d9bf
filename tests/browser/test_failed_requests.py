import threading

import pytest
from playwright.sync_api import expect

from tests.support.accessibility import faults_of
from tests.support.browser import press, sign_in
from tests.support.people import echo_cases
from tests.support.server import PASSWORD

FAULTS = {
    "cannot be reached": lambda route: route.abort(),
    "error (502)": lambda route: route.fulfill(status=502, content_type="text/html", body="<h1>Bad gateway</h1>"),
    "sent on to another page": lambda route: route.fulfill(status=302, headers={"location": "/accounts/inactive/"}),
}


@pytest.fixture(scope="module")
def account(site):
    return site.account("unlucky", "--company", "Unlucky")


@pytest.fixture
def toast(page, account):
    sign_in(page, account)
    return page.locator("#toast")


def sign_in_with_password(page, account):
    page.get_by_label("Email").fill(account.email)
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_label("Password").press("Enter")
    page.wait_for_url("**/workspace")


def test_a_form_and_its_file_outlast_each_kind_of_failure(page, toast, account, tmp_path):
    (file := tmp_path / "sums.csv").write_text("input,expected\n1 + 1,2\n")
    page.goto(url := f"{account.server.url}/challenges/new")
    page.get_by_label("Case file").set_input_files(file)
    expect(page.get_by_text("sums.csv: 1 case")).to_be_visible()
    page.get_by_label("Brief").fill("An hour of typing")

    def fails(words):
        press(page, "Make the challenge")
        expect(toast).to_contain_text(words)
        expect(page.get_by_label("Brief")).to_have_value("An hour of typing")

    for words, fault in FAULTS.items():
        with page.route(url, fault):
            fails(words)
    assert faults_of(page) == []

    page.locator("[name=acting_in]").evaluate("field => { window.meant = field.value; field.value = 'another' }")
    fails("You have switched to")
    page.locator("[name=acting_in]").evaluate("field => field.value = window.meant")
    page.context.clear_cookies(name="csrftoken")
    fails("The form has expired. Send it again.")
    page.context.clear_cookies(name="sessionid")
    fails("Your session has ended")
    with page.context.expect_page() as opened:
        toast.get_by_role("link", name="Sign in").click()
    sign_in_with_password(opened.value, account)
    opened.value.close()

    page.get_by_label("Slug").fill("new")
    press(page, "Make the challenge")
    expect(page.get_by_label("Slug")).to_be_focused()
    expect(toast).to_be_hidden()
    page.get_by_label("Slug").fill("")
    press(page, "Make the challenge")
    expect(page.get_by_role("heading", name="Sums")).to_be_visible()
    expect(page.locator(".prose")).to_have_text("An hour of typing")


def test_a_sign_in_page_that_was_left_open_still_works(page, account):
    page.goto(f"{account.server.url}/sign-in")
    page.context.add_cookies([{"name": "csrftoken", "value": "a" * 32, "url": account.server.url}])
    sign_in_with_password(page, account)


def test_a_live_run_says_when_it_is_cut_off_and_goes_on_when_it_can(page, toast, account, model):
    release = threading.Event()
    model.answer = lambda call: release.wait(60) and call.user
    account.provider(model.url)
    run_id = account.start(account.challenge(echo_cases(2)))
    with page.route("**/trace", FAULTS["error (502)"]):
        page.goto(f"{account.server.url}/runs/{run_id}")
        expect(page.locator("#trace")).to_contain_text("This did not load.")
    press(page, "Try again")
    expect(page.locator("#trace")).to_contain_text("Wall time")
    expect(toast).to_be_hidden()

    page.locator(".crumbs a").focus()
    page.locator("#overview").evaluate("panel => panel.dataset.old = true")
    expect(page.locator("[data-old]")).to_have_count(0)
    expect(page.locator(".crumbs a")).to_be_focused()

    page.context.clear_cookies(name="sessionid")
    expect(toast).to_contain_text("Your session has ended")
    expect(page.get_by_label("Password")).to_have_count(0)
    release.set()
    sign_in(page, account)
    expect(page.locator(".score b")).to_have_text("100.0%")
    expect(toast).to_be_hidden()


def test_polling_slows_down_and_stops_for_what_is_gone(page, toast, account, model):
    release, asked, status = threading.Event(), [], 503
    model.answer = lambda call: release.wait(60) and call.user
    account.provider(model.url)
    run_id = account.start(account.challenge(echo_cases(1)))
    page.clock.install()
    page.route("**/live", lambda route: asked.append(status) or route.fulfill(status=status))
    page.goto(f"{account.server.url}/runs/{run_id}")

    def let_pass(seconds):
        for _ in range(seconds):
            page.clock.run_for(1000)
            expect(page.locator("#overview.htmx-request")).to_have_count(0)

    let_pass(16)
    assert 3 <= len(asked) <= 6
    status = 404
    page.evaluate("dispatchEvent(new Event('online'))")
    expect(toast).to_contain_text("This page has stopped updating.")
    page.clock.run_for(120_000)
    let_pass(2)
    release.set()
    assert asked.count(404) == 1
