import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import press, sign_in, watched_page
from tests.support.cli import FAST_HASHING
from tests.support.openid_provider import CLIENT_ID, OpenIdProvider
from tests.support.people import echo_cases
from tests.support.server import PASSWORD, Server


@pytest.fixture(scope="module")
def provider():
    with OpenIdProvider() as provider:
        yield provider


@pytest.fixture(scope="module")
def boss(provider, migrated_database, tmp_path_factory):
    """The site admin and Acme's admin, on a server with single sign-on."""
    home = tmp_path_factory.mktemp("teams")
    with migrated_database.copy(home) as database:
        with Server(home, **provider.variables, **database, **FAST_HASHING) as server:
            yield server.account("boss", "--site-admin", "--company", "Acme")
        assert "Traceback" not in server.log


@pytest.fixture
def desk(browser, boss):
    with watched_page(browser) as desk:
        desk.on("dialog", lambda dialog: dialog.accept())
        sign_in(desk, boss)
        desk.goto(boss.server.url)
        yield desk


def invite(desk, role):
    press(desk, "Members")
    desk.get_by_label("Role", exact=True).select_option(role)
    press(desk, "Make an invite link")
    return desk.locator(".copy code").inner_text()


def approve(desk, email):
    press(desk, "Home")
    press(desk, "New accounts")
    desk.get_by_role("row", name=email).get_by_role("button", name="Approve").click()
    expect(desk.get_by_text(f"{email} can now sign in.")).to_be_visible()


def sign_on(page, boss, query=""):
    page.goto(f"{boss.server.url}/sign-in{query}")
    press(page, "Continue with Acme ID")


def test_from_an_invite_to_removal(page, desk, boss, model):
    model.answer = lambda call: "THE_OUTPUT"
    boss.provider(model.url)
    run_id = boss.finished(boss.start(boss.challenge(echo_cases(2), title="Echoes")))["id"]
    link = invite(desk, "viewer")

    page.goto(link)
    expect(page.get_by_text("boss invites you to Acme as a viewer.")).to_be_visible()
    press(page, "Ask for an account")
    page.get_by_label("Email").fill("vera@example.com")
    page.get_by_label("Password", exact=True).fill(PASSWORD)
    page.get_by_label("Password (again)").fill(PASSWORD)
    press(page, "Sign up")
    expect(page.get_by_role("heading", name="Waiting for approval")).to_be_visible()
    approve(desk, "vera@example.com")

    page.context.clear_cookies()
    page.goto(boss.server.url)
    page.get_by_label("Email").fill("vera@example.com")
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Sign in")
    expect(page.get_by_role("heading", name="Waiting for you")).to_be_visible()
    assert page.request.get(f"{boss.server.url}/runs/{run_id}").status == 404
    press(page, "Join")
    press(page, "Echoes")
    expect(page.locator(".score b")).to_have_text("0.0%")
    page.locator("#step-1 summary").click()
    expect(page.locator("#step-1 .step-body")).to_contain_text("text 1")
    assert "THE_OUTPUT" not in page.content()

    press(desk, "Members")
    desk.get_by_role("row", name="vera@example.com").get_by_role("button", name="Remove").click()
    expect(desk.get_by_text("The member is removed")).to_be_visible()
    assert page.reload().status == 404
    assert page.goto(link).status == 404


def test_single_sign_on_makes_an_account_that_waits_and_keeps_its_invite(page, desk, boss, provider):
    provider.claims = {"sub": "1", "email": "Sam@Example.com", "email_verified": True, "name": "Sam Okoro"}
    page.goto(invite(desk, "member"))
    for _ in range(2):
        sign_on(page, boss)
        expect(page.get_by_role("heading", name="Waiting for approval")).to_be_visible()
    assert page.request.get(f"{boss.server.url}/api/v1/me").status == 401
    approve(desk, "sam@example.com")

    sign_on(page, boss, "?next=/profile/security")
    expect(page.locator(".account")).to_contain_text("Sam Okoro")
    expect(page.get_by_text("Connected", exact=True)).to_be_visible()
    press(page, "Turn on")
    expect(page.locator(".qr svg")).to_be_visible()
    page.goto(boss.server.url)
    press(page, "Join")
    expect(page.get_by_role("heading", name="Acme")).to_be_visible()


def test_an_address_never_opens_an_account_but_its_owner_can_connect(page, desk, boss, provider):
    for verified in (False, True):
        provider.claims = {"sub": "2", "email": "BOSS@example.com", "email_verified": verified}
        sign_on(page, boss)
        expect(page.get_by_text("boss@example.com already has an account")).to_be_visible()
        assert page.request.get(f"{boss.server.url}/api/v1/me").status == 401

    desk.goto(f"{boss.server.url}/profile/security")
    press(desk, "Connect")
    desk.get_by_label("Password").fill(PASSWORD)
    press(desk, "Confirm")
    expect(desk.get_by_text("Connected", exact=True)).to_be_visible()
    sign_on(page, boss)
    expect(page.locator(".account")).to_contain_text("boss")

    press(desk, "Disconnect")
    expect(desk.get_by_text("Acme ID is disconnected.")).to_be_visible()
    page.context.clear_cookies()
    sign_on(page, boss)
    expect(page.get_by_text("already has an account")).to_be_visible()


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ({"claims": None}, "did not sign you in"),
        ({"claims": {"sub": "3"}}, "gave no email address"),
        ({"audience": f"not-{CLIENT_ID}"}, "Signing in with Acme ID failed"),
        ({"is_down": True}, "Signing in with Acme ID failed"),
    ],
)
def test_a_failed_sign_on_says_so(page, boss, provider, monkeypatch, fault, words):
    provider.claims = {"sub": "3", "email": "third@example.com"}
    for name, value in fault.items():
        monkeypatch.setattr(provider, name, value)
    sign_on(page, boss)
    expect(page.get_by_text(words)).to_be_visible()
    expect(page).to_have_url(re.compile("/accounts/login/"))
    assert "third@" not in boss.session.get("/site/accounts").text


def test_an_account_can_be_declined_after_single_sign_on_is_turned_off(page, new_server, provider):
    provider.claims = {"sub": "4", "email": "fourth@example.com"}
    with new_server(**provider.variables) as server:
        page.goto(server.url)
        press(page, "Continue with Acme ID")
        expect(page.get_by_role("heading", name="Waiting for approval")).to_be_visible()
    with new_server() as server:
        sign_in(page, server.account("boss", "--site-admin"))
        page.goto(f"{server.url}/site/accounts")
        press(page, "Decline")
        expect(page.get_by_text("fourth@example.com is declined.")).to_be_visible()
        assert "uses two-factor" in server.cli("admin", "remove-two-factor", "boss@example.com").stderr
