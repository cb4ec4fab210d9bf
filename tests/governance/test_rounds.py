"""A comparison of flaky agents, through the API: its rounds, its runs and its decision."""

import csv
import io
import uuid
from collections import Counter

import pytest

from governance.models import Comparison, ComparisonRound
from runs.engine.execution import execute_run
from tests.governance.conftest import Loop, answer_by_skill
from tests.support.flaky_model import BASELINE, be_flaky
from tests.support.governance import API, approve_model, promote, register
from tests.support.people import echo_cases, error_of, ok
from tests.support.stored import columns_holding

SIDES = ("baseline", "candidate")


@pytest.fixture
def flaky(runner, admin, model, steady_clock):
    def make(cases):
        be_flaky(model, cases)
        approve_model(admin)
        return Loop(runner, admin, runner.challenge(echo_cases(cases)), runner.skill(BASELINE))

    return make


def runs_of(loop, comparison):
    return [loop.owner.episode(comparison[f"{side}_episode_id"]) for side in SIDES]


def numbers(decision, kind):
    return [case["number"] for case in decision["cases"][kind]["public"]]


@pytest.mark.once
def test_a_change_with_no_effect_is_not_promoted(flaky, model):
    loop = flaky(10)
    comparison = loop.compare(loop.propose("Change nothing."))
    decision, progress = comparison["decision"], comparison["progress"]
    assert (decision["outcome"], decision["policy"]) == ("manual_review", "evaluation-decision-policy-v2")
    assert decision["summary"].startswith("Needs review") and decision["would_settle"]
    assert progress["trials_done"] == len(model.calls) <= comparison["budget"]["most_calls"]
    widths = [each["estimate"]["high"] - each["estimate"]["low"] for each in progress["rounds"]]
    assert widths[-1] < widths[0] / 2 and progress["estimate"] == decision["estimate"]
    assert len({call.body["seed"] for call in model.calls}) == len(model.calls)


@pytest.mark.once
def test_a_true_gain_is_promoted_though_flaky_cases_lose_trials(flaky):
    loop = flaky(50)
    decision = loop.decision("Fix a tenth.")
    assert (decision["outcome"], numbers(decision, "broken"), decision["is_exact"]) == ("promote", [], False)
    assert decision["estimate"]["low"] > 0 and decision["losses"] > 0
    assert {1, 2, 3, 4, 5} <= {*numbers(decision, "fixed"), *numbers(decision, "better")}
    assert set(numbers(decision, "flaky")) <= set(range(15, 41))
    ok(promote(loop.admin, decision), 201)


@pytest.mark.once
def test_a_broken_case_is_confirmed_by_trials_that_stay_out_of_every_score(flaky, model):
    loop = flaky(50)
    loop.owner.provider(model, input_price=1, output_price=2)
    comparison = loop.compare(loop.propose("Fix a tenth, and break one."))
    decision, runs = comparison["decision"], runs_of(loop, comparison)
    assert (decision["outcome"], numbers(decision, "broken")) == ("reject", [50])
    assert "confirm" in [each["purpose"] for each in comparison["progress"]["rounds"]]
    for run in runs:
        counted = [[each for each in step["trials"] if not each["confirms"]] for step in run["steps"]]
        assert [[each["trial"] for each in step] for step in counted] == [list(range(1, run["trials"] + 1))] * 50
        passes = [sum(each["status"] == "passed" for each in step) for step in counted]
        assert [(step["distribution"]["passed"], step["distribution"]["scored"]) for step in run["steps"]] == [
            (each, run["trials"]) for each in passes
        ]
        assert run["score_percentage"] == pytest.approx(2 * sum(passes) / run["trials"], abs=0.051)
        assert run["pass_rates"]["pass_all_k"] == pytest.approx(passes.count(run["trials"]) / 50)
        assert any(each["confirms"] for each in run["steps"][-1]["trials"])
    assert sum(len(step["trials"]) for run in runs for step in run["steps"]) == len(model.calls)
    spent = pytest.approx(len(model.calls) * 20e-6)
    assert (sum(run["estimated_cost_usd"] for run in runs), comparison["progress"]["spent_usd"]) == (spent, spent)
    assert not ComparisonRound.objects.exists()


def test_a_run_with_confirming_trials_is_exported_scored_again_and_compared(loop, teammate):
    loop.owner.challenge(echo_cases(40))
    comparison = loop.compare(loop.propose("Miss 9"))
    baseline, candidate = runs_of(loop, comparison)
    marks = [each["confirms"] for each in candidate["steps"][8]["trials"]]
    assert marks == [False] * candidate["trials"] + [True] * (4 - candidate["trials"]) and any(marks)
    assert [each["confirms"] for each in teammate.episode(candidate["id"])["steps"][8]["trials"]] == marks
    rows = csv.DictReader(io.StringIO(loop.owner.page(f"/api/episodes/{candidate['id']}/export", format="csv")))
    assert [bool(row["confirms"]) for row in rows if row["status"] == "failed"] == marks

    key = {"Idempotency-Key": str(uuid.uuid4())}
    (again,) = ok(loop.owner.post("/api/episodes/score-again", {"episode_ids": [candidate["id"]]}, **key))["runs"]
    again = loop.owner.execute(again["id"])
    assert (again["score_percentage"], len(again["steps"][8]["trials"])) == (97.5, candidate["trials"])
    assert loop.owner.compare(baseline, candidate)["delta"] == comparison["decision"]["estimate"]["delta"] == 10


def test_private_cases_and_findings_are_only_counted_and_store_no_text(loop, model):
    hidden = {"key": "HIDDEN_KEY", "input": "HIDDEN secret", "expected": "HIDDEN secret", "private": True}
    loop.owner.challenge([*echo_cases(10), hidden])
    loop.finding("HIDDEN saved")
    model.answer = lambda call: "SAID" if call.user.split()[-1] in call.system.split()[2:] else answer_by_skill(call)
    comparison = loop.compare(loop.propose("Miss 9 secret saved"))
    broken = comparison["decision"]["cases"]["broken"]
    assert (broken["count"], broken["private"], broken["findings"], len(broken["public"])) == (3, 1, 1, 1)
    assert "HIDDEN" not in str(comparison) and not any("runs_" in each for each in columns_holding("HIDDEN"))


def test_a_reader_who_cannot_open_the_challenge_gets_no_keys(loop, teammate):
    cases = [case | {"key": f"KEY-{case['input']}"} for case in echo_cases(10)]
    loop.challenge = loop.owner.challenge(cases, slug="mine", visibility="private")
    comparison = loop.compare(loop.propose())
    assert comparison["decision"]["cases"]["fixed"]["public"][0] == {"number": 1, "key": "KEY-text 1"}
    for reply in (f"{API}/comparisons/{comparison['id']}", f"{API}/amendments"):
        assert "KEY-" not in teammate.page(reply)
    assert "KEY-" not in teammate.post(f"{API}/comparisons/{comparison['id']}/decision").text


def test_the_budget_is_frozen_and_bounds_the_calls(flaky, model):
    loop = flaky(10)
    amendment = loop.propose("Change nothing.")
    assert error_of(register(loop.owner, amendment, loop.challenge, trials=3, max_trials=2)) == (
        400,
        "VALIDATION_ERROR",
    )
    assert error_of(register(loop.owner, amendment, loop.challenge, goal="win")) == (400, "VALIDATION_ERROR")
    comparison = ok(register(loop.owner, amendment, loop.challenge, goal="hold", trials=2, max_trials=4))
    waiting = {name: comparison["progress"][name] for name in ("round", "trials_done", "trials_asked", "most_trials")}
    assert waiting == {"round": 1, "trials_done": 0, "trials_asked": 40, "most_trials": 80}
    assert (comparison["goal"], comparison["budget"]["most_cost_usd"]) == ("hold", None)
    execute_run(uuid.UUID(comparison["baseline_episode_id"]))
    assert 40 < len(model.calls) <= 80 == comparison["budget"]["most_calls"]


def test_only_the_likely_cost_must_fit_under_the_cap(loop, model):
    loop.owner.provider(model, input_price=0, output_price=40)
    amendment, workspace = loop.propose(), loop.owner.actor.workspace
    budget = ok(register(loop.owner, amendment, loop.challenge))["budget"]
    assert budget["most_cost_usd"] == pytest.approx(0.01 * budget["most_calls"])
    assert 0.2 < budget["likely_cost_usd"] < budget["most_cost_usd"] - 0.1
    for spare, status in ((0.01, 201), (-0.01, 429)):
        workspace.daily_cap_usd = budget["likely_cost_usd"] + spare
        workspace.save()
        assert register(loop.owner, amendment, loop.challenge).status_code == status


def test_each_side_is_sent_to_its_own_model_and_both_must_be_approved(loop, model):
    loop.owner.provider(model, models=["echo", "older"])
    amendment = loop.propose()
    refused = register(loop.owner, amendment, loop.challenge, baseline_model_id="local/older")
    assert error_of(refused) == (403, "MODEL_NOT_APPROVED")
    approve_model(loop.admin, "local/older")
    comparison = loop.compare(amendment, baseline_model_id="local/older")
    assert {(call.model, "none" in call.system) for call in model.calls} == {("older", False), ("echo", True)}
    assert [run["model_id"] for run in runs_of(loop, comparison)] == [comparison["baseline_model_id"], "local/echo"]


def test_the_limit_on_trace_events_holds_for_each_round(loop, monkeypatch):
    monkeypatch.setattr("versalist.limits.TRACE_EVENTS", 20)
    comparison = loop.compare(loop.propose())
    trials = runs_of(loop, comparison)[1]["trials"]
    summary = loop.owner.trace(comparison["candidate_episode_id"])["summary"]
    assert trials > 1 and (summary["event_count"], summary["dropped_event_count"]) == (20 * trials, 0)
    monkeypatch.setattr("versalist.limits.TRACE_EVENTS", 19)
    assert loop.decision("Miss nothing.")["evidence_gaps"] == ["over 1% of trace events were dropped"]


def test_a_side_that_never_answers_ends_it_after_one_round(loop, model):
    model.answer = lambda call: call.user if "none" in call.system else ""
    comparison = loop.compare(loop.propose())
    assert (comparison["decision"]["outcome"], len(model.calls)) == ("manual_review", 20)


def test_one_that_was_registered_under_the_first_policy_spends_only_what_it_was_shown(loop, model):
    comparison = ok(register(loop.owner, loop.propose(), loop.challenge, trials=2))
    Comparison.objects.update(limits=None, budget=None)
    execute_run(uuid.UUID(comparison["baseline_episode_id"]))
    read = ok(loop.owner.get(f"{API}/comparisons/{comparison['id']}"))
    assert (read["status"], read["progress"], read["decision"]["wins"]) == ("finished", None, 5)
    assert set(Counter((call.user, call.system) for call in model.calls).values()) == {2}
