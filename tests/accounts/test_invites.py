import re
from datetime import timedelta

import pytest
from django.db.models import F

from accounts.models import Invite, User
from tests.support.people import PASSWORD, Caller, Person, ok
from tests.support.stored import columns_holding

pytestmark = pytest.mark.once


def companies_of(person):
    return {each.workspace.name: each.role for each in person.actor.memberships if not each.workspace.is_personal}


def sign_up_through(link):
    visitor = Caller()
    visitor.page(link)
    visitor.submit("/accounts/signup/", email="new@example.com", password1=PASSWORD, password2=PASSWORD)
    return User.objects.get(email="new@example.com")


def let_pass(days):
    Invite.objects.update(expires_at=F("expires_at") - timedelta(days=days))


def test_a_link_works_once_on_consent_and_is_not_stored(admin, stranger):
    link = admin.invite("viewer")
    assert columns_holding(link.rpartition("/")[2]) == set()
    assert link not in admin.page("/company/members")
    assert "as a viewer" in stranger.page(link)
    assert "Acme" not in companies_of(stranger)
    stranger.submit(link, role="admin")
    assert companies_of(stranger)["Acme"] == "viewer"
    assert Person("late").submit(link).status_code == 404


@pytest.mark.parametrize("end", ["expired", "withdrawn", "declined", "maker demoted", "maker removed"])
def test_an_ended_invite_lets_nobody_in(admin, stranger, end):
    link, second = admin.invite("admin"), Person("second", "Acme", "admin")
    maker = f"/company/members/{admin.actor.membership.id}"
    {
        "expired": lambda: let_pass(7),
        "withdrawn": lambda: second.submit(f"/company/invites/{Invite.objects.get().id}/withdraw"),
        "declined": lambda: stranger.submit(link, decline=""),
        "maker demoted": lambda: second.submit(maker, role="member"),
        "maker removed": lambda: second.submit(maker, remove=""),
    }[end]()
    assert stranger.submit(link).status_code == 404
    assert "Acme" not in companies_of(stranger)


def test_a_member_neither_spends_a_link_nor_rises_by_it(admin, viewer, stranger):
    link = admin.invite("admin")
    assert viewer.submit(link).status_code == 409
    assert companies_of(viewer) == {"Acme": "viewer"}
    assert stranger.submit(link).status_code == 302


def test_only_a_companys_admin_invites(owner):
    assert owner.submit("/company/members", role="admin").status_code == 403
    assert "no other members" in Person("alone").submit("/company/members", role="member").text
    assert not Invite.objects.exists()


def test_an_invite_is_held_through_a_slow_approval(admin, stranger):
    link = admin.invite("member")
    user = sign_up_through(link)
    assert "new@example.com signed up, and waits for a site admin" in admin.page("/company/members")
    assert stranger.submit(link).status_code == 404
    assert stranger.submit(f"/invites/{Invite.objects.get().id}").status_code == 404
    let_pass(20)
    Person("operator", site_admin=True).submit(f"/site/accounts/{user.id}")
    newcomer = Caller()
    newcomer.submit("/accounts/login/", login=user.email, password=PASSWORD)
    newcomer.submit(re.search(r"/invites/[\w-]+", newcomer.page("/workspace"))[0])
    assert ok(newcomer.get("/api/v1/me"))["workspace"]["name"] == "Acme"


def test_declining_the_account_ends_its_invite(admin, stranger):
    link = admin.invite("member")
    Person("operator", site_admin=True).submit(f"/site/accounts/{sign_up_through(link).id}", decline="")
    assert stranger.submit(link).status_code == 404


def test_anyone_but_the_last_admin_may_leave(admin, owner):
    holder, company = owner.with_key(), owner.actor.workspace.id
    assert admin.submit("/company/leave", workspace=company).status_code == 409
    owner.submit("/company/leave", workspace=company)
    assert (companies_of(owner), holder.get("/api/v1/me").status_code) == ({}, 401)
    assert owner.submit("/company/leave", workspace=owner.actor.workspace.id).status_code == 400
