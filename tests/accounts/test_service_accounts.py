import pytest
from django.db import IntegrityError, transaction

from accounts.mail.notices import notify, queue_password_reset
from accounts.models import AuditEvent, Membership, Notice, NoticeKind, User
from accounts.sign_in.entry_links import issue_link
from accounts.users import reset_password
from accounts.workspaces import place_in_company
from tests.support.cases import echo_cases
from tests.support.governance import API, approve_model, compared, promote, proposed
from tests.support.people import EXACT, Caller, Person, ServiceAccount, error_of, ok
from versalist.errors import NotFound

AT = "/api/v1/service-accounts"
HIDDEN = {"key": "hidden", "input": "HIDDEN_INPUT", "expected": "HIDDEN_EXPECTED", "private": True}


@pytest.fixture
def ci(admin):
    return admin.service_account()


def push(caller, cases, **fields):
    return caller.post("/api/challenges", {"slug": "challenge", "dimensions": [EXACT], "cases": cases, **fields})


def test_only_an_admins_session_makes_one(admin, owner, ci):
    assert error_of(admin.with_key().post(AT, {"name": "x"})) == (403, "SESSION_REQUIRED")
    assert [each.post(AT, {"name": "x"}).status_code for each in (owner, ci, Caller())] == [403, 403, 401]
    assert error_of(admin.post(AT, {"name": " CI "})) == (409, "NAME_TAKEN")
    for body in ({}, {"name": " "}, {"name": "x" * 101}, {"name": "x", "role": "admin"}):
        assert admin.post(AT, body).status_code == 400
    (listed,) = ok(admin.get(AT))["items"]
    assert (listed["id"], listed["trusted_runner"], listed["warning"]) == (ci.id, False, None)
    assert ci.api_key not in str(listed) + admin.page("/company/service-accounts")


def test_a_workspace_has_a_limited_number(admin, ci, monkeypatch):
    monkeypatch.setattr("versalist.limits.SERVICE_ACCOUNTS", 1)
    assert "at most 1 service accounts" in ok(admin.post(AT, {"name": "x"}), 409)["error"]["message"]


def test_trusting_warns_and_each_change_is_audited(admin, ci):
    run = ci.report(ci.challenge(), ["a", "b", "c"])
    assert "can read" in ok(admin.patch(f"{AT}/{ci.id}", {"trusted_runner": True}))["warning"]
    assert ok(ci.get("/api/v1/me"))["trusted_runner"]
    admin.submit(f"/company/service-accounts/{ci.id}/trust")
    renewed = ServiceAccount(ok(admin.post(f"{AT}/{ci.id}/key")))
    assert (ci.get("/api/v1/me").status_code, ok(renewed.get("/api/v1/me"))["trusted_runner"]) == (401, False)
    active = renewed.begin({"id": run["challenge_id"]})
    assert admin.client.delete(f"{AT}/{ci.id}").status_code == 204
    assert (renewed.get("/api/v1/me").status_code, ok(admin.get(AT))["items"]) == (401, [])
    assert [admin.episode(each["id"])["status"] for each in (run, active)] == ["completed", "failed"]
    events = AuditEvent.objects.filter(action__startswith="service_account.", actor=admin.user).order_by("id")
    actions = [event.action.partition(".")[2] for event in events]
    assert actions == ["created", "trust_changed", "trust_changed", "key_replaced", "removed"]
    for path in (f"/runs/{run['id']}", "/episodes", "/company/audit", "/company/audit?format=csv"):
        assert "ci (service account)" in admin.page(path)


def test_it_outlives_its_maker_and_is_no_admin_or_member_to_manage(admin, ci, owner):
    membership = Membership.objects.get(user=ci.id)
    assert admin.submit(f"/company/members/{membership.id}", role="admin").status_code == 404
    assert "service account)" not in admin.page("/company/members")
    assert admin.submit("/company/leave", workspace=membership.workspace_id).status_code == 409
    place_in_company(user=owner.user, name="Acme", role="admin")
    assert admin.submit("/company/leave", workspace=membership.workspace_id).status_code == 302
    assert ok(ci.get("/api/v1/me"))["workspace"]["name"] == "Acme"


def test_it_cannot_sign_in_and_gets_no_mail(admin, ci, settings):
    settings.SENDS_MAIL = True
    user, visitor = User.objects.get(id=ci.id), Caller()
    visitor.submit("/accounts/login/", login=user.email, password=ci.api_key)
    visitor.submit("/accounts/password/reset/", email=user.email)
    assert visitor.get(f"/enter/{issue_link(user)}").status_code == 404
    assert visitor.get("/api/v1/me").status_code == 401
    assert "/login/" in ci.submit(admin.invite("admin")).get("Location", "/login/")
    assert list(user.memberships.values_list("role", flat=True)) == ["member"]
    with pytest.raises(NotFound):
        reset_password(email=user.email, password="a long enough password")
    with pytest.raises(IntegrityError), transaction.atomic():
        User.objects.filter(id=user.id).update(password=admin.user.password)
    queue_password_reset(user)
    notify(user.memberships.all(), NoticeKind.SHARED_KEY, text="News", path="/")
    assert not Notice.objects.exists()
    operator = Person("operator", site_admin=True)
    assert ci.id not in operator.page("/site/accounts/all") + operator.page("/site/accounts")


def test_it_pushes_its_own_challenges_until_a_person_adds_a_private_case(admin, owner, ci):
    own = ok(push(ci, [*echo_cases(2), HIDDEN]))
    assert ok(push(ci, [*echo_cases(3), HIDDEN], keep_rubric=True))["version"] == 2
    assert len(ci.begin(own)["cases"]) == 3
    assert ci.post(f"/api/challenges/{own['id']}/archive").status_code == 403
    theirs = [*echo_cases(3), HIDDEN | {"expected": "An admin's secret"}]
    ok(push(admin, theirs))
    # A right guess and a wrong one get the same answer.
    refusals = [push(ci, cases, confirm_private_changes=True) for cases in (theirs, [HIDDEN], echo_cases(1))]
    assert {(each.status_code, each.text) for each in refusals} == {(403, refusals[0].text)}
    owner.challenge(slug="owners")
    assert push(ci, echo_cases(1), slug="owners").status_code == 403


def test_it_registers_a_comparison_and_cannot_release_or_manage(admin, ci, model):
    admin.provider(model, shared=True)
    approve_model(admin)
    model.answer = lambda call: call.user if "Better" in call.system else "no"
    challenge, skill = admin.challenge(echo_cases(6)), admin.skill()
    decision = compared(ci, proposed(ci, skill, "Better"), challenge)["decision"]
    assert decision["outcome"] == "promote"
    run = ci.report(challenge, ["no"] * 6)
    refused = [
        promote(ci, decision),
        ci.post(f"{API}/decisions/{decision['id']}/review", {"approve": True, "reason": "Fine"}),
        ci.post(f"{API}/findings", {"episode_id": run["id"], "gold_item_id": run["steps"][0]["gold_item_id"]}),
        ci.post(f"{API}/challenges/challenge/limits"),
        ci.post("/api/v1/models/approvals", {"model_id": "local/echo", "snapshot_date": "2026-01-01"}),
        ci.post("/api/skills/registry", {"slug": "mine", "content": "Text"}),
    ]
    assert [each.status_code for each in refused] == [403] * 6
    ok(promote(admin, decision))
