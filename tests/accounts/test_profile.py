import base64
import hmac
import re
import time
from datetime import UTC, datetime

import pytest
from allauth.mfa.models import Authenticator

from accounts.models import AuditEvent
from accounts.sign_in.two_factor import remove_two_factor
from common import keys
from common.encryption import new_key
from runs.models import Run
from tests.support.people import PASSWORD, Caller
from versalist_site.maintenance.key_rotation import rotate_encryption_keys

pytestmark = pytest.mark.once


def signed_in(person, password=PASSWORD, **headers):
    caller = Caller(**headers)
    caller.submit("/accounts/login/", login=person.user.email, password=password)
    return caller


def is_in(caller):
    return caller.get("/api/v1/me").status_code == 200


def app_code(secret, steps_ahead=0):
    """RFC 6238."""
    digest = hmac.digest(base64.b32decode(secret), (int(time.time()) // 30 + steps_ahead).to_bytes(8), "sha1")
    return f"{(int.from_bytes(digest[digest[-1] & 15 :][:4]) & 0x7FFFFFFF) % 10**6:06}"


@pytest.fixture
def secret(owner, django_capture_on_commit_callbacks):
    assert "reauthenticate" in owner.get("/accounts/2fa/activate/").url
    owner.submit("/accounts/reauthenticate/", password=PASSWORD)
    secret = re.search("<code>([A-Z2-7]+)</code>", owner.page("/accounts/2fa/activate/"))[1]
    with django_capture_on_commit_callbacks(execute=True):
        assert owner.submit("/accounts/2fa/activate/", code=app_code(secret)).url == "/accounts/2fa/codes/"
    return secret


def test_forms_start_with_the_default_visibility(runner):
    form = f"/challenges/{runner.challenge()['id']}/run"
    runner.submit("/profile/settings", default_visibility="private")
    for path in (form, "/import"):
        assert '"private" selected' in runner.page(path)
    assert '"public" selected' in runner.page(form, visibility="public")


def test_a_chosen_time_zone_wins_over_the_browsers(runner):
    runner.run(runner.challenge())
    Run.objects.update(created_at=datetime(2026, 1, 1, 12, tzinfo=UTC))
    runner.client.cookies["time_zone"] = "Europe/Paris"
    for zone, shown in [("Asia/Tokyo", "21:00"), ("Mars/Olympus", "21:00"), ("", "13:00")]:
        runner.submit("/profile/settings", default_visibility="workspace", time_zone=zone)
        assert f"1 Jan 2026, {shown}" in runner.page("/workspace")


def test_a_profile_changes_only_its_name(owner):
    owner.submit("/profile", name="<b>Ola</b>", is_site_admin="on")
    assert "&lt;b&gt;Ola" in owner.page("/settings")
    assert not owner.actor.user.is_site_admin


def test_other_sessions_are_listed_and_ended(owner, teammate):
    laptop, phone, other = signed_in(owner), signed_in(owner, **{"user-agent": "Phone"}), signed_in(teammate)
    assert "Phone" in laptop.page("/profile/security")
    assert "Phone" not in other.page("/profile/security")
    laptop.submit("/profile/security/sessions")
    assert [is_in(each) for each in (laptop, phone, other)] == [True, False, True]


def test_a_new_password_ends_other_sessions(owner):
    laptop, phone, new = signed_in(owner), signed_in(owner, **{"user-agent": "Phone"}), "another long password"
    laptop.submit("/accounts/password/change/", oldpassword=PASSWORD, password1=new, password2=new)
    page = laptop.page("/profile/security")
    assert ("This browser" in page, "Phone" in page, is_in(phone)) == (True, False, False)
    assert is_in(signed_in(owner, new))


def test_two_factor_asks_for_a_code_at_sign_in(owner, secret):
    assert secret not in str(list(Authenticator.objects.values()))
    caller = signed_in(owner)
    for wrong in ({"code": "wrong"}, {}):
        assert caller.submit("/accounts/2fa/authenticate/", **wrong).status_code == 200
        assert not is_in(caller)
    caller.submit("/accounts/2fa/authenticate/", code=app_code(secret, 1))
    assert is_in(caller)
    owner.page("/accounts/2fa/deactivate/")
    owner.submit("/accounts/2fa/deactivate/")
    assert is_in(signed_in(owner))
    assert AuditEvent.objects.filter(action__startswith="account.two_factor").count() == 2


def test_a_recovery_code_works_once_and_the_operator_is_the_last_resort(owner, secret):
    code = re.search(r"<code>(\d+)</code>", owner.page("/accounts/2fa/codes/"))[1]
    for works in (True, False):
        caller = signed_in(owner)
        caller.submit("/accounts/2fa/authenticate/", code=code)
        assert is_in(caller) == works
    owner.page("/accounts/2fa/codes/new/")
    owner.submit("/accounts/2fa/codes/new/")
    assert "10 of 10" in owner.page("/accounts/2fa/codes/")
    remove_two_factor(email=owner.user.email)
    assert is_in(signed_in(owner))


def test_two_factor_outlives_the_key_it_was_encrypted_with(owner, secret, monkeypatch):
    key = new_key()
    monkeypatch.setenv(keys.ENCRYPTION, f"{key},{keys.secret(keys.ENCRYPTION)}")
    rotate_encryption_keys()
    monkeypatch.setenv(keys.ENCRYPTION, key)
    caller = signed_in(owner)
    caller.submit("/accounts/2fa/authenticate/", code=app_code(secret, 1))
    assert is_in(caller)
