"""Demotion, leaving, removal and a disabled account."""

import json

import pytest

from catalog.models import Credential
from runs.models import Run
from tests.support.mail import delivered
from tests.support.markers import plant
from tests.support.people import PASSWORD, Caller, Person, ok


@pytest.fixture
def operator(db):
    return Person("operator", site_admin=True)


@pytest.fixture
def sharer(admin, model):
    person = Person("sharer", "Acme", "admin")
    person.provider(model, name="team", shared=True)
    person.provider(model, name="own")
    return person


def member(person):
    return f"/company/members/{person.actor.membership.id}"


def providers(person):
    return {each["name"]: (each["owner"], each["shared"]) for each in ok(person.get("/api/v1/integrations"))["items"]}


def sign_in(person):
    return Caller().submit("/accounts/login/", login=person.user.email, password=PASSWORD)


def test_a_viewer_keeps_reading_their_run_and_cannot_delete_it(runner, admin):
    run = runner.run(runner.challenge())
    admin.submit(member(runner), role="viewer")
    assert runner.submit(f"/runs/{run['id']}/delete").status_code == 403
    assert runner.client.delete(f"/api/episodes/{run['id']}").status_code == 403
    assert runner.episode(run["id"])["steps"][0]["agent_output"] == "text 1"


@pytest.mark.parametrize("how", ["demoted", "removed", "left", "disabled"])
def test_runs_under_way_end_with_the_right_to_run(runner, admin, operator, model, how):
    challenge = runner.challenge()
    run_ids = [runner.start(challenge), runner.begin(challenge)["id"]]
    elsewhere = admin.begin(challenge)["id"]
    {
        "demoted": lambda: admin.submit(member(runner), role="viewer"),
        "removed": lambda: admin.submit(member(runner), remove=""),
        "left": lambda: runner.submit("/company/leave", workspace=runner.actor.workspace.id),
        "disabled": lambda: operator.submit(f"/site/accounts/{runner.user.id}/disable"),
    }[how]()
    assert [admin.episode(each)["status"] for each in (*run_ids, elsewhere)] == ["failed", "failed", "running"]
    admin.execute(run_ids[0])
    assert model.calls == []


def test_a_disabled_account_is_shut_out_and_its_keys_stay_revoked(admin, operator, stranger):
    key, invite, account = admin.with_key(), admin.invite("admin"), f"/site/accounts/{admin.user.id}"
    browser = Caller()
    browser.submit("/accounts/login/", login=admin.user.email, password=PASSWORD)
    assert stranger.submit(f"{account}/disable").status_code == 404
    assert operator.submit(f"/site/accounts/{operator.user.id}/disable").status_code == 409
    assert "Acme has no admin now" in operator.page(operator.submit(f"{account}/disable").url)
    assert [each.get("/api/v1/me").status_code for each in (admin, browser, key)] == [401, 401, 401]
    assert ("Account disabled" in sign_in(admin).text, stranger.get(invite).status_code) == (True, 404)
    # It is not among those that wait, where it could be approved or deleted.
    assert (operator.submit(account).status_code, "admin@" in operator.page("/site/accounts")) == (404, False)
    operator.submit(f"{account}/enable")
    assert [each.get("/api/v1/me").status_code for each in (browser, key)] == [401, 401]
    assert sign_in(admin).url == "/workspace"


def test_a_disabled_admin_does_not_count_as_the_other_one(admin, sharer, operator):
    operator.submit(f"/site/accounts/{sharer.user.id}/disable")
    assert admin.submit(member(admin), role="member").status_code == 409
    assert admin.actor.membership.role == "admin"


@pytest.mark.once
def test_the_operator_disables_an_account_and_names_another_admin(site):
    gone, heir = site.account("gone", "--company", "Orphaned"), site.account("heir")
    notes = json.loads(site.cli("admin", "disable-user", gone.email, "--json").stdout)["notes"]
    assert (gone.api.get("/api/v1/me").status_code, "Orphaned has no admin" in notes[0]) == (401, True)
    assert site.cli("admin", "set-role", heir.email, "--company", "Orphaned", "--role", "admin").returncode == 0
    assert "Disabled" in heir.session.get("/company/members").text
    assert "can sign in again" in site.cli("admin", "enable-user", gone.email).stdout


@pytest.mark.parametrize("answer", ["keep", "remove"])
def test_whoever_shared_a_key_is_asked_on_leaving(sharer, admin, post, answer):
    company = sharer.actor.workspace.id
    for asked in (sharer.submit("/company/leave", workspace=company), sharer.submit(member(sharer), remove="")):
        assert ("stay in use?" in asked.text, company in sharer.actor.roles) == (True, True)
    sharer.submit("/company/leave", workspace=company, shared_keys=answer)
    assert providers(admin) == ({"team": ("sharer", True)} if answer == "keep" else {})
    (mail,) = delivered(post).values()
    assert ("still spend on" if answer == "keep" else "has removed") in mail
    assert ("who has left" in admin.page("/workspace")) == (answer == "keep")


@pytest.mark.parametrize("how", ["removed", "disabled"])
def test_admins_are_told_of_a_key_left_behind_until_it_is_replaced(sharer, admin, owner, operator, model, post, how):
    if how == "removed":
        assert "the key that they shared: team" in admin.page(admin.submit(member(sharer), remove="").url)
    else:
        operator.submit(f"/site/accounts/{sharer.user.id}/disable")
    assert list(delivered(post)) == ["admin"]
    assert "sharer has left" in owner.page("/profile/integrations")
    # Whoever holds that key can read what is sent, and maintains nothing now.
    hidden = admin.challenge([{"input": "a", "expected": "a"}, {"input": "b", "expected": "b", "private": True}])
    assert Run.objects.get(id=admin.start(hidden, model_id="team/echo")).scope == "public_only"
    admin.provider(model, name="team", shared=True, api_key=None, max_concurrency=2)
    assert "the key of sharer" in admin.page("/workspace")
    admin.provider(model, name="team", shared=True, api_key="sk-new")
    assert (providers(admin)["team"], "has left" in admin.page("/workspace")) == (("admin", True), False)


def test_an_existing_provider_is_shared_without_its_key_being_typed(admin, owner, model):
    sharing = "/profile/integrations/{id}/sharing".format_map
    own, members = admin.provider(model, api_key="sk-admins"), owner.provider(model, name="private")
    assert [each.submit(sharing(members), shared="yes").status_code for each in (owner, admin)] == [403, 403]
    admin.submit(sharing(own), shared="yes")
    assert "Shared with the workspace by admin" in owner.page("/profile/integrations")
    assert owner.run(owner.challenge(), model_id="local/echo")["score_percentage"] == 100
    assert model.calls[0].headers["authorization"] == "Bearer sk-admins"
    second = admin.provider(model)
    assert admin.submit(sharing(second), shared="yes").status_code == 409
    Credential.objects.filter(id=second["id"]).delete()
    queued, calls = owner.start(owner.challenge(), model_id="local/echo"), len(model.calls)
    admin.submit(sharing(own), shared="no")
    assert ("no longer shared" in owner.execute(queued)["error_message"], len(model.calls)) == (True, calls)
    assert list(providers(owner)) == ["private"]


def test_an_admin_deletes_a_former_members_runs_without_reading_them(owner, teammate, admin, model):
    values = plant(owner, teammate, admin, model, "private")
    deletion, swept = f"/company/former-members/{owner.user.id}/delete-runs", Run.objects.get(sweep_job__isnull=False)
    assert [admin.submit(path).status_code for path in (deletion, f"/runs/{swept.id}/delete")] == [404, 403]
    admin.submit(member(owner), remove="")
    assert "Delete the run" in admin.page(f"/runs/{swept.id}")
    assert admin.submit(f"/runs/{swept.id}/delete").status_code == 302
    assert (teammate.submit(deletion).status_code, admin.get(f"/runs/{values['run_id']}").status_code) == (403, 404)
    assert "Delete 6 runs" in admin.page("/company/former-members")
    assert "Deleted 4 runs. Kept 2 runs" in admin.page(admin.submit(deletion).url)
    assert not Run.objects.filter(visibility="private").exists()
