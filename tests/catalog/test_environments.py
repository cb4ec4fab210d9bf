import uuid

import pytest

from runs.engine.execution import execute_run
from tests.runs.test_programs import TESTED, cases
from tests.support.people import error_of, ok
from versalist.utils.hashing import content_hash

JOBS = "/api/v1/environments/runs"


@pytest.fixture
def target(runner):
    return {
        "challenge_id": runner.challenge()["id"],
        "skill_bundle_version_id": runner.skill()["version_id"],
        "model_id": "local/echo",
    }


def test_versions_are_hashed_and_a_run_keeps_the_one_it_pinned(runner):
    challenge = runner.challenge()
    first = runner.environment(challenge, sandbox_type="none")
    path, run = f"/api/v1/environments/{first['environment_id']}", runner.run(challenge)
    second = ok(runner.post(f"{path}/versions", {"blueprint": {"sandbox_type": "none", "timeout_seconds": 9}}))
    ok(runner.post(f"{path}/bindings", {"version_id": second["id"], "challenge_id": challenge["id"]}))
    assert (
        first["manifest_hash"]
        == content_hash(first["manifest"])
        == runner.episode(run["id"])["provenance"]["environment_hash"]
    )
    assert runner.run(challenge)["environment_version_id"] == second["id"]
    detail = ok(runner.with_key("read:challenges").get(path))
    assert ([each["version"] for each in detail["versions"]], [each["version"] for each in detail["bindings"]]) == (
        [2, 1],
        [2],
    )


@pytest.mark.parametrize(
    "blueprint", [{"timeout_seconds": 0}, {"timeout_seconds": 301}, {"sandbox_type": "vm"}, {"image": "x"}]
)
def test_a_bad_blueprint(owner, blueprint):
    path = f"/api/v1/environments/{owner.environment()['environment_id']}/versions"
    assert owner.post(path, {"blueprint": {"sandbox_type": "docker"} | blueprint}).status_code == 400


def test_a_browser_can_be_published_and_is_unavailable(runner):
    challenge = runner.challenge()
    assert runner.environment(challenge, sandbox_type="browser")["available"] is False
    assert error_of(runner.request_run(challenge)) == (409, "SANDBOX_RUNTIME_UNAVAILABLE")


def test_programs_never_get_an_environment_without_a_sandbox(runner):
    challenge, bare = runner.challenge(cases("a"), TESTED), runner.environment(sandbox_type="none")
    binding = {"version_id": bare["id"], "challenge_id": challenge["id"]}
    assert runner.post(f"/api/v1/environments/{bare['environment_id']}/bindings", binding).status_code == 400
    assert error_of(runner.request_run(challenge, environment_version_id=bare["id"])) == (
        409,
        "SANDBOX_RUNTIME_UNAVAILABLE",
    )


def test_another_workspaces_ids_are_not_found(runner, stranger, target):
    mine, theirs = runner.environment(), stranger.environment()
    path = f"/api/v1/environments/{mine['environment_id']}/bindings"
    assert runner.post(path, {"version_id": theirs["id"], "challenge_id": target["challenge_id"]}).status_code == 404
    assert (
        runner.post(
            path, {"version_id": mine["id"], "challenge_id": stranger.challenge(visibility="public")["id"]}
        ).status_code
        == 404
    )
    assert runner.post(JOBS, target | {"environment_version_id": theirs["id"]}).status_code == 404
    assert runner.post(JOBS, target | {"skill_bundle_version_id": stranger.skill()["version_id"]}).status_code == 404


def test_the_pages(owner):
    challenge, page = owner.challenge(), owner.submit("/environments", name="Quick").url
    owner.submit(page, sandbox_type="none", timeout_seconds=5)
    version = ok(owner.get(f"/api/v1{page}"))["versions"][0]
    owner.submit(f"{page}/bindings", challenge_id=challenge["id"], version_id=version["id"])
    assert "Quick v1" in owner.page("/challenges/challenge")
    owner.submit(f"{page}/bindings", challenge_id=challenge["id"])
    assert "Quick" not in owner.page("/challenges/challenge")


def test_background_runs_have_a_status_a_limit_and_a_cancel(runner, target):
    key = runner.with_key("submit:solutions", "read:challenges", "write:governance")
    jobs = [ok(key.post(JOBS, target), 202)["job_id"] for _ in range(10)]
    assert error_of(key.post(JOBS, target)) == (429, "RUN_LIMIT_EXCEEDED")
    execute_run(uuid.UUID(jobs[0]))
    assert [ok(key.get(f"{JOBS}/{jobs[0]}"))[name] for name in ("status", "score_percentage")] == ["completed", 100]
    assert ok(key.post(f"{JOBS}/{jobs[1]}/cancel"))["status"] == "cancelled"
    ok(key.post(JOBS, target), 202)


def test_the_operator_can_turn_background_runs_off(runner, target, settings):
    settings.BACKGROUND_RUNS = False
    assert error_of(runner.post(JOBS, target)) == (503, "SECURITY_REVIEW_REQUIRED")
