import uuid

import pytest
from django.db import OperationalError

from runs.engine.execution import execute_run
from runs.models import Run
from tests.support.model_server import completion, failure
from tests.support.people import echo_cases, error_of, ok

WITH_PRIVATE = [*echo_cases(2), {"input": "hidden", "expected": "hidden", "private": True}]


def retry(person, run_id):
    return person.post(f"/api/episodes/{run_id}/retry", **{"Idempotency-Key": str(uuid.uuid4())})


def test_the_same_key_gives_the_same_run_on_its_saved_snapshot(runner, model):
    challenge, key = runner.challenge(), uuid.uuid4()
    request = {"key": key, "skill_bundle_id": runner.skill("First.")["id"], "temperature": 0, "max_output_tokens": 9}
    run_id = runner.start(challenge, **request)
    runner.skill("Second.")
    runner.challenge(echo_cases(9))
    assert runner.start(challenge, **request) == run_id
    assert error_of(runner.request_run(challenge, **request, trials=2)) == (409, "IDEMPOTENCY_CONFLICT")
    execute_run(uuid.UUID(run_id))
    assert [(call.system, call.body["temperature"], call.body["max_tokens"]) for call in model.calls] == [
        ("First.", 0, 9)
    ] * 3
    assert Run.objects.count() == 1


@pytest.mark.parametrize(
    ("fields", "error"),
    [
        ({"key": "not-a-uuid"}, (400, "VALIDATION_ERROR")),
        ({"comparison_role": None}, (400, "VALIDATION_ERROR")),
        ({"trials": 21}, (400, "VALIDATION_ERROR")),
        ({"model_id": "local/other"}, (400, "VALIDATION_ERROR")),
        ({"provenance_level": "platform_verified"}, (400, "VALIDATION_ERROR")),
        ({"challenge_id": str(uuid.UUID(int=1))}, (404, "NOT_FOUND")),
        ({"skill_bundle_id": str(uuid.UUID(int=1))}, (404, "NOT_FOUND")),
        ({"model_id": "x" * 65_536}, (413, "PAYLOAD_TOO_LARGE")),
    ],
    ids=lambda value: str(value)[:30],
)
def test_refusals(runner, fields, error):
    assert error_of(runner.request_run(runner.challenge(), **fields)) == error
    assert not Run.objects.exists()


def test_anothers_ids_are_not_found(runner, stranger):
    challenge, theirs = runner.challenge(), stranger.skill()
    assert runner.request_run(stranger.challenge()).status_code == 404
    assert runner.request_run(challenge, skill_bundle_id=theirs["id"]).status_code == 404
    mixed = {"skill_bundle_id": runner.skill()["id"], "skill_bundle_version_id": theirs["version_id"]}
    assert runner.request_run(challenge, **mixed).status_code == 404


def test_who_may_start(runner, viewer):
    challenge = runner.challenge()
    assert error_of(viewer.request_run(challenge)) == (403, "RUN_POLICY_BLOCKED")
    assert runner.with_key("submit:solutions", "execute:runs").request_run(challenge).status_code == 403
    assert runner.with_key("start:runs").request_run(challenge).status_code == 202


def test_too_many_cases(runner):
    assert error_of(runner.request_run(runner.challenge(echo_cases(10_001)))) == (422, "TOO_MANY_TEST_CASES")


def test_a_failed_look_up_asks_for_the_same_request_again(runner, monkeypatch):
    challenge = runner.challenge()

    def unreachable(runs):
        raise OperationalError

    monkeypatch.setattr("django.db.models.QuerySet.first", unreachable)
    assert error_of(runner.request_run(challenge)) == (503, "EPISODE_REPLAY_LOOKUP_FAILED")


def test_the_daily_cap_refuses_a_run_and_stops_one(admin, model):
    admin.provider(model, input_price=1, output_price=1, max_concurrency=1)
    admin.provider(model, name="unpriced")
    admin.submit("/company/settings", name="Acme", daily_cap_usd=1.5)
    model.answer = lambda call: completion(call.user, {"prompt_tokens": 1_000_000, "completion_tokens": 0})
    challenge = admin.challenge(echo_cases(500))
    run = admin.run(challenge)
    assert (run["status"], "daily spending cap" in run["error_message"]) == ("failed", True)
    assert len(model.calls) == 2
    assert ok(admin.get("/api/challenges/challenge/run-options"))["spent_today_usd"] == 2
    assert error_of(admin.request_run(challenge)) == (429, "EVALUATION_BUDGET_EXCEEDED")
    assert admin.request_run(challenge, model_id="unpriced/echo").status_code == 202


def test_private_cases_go_only_through_a_trusted_provider(owner, teammate, admin, model):
    challenge, provider = owner.challenge(WITH_PRIVATE), teammate.provider(model)
    run = teammate.run(challenge)
    assert (run["evaluation_scope"], run["total_step_count"], run["status"]) == ("public_only", 2, "completed")
    assert "no admin of their workspace approved it" in teammate.page(f"/runs/{run['id']}")
    assert ok(teammate.get("/api/challenges/challenge/run-options"))["models"][0]["evaluation_scope"] == "public_only"
    assert "hidden" not in [call.user for call in model.calls]

    approval = f"/api/v1/integrations/{provider['id']}/approval"
    assert teammate.post(approval, {"base_url": model.url}).status_code == 403
    assert admin.post(approval, {"base_url": "http://an-earlier.test/v1"}).status_code == 409
    ok(admin.post(approval, {"base_url": model.url}))
    assert teammate.run(challenge)["evaluation_scope"] == "full_suite"

    queued = teammate.start(challenge)
    teammate.provider(model, base_url=model.url + "/moved")
    model.calls.clear()
    execute_run(uuid.UUID(queued))
    assert ("address changed" in teammate.episode(queued)["error_message"], model.calls) == (True, [])
    assert teammate.run(challenge)["evaluation_scope"] == "public_only"


def test_the_judge_must_be_trusted_too(owner, teammate, admin, model):
    admin.provider(model, name="shared", shared=True)
    teammate.provider(model, name="mine")
    judge = {"id": "d", "scorer": {"kind": "judge", "model_id": "mine/echo", "criteria": "Good?"}}
    run_id = teammate.start(owner.challenge(WITH_PRIVATE, [judge]), model_id="shared/echo")
    assert teammate.episode(run_id)["evaluation_scope"] == "public_only"


def test_another_workspaces_approval_opens_no_private_case(owner, stranger, model):
    provider = stranger.provider(model)
    ok(stranger.post(f"/api/v1/integrations/{provider['id']}/approval", {"base_url": model.url}))
    assert stranger.run(owner.challenge(WITH_PRIVATE, visibility="public"))["evaluation_scope"] == "public_only"


def test_cancelling(runner, teammate, admin, model):
    run_id = runner.start(runner.challenge())
    path = f"/api/episodes/{run_id}/cancel"
    assert teammate.post(path).status_code == 403
    assert ok(admin.post(path))["status"] == "cancelled"
    assert runner.post(path).json()["error"]["message"] == "Episode is not running"
    execute_run(uuid.UUID(run_id))
    run = runner.episode(run_id)
    assert (run["status"], run["partial_score_percentage"], model.calls) == ("cancelled", None, [])
    assert {step["status"] for step in run["steps"]} == {"cancelled"}


def test_a_retry_carries_over_what_was_scored(runner, admin, model):
    model.answer = lambda call: {"text 1": "wrong", "text 2": failure(400)}.get(call.user, call.user)
    original = runner.run(
        runner.challenge(WITH_PRIVATE), visibility="public", skill_bundle_id=runner.skill("Old.")["id"]
    )
    runner.skill("New.")
    assert error_of(retry(admin, original["id"])) == (403, "RUN_POLICY_BLOCKED")

    model.calls.clear()
    model.answer = lambda call: call.user
    run_id = ok(retry(runner, original["id"]), 202)["id"]
    execute_run(uuid.UUID(run_id))
    run = runner.episode(run_id)
    assert [(call.system, call.user) for call in model.calls] == [("Old.", "text 2")]
    assert (run["status"], run["score_percentage"], run["carried_over_step_count"]) == ("completed", 66.7, 2)
    assert [(step["carried_over"], step["agent_output"]) for step in run["steps"]] == [
        (True, "wrong"),
        (False, "text 2"),
    ]
    assert (run["retry_of"], run["visibility"], run["provenance"]) == (original["id"], "public", original["provenance"])
    assert "Its answers to 2 cases were carried over" in runner.page(f"/runs/{run_id}")
    assert runner.episode(original["id"]) == original | {"retried_by": run["id"]}
    assert error_of(retry(runner, run_id)) == (409, "NOTHING_TO_RETRY")
