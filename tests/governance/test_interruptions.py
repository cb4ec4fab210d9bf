"""Whatever interrupts a comparison, it goes on to the same decision, or ends honestly."""

import errno
import itertools
import threading
import time
import uuid
from datetime import timedelta

import pytest
from django.utils import timezone

from accounts.models import AuditEvent
from governance.deciding import progress
from runs.engine import rounds
from runs.engine.execution import execute_run
from runs.engine.shutdown import draining
from runs.models import Run
from tests.governance.conftest import answer_by_skill
from tests.governance.test_rounds import SIDES, flaky, runs_of  # noqa: F401
from tests.runs.test_engine import in_thread, with_threads  # noqa: F401
from tests.runs.test_kept_answers import retry
from tests.runs.test_spending_cap import set_cap
from tests.support.flaky_model import BASELINE, flaky_answers
from tests.support.governance import API, promote, register
from tests.support.model_server import completion, failure
from tests.support.people import echo_cases, error_of, ok
from tests.support.server import wait_for

CHANGE = "Fix a tenth, and break one."


def evidence(comparison, runs):
    """All that the trials decided, without times and ids."""
    decision = comparison["decision"]
    return (
        {name: decision[name] for name in ("outcome", "summary", "estimate", "cases")},
        [(each["purpose"], each["trials_done"], each["estimate"]) for each in comparison["progress"]["rounds"]],
        [[(each["trial"], each["score"]) for each in step["trials"]] for run in runs for step in run["steps"]],
    )


def read(loop, comparison):
    return ok(loop.owner.get(f"{API}/comparisons/{comparison['id']}"))


def work_on(comparison):
    execute_run(uuid.UUID(comparison["baseline_episode_id"]))


def at_call(model, number, act):
    answer, calls = model.answer, itertools.count(1)
    model.answer = lambda call: (next(calls) == number and act()) or answer(call)


@pytest.mark.once
def test_a_killed_server_comes_to_the_decision_of_an_undisturbed_one(new_server, model):
    answer = flaky_answers(10)

    def slower_baseline(call):
        """Then no load on the machine makes the candidate look slow."""
        time.sleep(0.02 * (call.system == BASELINE))
        return answer(call.system, call.user, call.body["seed"])

    model.answer = slower_baseline
    with new_server(VERSALIST_ALLOWED_ENDPOINTS="127.0.0.1", VERSALIST_LEASE_SECONDS="2") as server:
        account = server.account("admin", "--company", "Acme", "--role", "admin")
        model_id = account.provider(model.url)
        account.post("/api/v1/models/approvals", {"model_id": model_id, "snapshot_date": "2026-01-01"})
        frozen = {"challenge_id": account.challenge(echo_cases(10))["id"], "model_id": model_id, "max_trials": 6}

        def start(slug):
            skill = account.post("/api/skills/registry", {"slug": slug, "content": BASELINE})
            change = {"base_version_id": skill["version_id"], "proposed_content": CHANGE, "rationale": "Better"}
            amendment = account.post(f"{API}/amendments", {"skill_bundle_id": skill["id"], **change})
            return (
                f"{API}/comparisons/"
                + account.post(f"{API}/comparisons", {"amendment_id": amendment["id"], **frozen})["id"]
            )

        def finished(path):
            wait_for(lambda: account.get(path)["decision"], pause=0.1)
            comparison = account.get(path)
            return evidence(comparison, [account.finished(comparison[f"{side}_episode_id"]) for side in SIDES])

        undisturbed, calls = finished(start("undisturbed")), len(model.calls)
        worker = server.job_worker
        at_call(model, 70, worker.kill)
        assert finished(start("killed")) == undisturbed
        assert not worker.is_running() and calls < len(model.calls) - calls <= calls + 20


def test_a_stop_or_an_outage_between_rounds_changes_nothing(flaky, model, monkeypatch):  # noqa: F811
    loop = flaky(10)
    first = loop.compare(loop.propose(CHANGE), max_trials=6)
    undisturbed, calls = evidence(first, runs_of(loop, first)), len(model.calls)

    monkeypatch.setattr("runs.engine.db_retry.RETRY_SECONDS", 0)
    monkeypatch.setattr("runs.engine.db_retry.return_connection", lambda: None)
    monkeypatch.setattr("runs.engine.rounds.RECOUNT_SECONDS", 0)
    monkeypatch.setattr("runs.engine.rounds.RECOUNT_SECONDS_A_TRIAL", 0)
    note, end_round, tries = progress.note_round, rounds.Rounds._end_round, itertools.count()

    def fails_before_its_commit(*arguments):
        note(*arguments)
        if next(tries) % 2 == 0:
            raise OSError(errno.ENOSPC, "No space left on device")

    def loses_the_reply_and_stops(self):
        end_round(self)
        draining.set()
        return end_round(self)

    monkeypatch.setattr(progress, "note_round", fails_before_its_commit)
    monkeypatch.setattr(rounds.Rounds, "_end_round", loses_the_reply_and_stops)
    loop.skill = loop.owner.skill(BASELINE, slug="other")
    comparison, scored = ok(register(loop.owner, loop.propose(CHANGE), loop.challenge, max_trials=6)), []
    while comparison["status"] == "running":
        try:
            work_on(comparison)
        finally:
            draining.clear()
        comparison = read(loop, comparison)
        scored.append(runs_of(loop, comparison)[0]["steps"][0]["distribution"]["scored"])
    assert (evidence(comparison, runs_of(loop, comparison)), len(model.calls)) == (undisturbed, 2 * calls)
    assert scored[:3] == [1, 2, 3]


@with_threads
def test_a_second_worker_takes_over_from_one_that_stalled(loop, model, in_thread):  # noqa: F811
    stalled, wake = threading.Event(), threading.Event()
    at_call(model, 30, lambda: stalled.set() or (wake.wait(20) and "stale"))
    comparison = ok(register(loop.owner, loop.propose(), loop.challenge))
    first = in_thread(work_on, comparison)
    assert stalled.wait(20)
    assert (
        wait_for(lambda: (so_far := read(loop, comparison)["progress"])["trials_done"] == 39 and so_far)["round"] == 2
    )
    work_on(comparison)
    assert len(model.calls) == 40
    Run.objects.update(lease_token=uuid.uuid4(), lease_expires_at=timezone.now() - timedelta(seconds=1))
    work_on(comparison)
    wake.set()
    first.result()
    comparison = read(loop, comparison)
    assert (comparison["decision"]["outcome"], comparison["decision"]["is_exact"]) == ("promote", True)
    assert len(model.calls) == comparison["progress"]["trials_done"] + 1


@with_threads
def test_a_cancel_keeps_the_rounds_so_far_and_never_promotes(loop, model, in_thread):  # noqa: F811
    stalled, wake = threading.Event(), threading.Event()
    at_call(model, 50, lambda: stalled.set() or not wake.wait(20))
    comparison = ok(register(loop.owner, loop.propose(), loop.challenge))
    job = in_thread(work_on, comparison)
    wait_for(lambda: read(loop, comparison)["progress"]["trials_done"] == 59)
    cancelled = ok(loop.admin.post(f"{API}/comparisons/{comparison['id']}/cancel"))
    runs = runs_of(loop, comparison)
    wake.set()
    job.result()
    assert (runs_of(loop, comparison), len(model.calls), cancelled["progress"]["trials_done"]) == (runs, 60, 59)
    assert [(run["status"], run["partial_score_percentage"]) for run in runs] == [("cancelled", 50), ("cancelled", 100)]
    assert sum(step["distribution"]["scored"] for run in runs for step in run["steps"]) == 59
    assert AuditEvent.objects.get(action="comparison.cancelled", subject=comparison["id"]).actor == loop.admin.user
    assert error_of(loop.admin.post(f"{API}/comparisons/{comparison['id']}/cancel")) == (409, "COMPARISON_ENDED")
    decision = ok(loop.owner.post(f"{API}/comparisons/{comparison['id']}/decision"))
    assert (decision["outcome"], promote(loop.admin, decision).status_code) == ("manual_review", 409)


def test_a_key_that_is_revoked_while_a_loss_is_confirmed_ends_it_and_its_runs_can_be_retried(loop, model):
    loop.owner.challenge(echo_cases(40))
    at_call(model, 161, lambda: failure(401))
    comparison = loop.compare(loop.propose("Miss 9"))
    assert (comparison["status"], comparison["progress"]["purpose"]) == ("failed", "confirm")
    assert comparison["decision"]["outcome"] != "promote" and "cut short" in comparison["decision"]["evidence_gaps"][0]
    assert AuditEvent.objects.filter(action="comparison.cut_short").count() == 1
    stopped = next(run for run in runs_of(loop, comparison) if run["status"] == "failed")
    assert "rejected the key" in stopped["error_message"] and stopped["void_trial_count"] == 0
    model.answer, calls = answer_by_skill, len(model.calls)
    again = loop.owner.execute(ok(retry(loop.owner, stopped))["id"])
    assert (again["score_percentage"], len(model.calls)) == (stopped["partial_score_percentage"], calls)
    assert {len(step["trials"]) for step in again["steps"]} == {2}


def test_the_cap_ends_it_in_a_later_round_with_no_pass(loop, model):
    loop.owner.provider(model, input_price=0, output_price=10)
    set_cap(loop.owner, 5)
    model.answer = lambda call: completion(answer_by_skill(call), {"prompt_tokens": 10, "completion_tokens": 10_000})
    comparison = loop.compare(loop.propose())
    progress = comparison["progress"]
    assert (comparison["status"], comparison["decision"], progress["round"]) == ("failed", None, 3)
    assert 5 <= progress["spent_usd"] == pytest.approx(0.1 * len(model.calls)) and len(model.calls) < 60
    assert any("daily spending cap" in (run["error_message"] or "") for run in runs_of(loop, comparison))
    assert ok(loop.owner.post(f"{API}/comparisons/{comparison['id']}/decision"))["outcome"] == "manual_review"
