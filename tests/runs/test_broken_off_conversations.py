"""A conversation that a shutdown, a cancel or the cap stops half-way."""

import threading
import time
import uuid

import pytest

from accounts.models import Workspace
from runs.engine.execution import execute_run
from runs.engine.shutdown import draining, giving_up
from tests.runs.test_engine import in_thread  # noqa: F401
from tests.runs.test_kept_answers import retried
from tests.support.agents import CASE, REFUND, first_trial, run_agent, serve
from tests.support.model_server import Says, calling, failure, script
from tests.support.people import ok
from tests.support.server import wait_for

pytestmark = pytest.mark.django_db(transaction=True)

# Scored as it stands, the first half would pass.
REPLIES = [Says("Done", [("refund", {})]), calling("refund"), "Wrong after all"]


@pytest.fixture
def stalled(owner, model, in_thread):  # noqa: F811
    """A run whose agent waits for its second reply. Setting the event lets the model reply."""
    release, answer = threading.Event(), script(*REPLIES)
    serve(owner, model)
    model.answer = lambda call: (call.step != 1 or release.wait(20)) and answer(call)
    run_id = owner.start(owner.challenge([CASE], tools=[REFUND]))
    job = in_thread(execute_run, uuid.UUID(run_id))
    wait_for(lambda: len(model.calls) == 2)
    yield run_id, job, release
    release.set()
    draining.clear()
    giving_up.clear()


def test_a_shutdown_lets_it_end(owner, model, stalled):
    run_id, job, release = stalled
    draining.set()
    release.set()
    job.result()
    assert (owner.episode(run_id)["score_percentage"], len(model.calls)) == (0, 3)


def test_it_starts_again_after_a_shutdown_that_could_not_wait_and_its_calls_still_count(owner, model, stalled):
    run_id, job, release = stalled
    giving_up.set()
    job.result()
    giving_up.clear()
    release.set()
    run = owner.execute(run_id)
    assert (run["score_percentage"], first_trial(run)["output_tokens"]) == (0, 15)
    assert [each["type"] for each in first_trial(run)["trajectory"]].count("tool_call") == 2
    assert owner.trace(run_id)["summary"]["output_tokens"] == 20


def test_a_cancel_sends_no_more_and_its_retry_starts_again(owner, model, stalled):
    run_id, job, release = stalled
    ok(owner.post(f"/api/episodes/{run_id}/cancel"))
    time.sleep(0.6)
    release.set()
    job.result()
    assert len(model.calls) == 2
    assert (retried(owner, owner.episode(run_id))["score_percentage"], len(model.calls)) == (0, 5)


def test_half_a_conversation_can_be_read_and_is_no_answer(owner, model):
    serve(owner, model)
    model.answer = script(REPLIES[0], failure(400))
    run = run_agent(owner)
    trial = first_trial(run)
    assert (trial["status"], trial["calls_known"], len(trial["trajectory"])) == ("void", False, 3)
    model.answer = script(*REPLIES)
    assert retried(owner, run)["score_percentage"] == 0


def test_the_cap_breaks_off_few_conversations(owner, model):
    # Each call costs a cent, and each conversation ten.
    serve(owner, model, input_price=1_000, output_price=0)
    model.answer = script(*[calling("refund")] * 9, "Done")
    challenge = owner.challenge([CASE | {"input": f"Order {number}"} for number in range(30)], tools=[REFUND])
    Workspace.objects.filter(id=owner.actor.workspace.id).update(daily_cap_usd=1_000)
    run_id = owner.start(challenge)
    Workspace.objects.filter(id=owner.actor.workspace.id).update(daily_cap_usd=1.05)
    run = owner.execute(run_id)
    trials = [trial for step in run["steps"] for trial in step["trials"]]
    assert [trial["status"] for trial in trials] == ["passed"] * 10 + ["void"] and len(model.calls) <= 106
    assert trials[-1]["void_fields"] == ["agent_output"] and "spending cap" in trials[-1]["error_message"]
