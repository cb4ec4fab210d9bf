import re

import pytest

from accounts.models import ApiKey, AuditEvent
from tests.support.people import Caller, error_of, ok

pytestmark = pytest.mark.once

SKILL = {"slug": "s", "content": "c"}


def test_a_key_is_shown_once_stored_hashed_and_revocable(owner):
    made = owner.submit("/profile/api-keys", name="laptop", scopes=["read:runs"])
    secret = re.search(r"vk_live_[0-9a-f]{48}", made.text)[0]
    assert secret not in owner.page("/profile/api-keys")
    assert secret not in str([*ApiKey.objects.values(), *AuditEvent.objects.values()])

    holder = Caller(**{"x-api-key": secret})
    assert ok(holder.get("/api/v1/me"))["scopes"] == ["read:runs"]
    assert error_of(holder.post("/api/skills/registry", SKILL)) == (403, "INSUFFICIENT_SCOPE")
    assert error_of(holder.get("/api/v1/integrations")) == (403, "SESSION_REQUIRED")
    assert holder.get("/episodes").status_code == 302

    owner.submit(f"/profile/api-keys/{ApiKey.objects.get().id}/revoke")
    assert error_of(holder.get("/api/episodes")) == (401, "UNAUTHORIZED")


def test_nobody_revokes_anothers_key(owner, admin):
    holder = owner.with_key()
    assert admin.submit(f"/profile/api-keys/{ApiKey.objects.get().id}/revoke").status_code == 404
    ok(holder.get("/api/v1/me"))


def test_a_key_follows_its_owners_role_and_ends_with_it(admin, owner):
    holder, member = owner.with_key(), f"/company/members/{owner.actor.membership.id}"
    ok(holder.post("/api/skills/registry", SKILL))
    admin.submit(member, role="viewer")
    assert error_of(holder.post("/api/skills/registry", SKILL)) == (403, "FORBIDDEN")
    ok(holder.get("/api/skills/registry"))
    admin.submit(member, remove="")
    assert holder.get("/api/skills/registry").status_code == 401
    assert ok(owner.get("/api/v1/me"))["workspace"]["name"] == "Personal"


def test_lists_follow_the_switcher_and_a_key_stays_where_it_was_made(owner):
    holder, shared = owner.with_key(), owner.skill(slug="at-work")
    owner.submit("/workspace/switch", workspace=owner.actor.memberships[0].workspace_id)
    personal = owner.skill(slug="at-home")
    assert [skill["slug"] for skill in ok(owner.get("/api/skills/registry"))["items"]] == ["at-home"]
    assert [skill["slug"] for skill in ok(holder.get("/api/skills/registry"))["items"]] == ["at-work"]
    ok(owner.get(f"/api/skills/registry/{shared['id']}"))
    assert holder.get(f"/api/skills/registry/{personal['id']}").status_code == 404


def test_nobody_switches_into_or_manages_anothers_company(owner, stranger):
    assert stranger.submit("/workspace/switch", workspace=owner.actor.workspace.id).status_code == 404
    assert stranger.submit(f"/company/members/{owner.actor.membership.id}", remove="").status_code == 404
    assert owner.submit(f"/company/members/{owner.actor.membership.id}", role="admin").status_code == 403


def test_a_company_is_made_joined_and_never_left_without_an_admin(owner, stranger):
    owner.submit("/company/new", name="Second")
    own = f"/company/members/{owner.actor.membership.id}"
    assert owner.submit(own, role="member").status_code == 409
    stranger.submit(owner.invite("admin"))
    assert owner.submit(own, role="member").status_code == 302
    assert "Second" in stranger.page("/episodes")


def test_a_form_left_open_does_not_act_on_another_workspace(admin):
    (meant,) = set(re.findall(r'name="acting_in" value="(.+?)"', admin.page("/company/settings")))
    admin.submit("/company/new", name="Second")
    assert admin.submit("/company/settings", name="Acme", daily_cap_usd=1, acting_in=meant).status_code == 409
    assert admin.actor.workspace.name == "Second"
