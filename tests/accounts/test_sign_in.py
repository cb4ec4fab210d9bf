import pytest
from django.test import Client

from accounts.models import User
from accounts.sign_in.entry_links import issue_link
from tests.support.people import PASSWORD, Person

pytestmark = pytest.mark.once


def sign_in(client, email, password=PASSWORD):
    return client.post("/accounts/login/", {"login": email, "password": password}, follow=True)


def sign_up(client, email):
    return client.post("/accounts/signup/", {"email": email, "password1": PASSWORD, "password2": PASSWORD}, follow=True)


def is_signed_in(client):
    return client.get("/api/v1/me").status_code == 200


def test_a_new_account_waits_for_a_site_admin(client, admin):
    assert "Waiting for approval" in sign_up(client, "New@Example.com").text
    assert "Waiting for approval" in sign_in(client, "new@example.com").text
    assert not is_signed_in(client)

    approval = f"/site/accounts/{User.objects.get(email='new@example.com').id}"
    assert admin.submit(approval).status_code == 404
    operator = Person("operator", site_admin=True)
    assert "new@example.com" in operator.page("/site/accounts")
    operator.submit(approval)
    sign_in(client, "NEW@example.com")
    assert client.get("/api/v1/me").json()["workspace"]["name"] == "Personal"


def test_a_declined_account_is_gone(client, db):
    sign_up(client, "new@example.com")
    Person("operator", site_admin=True).submit(f"/site/accounts/{User.objects.get(is_active=False).id}", decline="")
    assert not User.objects.filter(email="new@example.com").exists()


def test_guessing_is_rate_limited(client, owner):
    for _ in range(5):
        sign_in(client, owner.user.email, "wrong")
    assert "Too many" in sign_in(client, owner.user.email).text
    assert not is_signed_in(client)


def test_the_first_account_link_works_once(client, db):
    link, form = f"/setup/{issue_link(None)}", {"email": "first@example.com", "password": PASSWORD}
    assert client.post("/setup/a-guess", form).status_code == 404
    assert "too short" in client.post(link, form | {"password": "x"}).text
    client.post(link, form)
    assert is_signed_in(client)
    assert User.objects.get().is_site_admin
    assert Client().post(link, form | {"email": "second@example.com"}).status_code == 404


def test_sign_in_leads_to_the_form_and_back(client, owner):
    assert client.get("/sign-in?next=/challenges").url == "/accounts/login/?next=%2Fchallenges"
    assert client.get("/sign-in?mode=signup").url.startswith("/accounts/signup/")
    assert client.get("/episodes").url == "/accounts/login/?next=/episodes"
    assert client.get("/episodes", headers={"HX-Request": "true"}).status_code == 401


def test_a_session_needs_the_csrf_token_and_a_key_does_not(owner):
    client, body = Client(enforce_csrf_checks=True), {"slug": "s", "content": "c"}

    def push(**headers):
        return client.post("/api/skills/registry", body, content_type="application/json", headers=headers)

    assert push().status_code == 401
    assert push(**{"x-api-key": owner.key()}).status_code == 201
    client.force_login(owner.user)
    client.get("/episodes")
    assert push().json()["error"]["code"] == "CSRF_FAILED"
    assert push(**{"X-CSRFToken": client.cookies["csrftoken"].value}).status_code == 200


def test_odd_input_at_the_door_is_refused_cleanly(signed_out):
    assert signed_out.get("/accounts/login/", next="http://[").status_code == 200
    fields = {"email": "a" * 300 + "@example.com", "password1": "a long pass phrase", "password2": "a long pass phrase"}
    assert "at most 254" in signed_out.submit("/accounts/signup/", **fields).content.decode()
