"""A score that leaves out void trials is never taken for a whole one."""

import json
import uuid

import pytest

from runs.models import HeldAnswer
from tests.support.model_server import failure
from tests.support.people import echo_cases, error_of, ok


def by_trial(*replies):
    """A model whose reply depends on the trial, which it reads from the seed. None is the right answer."""
    return lambda call: call.user if (reply := replies[call.body["seed"]]) is None else reply


def retry(person, run):
    return person.post(f"/api/episodes/{run['id']}/retry", **{"Idempotency-Key": str(uuid.uuid4())})


def ranked(person, challenge):
    return [each["id"] for each in ok(person.get(f"/api/challenges/{challenge['id']}/leaderboard"))["items"]]


@pytest.fixture
def challenge(runner):
    return runner.challenge(echo_cases(20))


@pytest.fixture
def run_with(runner, model, challenge):
    def run(*replies, **fields):
        model.answer = by_trial(*replies)
        return runner.run(challenge, trials=len(replies), seed=0, **fields)

    return run


def test_a_run_with_void_trials_has_a_range_and_no_rank(runner, teammate, challenge, run_with):
    honest, broken = run_with(None, None, "wrong"), run_with(None, failure(400), failure(400))
    assert (honest["score_percentage"], honest["score_range"]) == (66.7, None)
    assert (broken["status"], broken["void_trial_count"], broken["score_range"]) == ("completed", 40, [33.3, 100])
    assert ranked(runner, challenge) == [honest["id"]]
    for reader in (runner, teammate):
        page = reader.page(f"/runs/{broken['id']}")
        assert "anywhere from <b>33.3%</b> to <b>100.0%</b>" in page and "full marks" not in page.lower()
        assert "could be 33.3% to 100.0%" in reader.page("/episodes")


def test_the_range_of_a_failed_run_covers_its_unscored_cases(owner):
    run = owner.report(owner.challenge(echo_cases(4)), ["text 1", "text 2", None, None])
    assert (run["partial_score_percentage"], run["score_range"]) == (100, [50, 100])
    assert "full marks" not in run["diagnosis"].lower()
    assert owner.report(owner.challenge(echo_cases(2)), [None, None])["score_range"] is None


def test_a_skills_versions_are_not_charted_by_runs_with_void_trials(runner, run_with):
    skill = runner.skill()
    run_with(None, "wrong", skill_bundle_id=skill["id"])
    run_with(None, failure(400), skill_bundle_id=skill["id"])
    charted = runner.get(f"/skill-bundles/{skill['id']}/runs").context["by_version"]
    assert [run["score_percentage"] for run in charted] == [50]


def test_a_retry_runs_the_void_trials_and_keeps_the_misses(runner, model, challenge, run_with):
    honest, broken = run_with(None, None, "wrong"), run_with(None, "wrong", failure(400))
    assert "Retry the void trials" in runner.page(f"/runs/{broken['id']}")
    model.calls.clear()
    model.answer = by_trial(None, None, None)
    retried = runner.execute(ok(retry(runner, broken), 202)["id"])
    assert [call.body["seed"] for call in model.calls] == [2] * 20
    assert (retried["score_percentage"], retried["void_trial_count"], retried["score_range"]) == (66.7, 0, None)
    assert (retried["carried_over_step_count"], ranked(runner, challenge)) == (20, [honest["id"]])
    assert error_of(retry(runner, retried)) == (409, "NOTHING_TO_RETRY")
    (notice,) = runner.compare(honest, retried)["notices"]
    assert "The candidate is a retry: it carried over trials of 20 cases" in notice
    assert notice in runner.page("/compare", baseline=honest["id"], candidate=retried["id"])


def test_a_retry_judges_the_same_answer_again(runner, model):
    judged = {"id": "judged", "scorer": {"kind": "judge", "model_id": "local/echo", "criteria": "Is it right?"}}
    model.answer = lambda call: failure(400) if call.system else "a first, wrong answer"
    broken = runner.run(runner.challenge(echo_cases(2), [judged]))
    model.calls.clear()
    model.answer = lambda call: json.dumps({"score": int("wrong" not in call.user)}) if call.system else call.user
    retried = runner.execute(ok(retry(runner, broken), 202)["id"])
    assert (retried["score_percentage"], retried["carried_over_step_count"], len(model.calls)) == (0, 2, 2)
    assert (retried["steps"][0]["agent_output"], HeldAnswer.objects.count()) == ("a first, wrong answer", 0)


def test_a_gain_that_void_trials_could_undo_is_not_beyond_noise(runner, run_with):
    honest, broken = run_with(None, None, "wrong"), run_with(None, failure(400), failure(400))
    for runs in ((honest, broken), (broken, honest)):
        comparison = runner.compare(*runs)
        assert (comparison["verdict"], comparison["delta_range"]) == (
            "inconclusive",
            pytest.approx([-100 / 3, 100 / 3]),
        )
        assert comparison["interval"][0] < 0 < comparison["interval"][1]
        assert "the void trials could undo that" in comparison["summary"]
        assert "could be from -33.3 to +33.3 points" in " ".join(comparison["notices"])


def test_a_gain_that_they_could_not_undo_still_is(runner, run_with):
    comparison = runner.compare(run_with("wrong", "wrong"), run_with(None, failure(400)))
    assert (comparison["verdict"], comparison["delta"], comparison["delta_range"]) == ("improved", 100, [50, 100])
