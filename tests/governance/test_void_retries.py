"""A comparison tries its void trials again."""

import json
from collections import Counter

import pytest

from runs.engine.round_tasks import pause_before
from tests.governance.conftest import answer_by_skill
from tests.governance.test_rounds import runs_of
from tests.runs.test_kept_answers import judged
from tests.support.model_server import failure
from tests.support.people import echo_cases
from tests.support.stored import columns_holding

pytestmark = pytest.mark.once


def failing(model, times, reply, when=lambda call: call.user == "text 7"):
    """Each side's first calls for those cases fail."""
    asked = Counter()

    def answer(call):
        asked[call.user, call.system] += 1
        return reply if when(call) and asked[call.user, call.system] <= times else answer_by_skill(call)

    model.answer = answer


def test_a_passing_fault_leaves_no_mark_but_in_the_trace(loop, model):
    failing(model, 6, failure(503))
    comparison = loop.compare(loop.propose())
    assert (comparison["decision"]["outcome"], comparison["decision"]["runs"]["candidate"]["qualified"]) == (
        "promote",
        True,
    )
    assert [each["purpose"] for each in comparison["progress"]["rounds"]][:4] == ["score", "retry", "retry", "score"]
    for run in runs_of(loop, comparison):
        trials = run["steps"][6]["trials"]
        assert (run["status"], run["void_trial_count"], len(trials)) == ("completed", 0, run["trials"])
        assert [(each["status"], each["retries"]) for each in trials[:2]] == [("passed", 2), ("passed", 0)]
        assert loop.owner.trace(run["id"])["summary"]["errors"] == 6


def test_retries_give_a_provider_that_is_down_time_to_recover(loop, model, monkeypatch):
    pauses = []
    monkeypatch.setattr("runs.engine.job.pause_before", lambda tasks: pauses.append(pause_before(tasks)) or 0)
    failing(model, 12, failure(503), when=lambda call: (call.user, call.system) == ("text 7", "Miss none."))
    loop.compare(loop.propose(), max_trials=2)
    assert [pause for pause in pauses if pause] == [0.04, 0.08, 0.16]


def test_a_fault_that_lasts_is_stored_as_it_was_and_goes_to_review(loop, model):
    failing(model, 100, failure(400, "Too odd"))
    comparison = loop.compare(loop.propose())
    assert (comparison["status"], comparison["decision"]["outcome"]) == ("finished", "manual_review")
    for run in runs_of(loop, comparison):
        (trial,) = run["steps"][6]["trials"]
        assert (trial["failure_cause"], trial["retries"], "Too odd" in trial["error_message"]) == (
            "provider_error",
            4,
            True,
        )
        assert (run["status"], run["scored_step_count"], run["void_trial_count"]) == ("failed", 9, 1)


@pytest.mark.parametrize("private", [False, True])
def test_an_answer_that_only_lacks_its_verdict_is_not_bought_again(loop, model, private):
    cases = [*echo_cases(5), {"input": "text last", "expected": "anything", "private": private}]
    loop.owner.challenge(cases, judged("good"))
    judging = Counter()

    def answer(call):
        if call.system.startswith("Miss"):
            return f"SAID-{call.body['seed']}." if call.user == "text last" else "Fine"
        said = call.user.partition("SAID-")[2].partition(".")[0]
        judging[said] += 1
        if said and judging[said] <= 2 and len(judging) <= 3:
            return failure(400)
        return json.dumps({"reasoning": "Fine", "score": 1})

    model.answer = answer
    comparison = loop.compare(loop.propose())
    runs = runs_of(loop, comparison)
    assert sorted(times for said, times in judging.items() if said)[-2:] == [3, 3]
    assert sum(call.user == "text last" for call in model.calls) == sum(run["trials"] for run in runs)
    assert [(run["status"], run["void_trial_count"]) for run in runs] == [("completed", 0)] * 2
    assert bool(columns_holding("SAID-")) != private


def test_a_candidate_whose_misses_are_void_does_not_pass_by_its_retries(loop, model):
    asked = Counter()

    def answer(call):
        asked[call.user, call.system] += 1
        misses = int(call.user.split()[-1]) <= 3 and asked[call.user, call.system] % 2
        return call.user if not misses else failure(400) if "none" in call.system else "no idea"

    model.answer = answer
    comparison = loop.compare(loop.propose())
    assert comparison["decision"]["outcome"] == "manual_review" and comparison["decision"]["estimate"]["delta"] > 10
