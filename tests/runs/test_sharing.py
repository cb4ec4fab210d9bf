import uuid

import pytest

from accounts.models import AuditEvent, Notice
from tests.support.cases import echo_cases
from tests.support.governance import approve_model, proposed, register
from tests.support.markers import imported
from tests.support.people import error_of, ok

SHARED, UNSHARED = {"outputs_visibility": "workspace"}, {"outputs_visibility": "owner"}
ANSWERS = ["SAID", "b", "c"]


def change(caller, run, **fields):
    return caller.patch(f"/api/episodes/{run['id']}", fields)


def output_for(caller, run):
    return caller.episode(run["id"])["steps"][0]["agent_output"]


def share_by_default(person):
    person.submit("/profile/settings", default_visibility="workspace", default_outputs_visibility="workspace")


def keyed():
    return {"Idempotency-Key": str(uuid.uuid4())}


@pytest.fixture
def run(owner):
    return owner.report(owner.challenge(), ANSWERS)


def test_only_the_owner_changes_a_run_and_each_change_is_audited(run, owner, teammate, admin, stranger):
    assert (run["outputs_visibility"], output_for(teammate, run)) == ("owner", None)
    assert [change(each, run, **SHARED).status_code for each in (teammate, admin, stranger)] == [403, 403, 404]
    for wrong in ({"outputs_visibility": "public"}, {"label": "x" * 201}, {"status": "failed"}):
        assert change(owner, run, **SHARED | wrong).status_code == 400
    for _ in range(2):
        changed = ok(change(owner.with_key("execute:runs"), run, **SHARED, visibility="public", label="First try"))
    assert (changed["visibility"], changed["label"], output_for(teammate, run)) == ("public", "First try", "SAID")
    assert (output_for(stranger, run), change(teammate, run, **UNSHARED).status_code) == (None, 403)
    assert teammate.page(f"/runs/{run['id']}", q="SAID").count("data-step=") == 1
    actions = AuditEvent.objects.filter(subject=run["id"], action__endswith="changed").values_list("action", flat=True)
    assert sorted(actions) == ["run.label_changed", "run.outputs_visibility_changed", "run.visibility_changed"]
    ok(change(owner, run, visibility="private"))
    assert teammate.get(f"/api/episodes/{run['id']}").status_code == 404
    assert ok(teammate.get("/api/episodes"))["items"] == []


def test_a_default_reaches_every_new_run_but_a_private_one(run, runner):
    share_by_default(runner)
    challenge = {"id": run["challenge_id"]}
    made = [
        runner.episode(run["id"]),
        runner.episode(runner.start(challenge)),
        runner.episode(runner.start(challenge, **UNSHARED)),
        runner.episode(runner.begin(challenge)["id"]),
        runner.episode(runner.begin(challenge, visibility="private")["id"]),
        imported(runner, 1, "workspace"),
    ]
    assert [each["outputs_visibility"] == "workspace" for each in made] == [False, True, False, True, False, True]


def test_sweeps_background_runs_and_comparisons_share_when_asked(owner, admin, model):
    admin.provider(model, shared=True)
    approve_model(admin)
    challenge, skill = owner.challenge(echo_cases(5)), owner.skill()
    target = {"challenge_id": challenge["id"], "skill_bundle_version_id": skill["version_id"]}
    ok(owner.post("/api/v1/corpus/sweeps", {"targets": [target], "model_ids": ["local/echo"], **SHARED}, **keyed()))
    ok(owner.post("/api/v1/environments/runs", {**target, "model_id": "local/echo", **SHARED}, **keyed()))
    comparison = ok(register(owner, proposed(owner, skill, "Better"), challenge, **SHARED))
    assert [each["outputs_visibility"] for each in ok(admin.get("/api/episodes"))["items"]] == ["workspace"] * 4
    assert change(owner, {"id": comparison["candidate_episode_id"]}, visibility="private").status_code == 409


def test_scoring_again_stays_the_owners_and_its_run_follows_the_original(run, owner, teammate):
    ok(change(owner, run, **SHARED))
    path, body = f"/api/v1/corpus/rollouts/{run['id']}/replay", {"mode": "replay_verifiers"}
    assert teammate.post(path, body, **keyed()).status_code == 403
    assert teammate.post(f"/api/episodes/{run['id']}/retry", **keyed()).status_code == 403
    again = owner.execute(ok(owner.post(path, body, **keyed()))["id"])
    assert output_for(teammate, again) == "SAID"
    ok(change(owner, run, **UNSHARED))
    assert output_for(teammate, again) is None


def test_sharing_reveals_no_private_totals_and_no_challenge_that_is_closed(owner, teammate, admin, runner):
    cases = [*echo_cases(1), {"input": "hidden", "expected": "hidden", "private": True}]
    run = owner.run(owner.challenge(cases, visibility="private"), **SHARED)
    assert (output_for(teammate, run), output_for(admin, run)) == (None, output_for(owner, run))
    assert (admin.episode(run["id"])["private_cases"], run["private_cases"]["count"]) == (None, 1)
    assert "Ask for the outputs" not in teammate.page(f"/runs/{run['id']}")


def test_an_imports_challenge_follows_its_run(owner, teammate):
    run = imported(owner, 0, "private")
    ok(change(owner, run, visibility="workspace", **SHARED))
    assert teammate.episode(run["id"])["steps"][0]["input"] == "IMPORTED_INPUT"
    ok(change(owner, run, visibility="private"))
    assert teammate.get(f"/api/challenges/{run['challenge_id']}").status_code == 404


def test_a_service_accounts_run_stays_shared_and_admins_manage_it(admin, owner, viewer):
    ci, challenge = admin.service_account(), owner.challenge()
    run = ci.report(challenge, ANSWERS)
    assert output_for(viewer, run) == "SAID"
    for hidden in (UNSHARED, {"visibility": "private"}):
        started = ci.post("/api/v1/runs", {"challenge_id": challenge["id"], "model_id": "mine", **hidden})
        assert {each.status_code for each in (started, change(ci, run, **hidden), change(admin, run, **hidden))} == {
            400
        }
    assert [change(each, run, label="Nightly").status_code for each in (ci, admin, owner)] == [200, 200, 403]
    assert [each.client.delete(f"/api/episodes/{run['id']}").status_code for each in (owner, admin)] == [403, 204]


def test_a_teammate_asks_once_and_the_owner_shares_with_a_click(run, owner, teammate, viewer, settings):
    settings.SENDS_MAIL = True
    page = f"/runs/{run['id']}"
    assert "Ask for the outputs" in teammate.page(page)
    teammate.submit(f"{page}/outputs/ask")
    assert "You have asked owner" in teammate.page(page)
    assert "<b>teammate</b> asks you" in owner.page("/workspace")
    notice = Notice.objects.get()
    assert (notice.membership.user, notice.path) == (owner.user, page)
    notice.delete()
    owner.submit(f"{page}/outputs/decline")
    teammate.submit(f"{page}/outputs/ask")
    assert "asks you" not in owner.page("/workspace") and not Notice.objects.exists()
    viewer.submit(f"{page}/outputs/ask")
    assert "<b>viewer</b> asked" in owner.page(page)
    owner.submit(f"{page}/share", **SHARED)
    assert "SAID" in viewer.page(page) and "asks you" not in owner.page("/workspace")
    assert "Stop sharing outputs" in owner.page(page)


def test_asking_is_bounded_and_needs_an_owner_who_can_answer(run, owner, teammate, admin, stranger, monkeypatch):
    monkeypatch.setattr("versalist.limits.OUTPUT_REQUESTS_A_DAY", 1)
    other = owner.report({"id": run["challenge_id"]}, ANSWERS, visibility="public")
    assert [teammate.submit(f"/runs/{each['id']}/outputs/ask").status_code for each in (run, other)] == [302, 429]
    assert stranger.submit(f"/runs/{other['id']}/outputs/ask").status_code == 403
    admin.submit(f"/company/members/{owner.actor.membership.id}", role="viewer")
    assert admin.submit(f"/runs/{run['id']}/outputs/ask").status_code == 409
    assert error_of(change(owner, run, **SHARED))[0] == 403
