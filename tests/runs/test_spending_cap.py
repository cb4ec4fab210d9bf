"""The daily cap, with the worker's part done in the test's own process."""

import threading
import time
import uuid
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from accounts.models import Workspace
from runs.engine.job import Job
from runs.models import DailySpend, Reservation
from runs.recording.spending import settle_and_reserve
from tests.support.governance import approve_model, compared, proposed
from tests.support.model_server import Raw, completion, failure
from tests.support.people import echo_cases, error_of, ok
from versalist.providers.allowance import Statement
from versalist.providers.budget import Claim

# At $50 a million, the 250 tokens that are assumed cost $0.0125, and 7,000 cost $0.35.
PRICES = {"input_price": 0, "output_price": 50}
ASSUMED = 0.0125
VERDICT = '{"score": 1, "reasoning": "Fine"}'
JUDGED = [{"id": "good", "scorer": {"kind": "judge", "model_id": "local/judge", "criteria": "Good?"}}]


class Bill:
    """Answers as the provider, and adds up what it would charge."""

    def __init__(self, model, tokens, seconds=0.02):
        self.usd, self._tokens, self._seconds, self._lock = 0, tokens, seconds, threading.Lock()
        model.answer = self._answer

    def _answer(self, call):
        with self._lock:
            tokens = self._tokens(call)
            self.usd += tokens * 50 / 1e6
        time.sleep(self._seconds)
        text = VERDICT if call.model == "judge" else call.user
        return completion(text, {"prompt_tokens": 10, "completion_tokens": tokens})


@pytest.fixture
def payer(admin, model):
    admin.provider(model, models=["echo", "judge"], **PRICES)
    set_cap(admin, 5)
    return admin


def set_cap(admin, usd):
    Workspace.objects.filter(id=admin.actor.workspace.id).update(daily_cap_usd=usd)


def options(person):
    return ok(person.get("/api/challenges/challenge/run-options"))


def spent(person):
    return options(person)["spent_today_usd"]


def trials_of(run):
    return [trial for step in run["steps"] for trial in step["trials"]]


@pytest.mark.parametrize(
    "tokens",
    [lambda n: 7_000, lambda n: 5 if n < 70 else 7_500, lambda n: 40_000],
    ids=["all long", "long after many short", "far longer than anything foreseen"],
)
def test_spending_ends_at_the_cap_and_every_answer_is_kept(payer, model, tokens):
    bill = Bill(model, lambda call: tokens(len(model.calls)))
    run = payer.run(payer.challenge(echo_cases(200)))
    assert 5 <= round(bill.usd, 6) <= max(5.5, 5 + tokens(200) * 50 / 1e6)
    assert (run["status"], "daily spending cap" in run["error_message"]) == ("failed", True)
    assert run["scored_step_count"] == len(model.calls)
    assert (spent(payer), run["estimated_cost_usd"]) == (pytest.approx(bill.usd), pytest.approx(bill.usd))
    assert not Reservation.objects.exists()


def test_near_the_cap_a_run_starts_with_one_call_and_ramps_up(payer, model):
    Bill(model, lambda call: 100, seconds=0.05)
    assert payer.run(payer.challenge(echo_cases(80)))["status"] == "completed"
    assert model.calls[1].at - model.calls[0].at >= 0.05
    assert model.most_in_flight >= 8


def test_far_from_the_cap_all_calls_start_at_once_and_the_ledger_is_written_in_blocks(payer, model):
    set_cap(payer, 10_000)
    together = threading.Barrier(32, timeout=20)

    def answer(call):
        together.wait()
        return call.user

    model.answer = answer
    run_id = payer.start(payer.challenge(echo_cases(320)))
    with CaptureQueriesContext(connection) as queries:
        started = time.monotonic()
        assert payer.execute(run_id)["status"] == "completed"
    writes = [each for each in queries if each["sql"].startswith('UPDATE "runs_reservation"')]
    assert 0 < len(writes) < 40 + 4 * (time.monotonic() - started)


def test_judges_count_and_the_money_lasts_for_the_answers_that_are_bought(payer, model):
    bill = Bill(model, lambda call: 7_000 if call.model == "judge" else 10)
    run = payer.run(payer.challenge(echo_cases(100), JUDGED))
    assert 5 <= bill.usd <= 5.5
    assert spent(payer) == pytest.approx(bill.usd)
    answers = [trial["agent_output"] for trial in trials_of(run)]
    assert sorted(answers) == sorted(call.user for call in model.calls if call.model == "echo")
    assert len(answers) - run["scored_step_count"] <= 1


def test_an_answer_whose_judge_the_cap_refuses_is_kept(payer, model):
    Bill(model, lambda call: 120_000)
    run = payer.run(payer.challenge(echo_cases(3), JUDGED))
    (trial,) = trials_of(run)
    assert (trial["failure_cause"], trial["agent_output"], len(model.calls)) == ("interrupted", "text 1", 1)
    assert "The judge failed" not in run["error_message"] and "daily spending cap" in run["error_message"]

    set_cap(payer, 100)
    retry = ok(payer.post(f"/api/episodes/{run['id']}/retry", **{"Idempotency-Key": str(uuid.uuid4())}))
    assert payer.execute(retry["id"])["status"] == "completed"
    assert sorted(call.model for call in model.calls) == ["echo"] * 3 + ["judge"] * 3


def test_the_two_runs_of_a_comparison_share_the_cap(payer, model):
    bill = Bill(model, lambda call: 7_000)
    approve_model(payer)
    amendment = proposed(payer, payer.skill(), "Say it again.")
    comparison = compared(payer, amendment, payer.challenge(echo_cases(60)), max_trials=2)
    assert 5 <= bill.usd <= 5.5
    runs = [payer.episode(comparison[f"{side}_episode_id"]) for side in ("baseline", "candidate")]
    assert all("daily spending cap" in run["error_message"] and run["scored_step_count"] > 3 for run in runs)
    assert sum(run["scored_step_count"] for run in runs) == len(model.calls)


def test_scoring_again_stops_at_the_cap(payer, model):
    run = payer.run(payer.challenge(echo_cases(40)))
    bill = Bill(model, lambda call: 7_000)
    payer.challenge(echo_cases(40), JUDGED)
    (again,) = ok(payer.post("/api/episodes/score-again", {"episode_ids": [run["id"]], "rubric": "current"}))["runs"]
    assert "daily spending cap" in payer.execute(again["id"])["error_message"]
    assert 4.9 <= bill.usd <= 5.5


def test_an_unpriced_agent_is_not_asked_once_its_judge_cannot_be_paid(payer, model):
    payer.provider(model, name="free", models=["mine"])
    Bill(model, lambda call: 60_000)
    payer.run(payer.challenge(echo_cases(50), JUDGED), model_id="free/mine")
    assert [call.model for call in model.calls] == ["mine", "judge"] * 2


def test_the_judge_of_an_own_agents_run_stops_at_the_cap(payer, model):
    bill = Bill(model, lambda call: 7_000)
    run = payer.execute(payer.report(payer.challenge(echo_cases(60), JUDGED), ["mine"] * 60)["id"])
    assert 5 <= bill.usd <= 5.5
    assert (run["scored_step_count"], spent(payer)) == (len(model.calls), pytest.approx(bill.usd))


def test_a_fault_that_stops_the_run_lets_the_calls_under_way_finish(payer, model):
    set_cap(payer, 10_000)
    together = threading.Barrier(8, timeout=20)

    def answer(call):
        together.wait()
        if call.user == "text 1":
            return failure(402)
        time.sleep(0.6)
        return call.user

    model.answer = answer
    assert payer.run(payer.challenge(echo_cases(8)))["scored_step_count"] == 7


def test_calls_dropped_by_a_cancel_count_and_deleting_the_run_refunds_nothing(payer, model, monkeypatch):
    set_cap(payer, 10_000)
    released, tick = threading.Event(), Job._store
    model.answer = lambda call: released.wait(20) and call.user
    run_id = payer.start(payer.challenge(echo_cases(8)))

    def cancel_once_all_are_sent(job, *arguments):
        if len(model.calls) == 8:
            payer.post(f"/api/episodes/{run_id}/cancel")
        return tick(job, *arguments)

    monkeypatch.setattr("runs.engine.job.CANCEL_GRACE_SECONDS", 0)
    monkeypatch.setattr(Job, "_store", cancel_once_all_are_sent)
    assert payer.execute(run_id)["status"] == "cancelled"
    released.set()
    assert payer.client.delete(f"/api/episodes/{run_id}").status_code == 204
    assert spent(payer) == pytest.approx(8 * ASSUMED)


@pytest.mark.parametrize(
    ("reply", "usd"),
    [
        (completion("text 1", usage={}), ASSUMED),
        (completion("word " * 4_000, usage={}), 5_000 * 50 / 1e6),
        (None, 3 * ASSUMED),
        (failure(504), 3 * ASSUMED),
        (Raw(b'{"choices"', length=100), 3 * ASSUMED),
        (failure(500), 0),
    ],
    ids=["no usage", "no usage and a long answer", "a timeout", "a gateway's timeout", "a broken reply", "an error"],
)
def test_a_call_with_no_token_counts_costs_what_is_assumed(payer, model, reply, usd):
    model.answer = lambda call: reply or time.sleep(0.5)
    payer.run(payer.challenge(echo_cases(1)), timeout_seconds=5 if reply else 0.1)
    assert (spent(payer), DailySpend.objects.get().assumed_usd) == (pytest.approx(usd), pytest.approx(usd))


def test_a_model_that_reports_no_usage_is_stopped_by_the_cap(payer, model):
    model.answer = lambda call: completion("word " * 5_600, usage={})
    payer.run(payer.challenge(echo_cases(100)))
    assert 5 <= len(model.calls) * 0.35 <= 5.5


def test_a_dead_jobs_block_is_freed_and_its_calls_count(payer, model):
    workspace_id, holder, challenge = payer.actor.workspace.id, uuid.uuid4(), payer.challenge()
    statement = Statement(spent=1, assumed=0, claim=Claim(under_way=4, next_call=0, wanted=4), at_risk=2)
    for _ in range(2):
        settle_and_reserve(workspace_id, holder, statement)
    assert spent(payer) == 1

    Reservation.objects.update(expires_at=timezone.now() - timedelta(seconds=5))
    assert spent(payer) == 3
    Bill(model, lambda call: 7_000)
    assert payer.run(challenge)["status"] == "completed"
    assert error_of(payer.request_run(payer.challenge(echo_cases(100)))) == (429, "EVALUATION_BUDGET_EXCEEDED")

    # It had only stalled, and now says what it really spent.
    settle_and_reserve(workspace_id, holder, Statement(1.5, 0, Claim(0, 0, 0), 0))
    assert spent(payer) == pytest.approx(1.5 + 3 * 0.35)
