"""A hosted run that is cancelled or loses its worker while calls are under way."""

import threading
import time
import uuid

import pytest

from runs import hooks
from runs.engine.execution import execute_run
from runs.engine.leases import Lease
from runs.engine.shutdown import draining, giving_up
from runs.models import HeldAnswer
from tests.runs.test_engine import in_thread  # noqa: F401
from tests.runs.test_kept_answers import answering, asked_of, bought, judged, retried, retry
from tests.support.people import EXACT, echo_cases, ok
from tests.support.server import wait_for
from tests.support.stored import columns_holding

pytestmark = pytest.mark.django_db(transaction=True)

CASES = [*echo_cases(2), {"input": "hidden", "expected": "hidden", "private": True}]


@pytest.fixture
def stalled(runner, model, in_thread):  # noqa: F811
    """Starts a run, and returns once every trial waits for the given model. Setting the event lets it reply."""
    release = threading.Event()

    def start(at, rubric, **replies):
        answering(model, **replies)
        answer = model.answer
        model.answer = lambda call: (asked_of(call) != at or release.wait(20)) and answer(call)
        run_id = runner.start(runner.challenge(CASES, rubric))
        job = in_thread(execute_run, uuid.UUID(run_id))
        wait_for(lambda: bought(model)[at] == len(CASES))
        return run_id, job, release

    yield start
    release.set()


def held_verdicts():
    return [list(trial["verdicts"]) for trial in HeldAnswer.objects.values_list("trial", flat=True)]


def test_a_run_goes_on_from_its_last_verdict_when_its_worker_is_gone(runner, model, stalled):
    run_id, job, _ = stalled("kind", judged("clear", "kind"), agent="an-answer")
    wait_for(lambda: held_verdicts() == [["clear"]] * 2)
    giving_up.set()
    try:
        job.result()
    finally:
        giving_up.clear()
    answering(model)
    run = runner.execute(run_id)
    assert (run["score_percentage"], bought(model)) == (100, {"agent": 1, "clear": 1, "kind": 3})
    assert [step["agent_output"] for step in run["steps"]] == ["an-answer"] * 2
    turn, *calls = [event for event in runner.trace(run_id)["events"] if event["step"] == 1]
    assert [event["type"] for event in calls] == ["model_call", "judge_call", "judge_call"]
    assert {event["parent_span_id"] for event in calls} == {turn["span_id"]}
    assert (run["steps"][0]["trials"][0]["output_tokens"], HeldAnswer.objects.count()) == (5, 0)


def test_a_cancel_shows_the_answers_and_keeps_the_verdicts_under_way(runner, model, stalled):
    run_id, job, release = stalled("kind", judged("clear", "kind", "brief"))
    wait_for(lambda: held_verdicts() == [["clear"]] * 2)
    ok(runner.post(f"/api/episodes/{run_id}/cancel"))
    cancelled = runner.episode(run_id)
    assert [(step["agent_output"], step["failure_cause"]) for step in cancelled["steps"]] == [
        ("text 1", "interrupted"),
        ("text 2", "interrupted"),
    ]
    time.sleep(0.6)
    release.set()
    job.result()
    assert (runner.episode(run_id), bought(model)["brief"]) == (cancelled, 0)
    answering(model)
    assert retried(runner, cancelled)["score_percentage"] == 100
    # The private case is asked and judged anew.
    assert bought(model) == {"agent": 1, "clear": 1, "kind": 1, "brief": 3}


def test_answers_under_way_at_a_cancel_go_to_its_retry(runner, model, stalled):
    run_id, job, release = stalled("agent", [EXACT], agent="a-late-miss")
    ok(runner.post(f"/api/episodes/{run_id}/cancel"))
    cancelled = runner.episode(run_id)
    time.sleep(0.6)
    release.set()
    job.result()
    for chore in hooks.housekeeping:
        chore()
    assert runner.episode(run_id) == cancelled
    assert [trial["output"] for trial in HeldAnswer.objects.order_by("position").values_list("trial", flat=True)] == [
        *["a-late-miss"] * 2,
        None,
    ]
    assert {level for _, level in columns_holding("a-late-miss")} == {"output"}
    answering(model)
    assert (retried(runner, cancelled)["score_percentage"], bought(model)) == (0, {})


def test_a_cancel_does_not_wait_long_for_a_reply(runner, stalled, monkeypatch):
    monkeypatch.setattr("runs.engine.job.CANCEL_GRACE_SECONDS", 0.3)
    run_id, job, _ = stalled("agent", [EXACT])
    ok(runner.post(f"/api/episodes/{run_id}/cancel"))
    job.result(timeout=5)
    assert HeldAnswer.objects.count() == 0


@pytest.mark.parametrize("cancels", [1, 2])
def test_a_retry_waits_for_the_replies_under_way_at_a_cancel(runner, model, stalled, in_thread, cancels):  # noqa: F811
    run_id, job, release = stalled("agent", judged("clear"))
    for _ in range(cancels):
        ok(runner.post(f"/api/episodes/{run_id}/cancel"))
        run_id = ok(retry(runner, {"id": run_id}), 202)["id"]
    retrying = in_thread(execute_run, uuid.UUID(run_id))
    time.sleep(0.6)
    release.set()
    job.result()
    retrying.result(timeout=5)
    run = runner.episode(run_id)
    # Only the private case is asked again.
    assert (run["score_percentage"], bought(model), HeldAnswer.objects.count()) == (100, {"agent": 4, "clear": 3}, 0)


def test_a_retry_goes_on_if_the_cancelled_runs_job_has_died(runner, model, monkeypatch):
    monkeypatch.setattr("runs.engine.late_replies.WAIT_SECONDS", 0.3)
    run_id = runner.start(runner.challenge(CASES))
    Lease().claim(uuid.UUID(run_id))
    ok(runner.post(f"/api/episodes/{run_id}/cancel"))
    assert retried(runner, {"id": run_id})["score_percentage"] == 100


def test_a_shutdown_starts_a_judge_only_for_an_answer_that_cannot_be_held(runner, model, stalled):
    run_id, job, release = stalled("agent", judged("clear"))
    draining.set()
    try:
        release.set()
        job.result()
    finally:
        draining.clear()
    assert bought(model) == {"agent": 3, "clear": 1}
    assert (runner.execute(run_id)["score_percentage"], bought(model)) == (100, {"agent": 3, "clear": 3})
