import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from runs.engine.execution import execute_run
from runs.models import ProviderSlotGrant, Run, Trial
from tests.support.model_server import failure
from tests.support.people import echo_cases, ok
from tests.support.server import wait_for

with_threads = pytest.mark.django_db(transaction=True)


@pytest.fixture
def in_thread(monkeypatch):
    monkeypatch.setattr("runs.engine.queue._put_on_queue", lambda run: None)

    def closing(work, *arguments):
        try:
            return work(*arguments)
        finally:
            connection.close()

    with ThreadPoolExecutor(20) as pool:
        yield lambda *call: pool.submit(closing, *call)


def test_cases_run_at_once_up_to_the_limit(owner, model):
    owner.provider(model, max_concurrency=4)
    together = threading.Barrier(4, timeout=20)
    model.answer = lambda call: (together.wait(), call.user)[1]
    assert owner.run(owner.challenge(echo_cases(12)))["score_percentage"] == 100
    assert model.most_in_flight == 4


@with_threads
@pytest.mark.parametrize("workers", [1, 2])
def test_the_limit_holds_across_jobs_and_each_gets_a_share(owner, model, in_thread, monkeypatch, workers):
    owner.provider(model, max_concurrency=4)
    model.answer = lambda call: time.sleep(0.03) or call.user
    long = owner.start(owner.challenge(echo_cases(5_000)))
    first = in_thread(execute_run, uuid.UUID(long))
    wait_for(lambda: model.calls)
    if workers == 2:
        # Another worker knows nothing of this one's gate.
        monkeypatch.setattr("runs.engine.provider_slots._by_credential", {})
    short = owner.start(owner.challenge(echo_cases(10), slug="short"))
    in_thread(execute_run, uuid.UUID(short)).result()
    assert (owner.episode(short)["status"], owner.episode(long)["status"]) == ("completed", "running")
    ok(owner.post(f"/api/episodes/{long}/cancel"))
    first.result()
    assert (model.most_in_flight, ProviderSlotGrant.objects.count()) == (4, 0)


def test_retry_after_holds_back_every_call(owner, model):
    owner.provider(model, max_concurrency=1)
    model.answer = lambda call: failure(429, retry_after=1) if len(model.calls) == 1 else call.user
    run = owner.run(owner.challenge())
    assert (run["score_percentage"], len(model.calls)) == (100, 4)
    assert model.calls[1].at - model.calls[0].at >= 1
    assert owner.trace(run["id"])["summary"]["errors"] == 1


@pytest.mark.parametrize(
    ("reply", "words", "most_calls"),
    [
        (failure(401), "rejected the key", 2),
        (failure(404), "no such model", 2),
        (failure(429, code="insufficient_quota"), "out of credit", 2),
        (failure(429, retry_after="Fri, 01 Jan 2100 00:00:00 GMT"), "asks for a wait", 2),
        (failure(400, "API key not valid"), "API key not valid", 43),
        (failure(403), "HTTP 403", 3),
    ],
)
def test_a_fault_that_breaks_every_call_stops_the_run(owner, model, reply, words, most_calls):
    owner.provider(model, max_concurrency=2)
    model.answer = lambda call: reply
    run = owner.run(owner.challenge(echo_cases(200)))
    assert (run["status"], words in run["error_message"], run["partial_score_percentage"]) == ("failed", True, None)
    assert len(model.calls) <= most_calls


def test_a_fault_of_our_own_fails_the_run_and_logs_no_case(runner, monkeypatch, caplog):
    def broken(output):
        raise ValueError(output)

    monkeypatch.setattr("versalist.scoring.rubric.part_reasoning", broken)
    run = runner.run(runner.challenge())
    assert (run["status"], "ValueError" in run["error_message"]) == ("failed", True)
    assert ("ValueError" in caplog.text, "text 1" in caplog.text) == (True, False)


@with_threads
def test_a_job_that_lost_its_lease_stores_nothing(owner, model, in_thread):
    owner.provider(model, max_concurrency=2)
    wake = threading.Event()
    model.answer = lambda call: call.user if wake.is_set() or call.user != "text 3" else wake.wait(20) and "stale"
    run_id = uuid.UUID(owner.start(owner.challenge()))
    stalled = in_thread(execute_run, run_id)
    wait_for(lambda: Trial.objects.count() == 2)
    # Another worker took it, and died in turn.
    Run.objects.update(lease_token=uuid.uuid4(), lease_expires_at=timezone.now() - timedelta(seconds=1))
    wake.set()
    stalled.result()
    execute_run(run_id)
    run = owner.episode(run_id)
    assert (run["score_percentage"], Trial.objects.count(), len(model.calls)) == (100, 3, 4)
    assert "resumed" in owner.trace(run_id)["summary"]["notices"][0]


@with_threads
def test_a_cancelled_run_keeps_what_was_scored_and_never_changes(runner, model, in_thread):
    release = threading.Event()
    model.answer = lambda call: call.user if call.user == "text 1" else release.wait(20) and call.user
    run_id = runner.start(runner.challenge())
    job = in_thread(execute_run, uuid.UUID(run_id))
    wait_for(Trial.objects.exists)
    ok(runner.post(f"/api/episodes/{run_id}/cancel"))
    cancelled = runner.episode(run_id)
    release.set()
    job.result()
    assert runner.episode(run_id) == cancelled
    assert (cancelled["score_percentage"], cancelled["partial_score_percentage"], cancelled["scored_step_count"]) == (
        None,
        100,
        1,
    )


@with_threads
def test_twenty_starts_with_one_key_make_one_run(runner, in_thread):
    challenge, key = runner.challenge(), uuid.uuid4()
    starts = [
        in_thread(lambda each: each.start(challenge, key=key), holder)
        for holder in [runner.with_key() for _ in range(20)]
    ]
    assert {start.result() for start in starts} == {str(Run.objects.get().id)}


@pytest.mark.parametrize("status", [400, 403])
def test_bad_cases_at_the_start_do_not_stop_the_rest(owner, model, status):
    owner.provider(model, max_concurrency=2)
    model.answer = lambda call: failure(status) if call.user in ("text 1", "text 2", "text 3") else call.user
    assert owner.run(owner.challenge(echo_cases(5)), trials=20)["scored_step_count"] == 2


@with_threads
def test_a_case_whose_trials_were_cut_short_is_not_scored(runner, model, in_thread):
    release, answered = threading.Event(), iter(["text 1"])
    model.answer = lambda call: next(answered, None) or (release.wait(20) and call.user)
    run_id = runner.start(runner.challenge(echo_cases(1)), trials=5)
    job = in_thread(execute_run, uuid.UUID(run_id))
    wait_for(Trial.objects.exists)
    ok(runner.post(f"/api/episodes/{run_id}/cancel"))
    release.set()
    job.result()
    assert runner.episode(run_id)["partial_score_percentage"] is None
    assert "Retry the unscored cases" in runner.page(f"/runs/{run_id}")
