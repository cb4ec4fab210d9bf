"""An answer or a verdict, once given, is never bought twice."""

import json
import uuid
from collections import Counter

import pytest

from runs.models import HeldAnswer, Run
from tests.support.model_server import failure
from tests.support.people import EXACT, echo_cases, error_of, ok
from tests.support.stored import columns_holding


def judge(criteria):
    return {"kind": "judge", "model_id": "local/echo", "criteria": criteria}


def judged(*names):
    return [{"id": name, "scorer": judge(name)} for name in names]


def asked_of(call):
    """`agent`, or the judge's criteria."""
    return call.system.splitlines()[1] if call.system else "agent"


def answering(model, **broken):
    """From now on the agent echoes, and each judge gives full marks unless it is named here."""

    def answer(call):
        usual = json.dumps({"reasoning": f"It is {asked_of(call)}.", "score": 1}) if call.system else call.user
        return broken.get(asked_of(call), usual)

    model.answer = answer
    model.calls.clear()


def bought(model):
    return Counter(map(asked_of, model.calls))


def retry(person, run):
    return person.post(f"/api/episodes/{run['id']}/retry", **{"Idempotency-Key": str(uuid.uuid4())})


def retried(person, run):
    return person.execute(ok(retry(person, run), 202)["id"])


def resume(person, run):
    return person.post(f"/api/v1/runs/{run['id']}/resume")


def answers(*cases, **fields):
    return [{"case": case, "agent_output": f"text {case + 1}", **fields} for case in cases]


def failures(person):
    return [(each["failure_class"], each["step_count"]) for each in ok(person.get("/api/v1/corpus/failures"))["items"]]


def test_a_retry_buys_only_the_missing_verdicts(runner, teammate, model):
    answering(model, clear='{"reasoning": "Muddled.", "score": 0}', kind=failure(400))
    broken = runner.run(runner.challenge(echo_cases(4), [EXACT, *judged("clear", "kind", "brief")]))
    (trial,) = broken["steps"][0]["trials"]
    assert (trial["status"], trial["score"], trial["dimension_scores"]) == ("void", None, {"correct": 1, "clear": 0})
    assert [each["score"] for each in broken["dimension_scores"]] == [None] * 4
    assert "Muddled" not in json.dumps(teammate.episode(broken["id"]))
    answering(model)
    run = retried(runner, broken)
    assert (bought(model), run["score_percentage"]) == ({"kind": 4, "brief": 4}, 75)
    assert run["steps"][0]["trials"][0]["dimension_reasoning"]["clear"] == "Muddled."


def test_each_judge_in_a_cases_checks_is_asked_until_it_has_given_its_verdict(runner, model):
    cases = [{"input": "text", "checks": [judge("clear"), judge("kind"), judge("brief")]}]
    rubric = [*judged("first"), {"id": "checks", "type": "numeric", "max_score": 3, "scorer": {"kind": "checks"}}]
    answering(model, clear='{"reasoning": "Muddled.", "score": 0}', kind="No verdict.")
    run = runner.run(runner.challenge(cases, rubric))
    answering(model, brief="No verdict.")
    run = retried(runner, run)
    assert bought(model) == {"kind": 1, "brief": 2}
    answering(model)
    run = retried(runner, run)
    assert (bought(model), run["total_score"]) == ({"brief": 1}, 3)
    assert "Check 1 of 3: Muddled." in run["steps"][0]["evaluator_output"]


def test_a_private_case_keeps_its_scores_and_never_its_answer(runner, model):
    cases = [{"input": "question", "expected": "question", "private": True}]
    answering(model, agent="a-secret-miss", clear='{"reasoning": "a-secret-reason", "score": 1}', kind=failure(400))
    broken = runner.run(runner.challenge(cases, [EXACT, *judged("clear", "kind")]))
    retry_id = ok(retry(runner, broken))["id"]
    assert columns_holding("a-secret") == set()
    answering(model)
    assert (runner.execute(retry_id)["total_score"], bought(model)) == (2, {"agent": 1, "kind": 1})


@pytest.mark.parametrize("ending", ["cancel", "rejected key", "cap"])
def test_an_own_agents_answers_outlast_the_run(owner, teammate, admin, model, ending):
    owner.provider(model, input_price=1, output_price=1)
    begun = owner.begin(owner.challenge(echo_cases(6), judged("clear")), visibility="public")
    ok(owner.send(begun, answers(*range(6), duration_ms=7)))
    answering(model, clear=failure(401))
    if ending == "cancel":
        ok(owner.post(f"/api/v1/runs/{begun['id']}/cancel"))
    else:
        workspace = type(owner.actor.workspace).objects.filter(id=owner.actor.workspace.id)
        workspace.update(daily_cap_usd=0 if ending == "cap" else 5)
        owner.complete(begun)
    ended = owner.execute(begun["id"])
    assert [step["agent_output"] for step in ended["steps"]] == [case["input"] for case in echo_cases(6)]
    assert (ended["partial_score_percentage"], HeldAnswer.objects.count()) == (None, 0)
    assert {step["agent_output"] for step in teammate.episode(begun["id"])["steps"]} == {None}
    assert "Retry the unscored cases" in owner.page(f"/runs/{begun['id']}")
    if ending == "cancel":
        assert (ended["steps"][0]["failure_cause"], failures(owner)) == ("interrupted", [])
    else:
        workspace.update(daily_cap_usd=5)
    answering(model)
    run = retried(owner, ended)
    assert (run["score_percentage"], bought(model), run["steps"][0]["trials"][0]["duration_ms"]) == (
        100,
        {"clear": 6},
        7,
    )
    for same in ("provenance_level", "execution_origin", "evaluation_scope", "visibility", "model_id", "provenance"):
        assert run[same] == ended[same]
    assert owner.episode(ended["id"])["steps"] == ended["steps"]


def test_a_retry_cannot_answer_for_an_own_agent(runner, model):
    assert error_of(retry(runner, runner.report(runner.challenge(), ["text 1", None]))) == (409, "NOTHING_TO_RETRY")
    answering(model, clear=failure(400))
    begun = runner.begin(runner.challenge(echo_cases(2), judged("clear"), slug="judged"))
    ok(runner.send(begun, [*answers(0), {"case": 1, "error": "Offline", "failure_cause": "timeout"}]))
    runner.complete(begun)
    runner.execute(begun["id"])
    answering(model)
    run = retried(runner, begun)
    assert [(step["step_score"], step["failure_cause"]) for step in run["steps"]] == [(1, None), (None, "timeout")]
    assert bought(model) == {"clear": 1}


def test_a_run_has_one_retry_and_leads_to_it(runner, teammate, model):
    answering(model, agent=failure(400))
    broken = runner.run(runner.challenge())
    assert broken["retried_by"] is None
    answering(model)
    run = retried(runner, broken)
    pressed = runner.submit(f"/runs/{broken['id']}/retry", idempotency_key=uuid.uuid4())
    assert (pressed.url, ok(retry(runner, broken), 202)["id"]) == (f"/runs/{run['id']}", run["id"])
    assert (Run.objects.count(), bought(model)) == (2, {"agent": 3})
    for reader in (runner, teammate):
        page = reader.page(f"/runs/{broken['id']}")
        assert f'href="/runs/{run["id"]}">Open its retry' in page and "Retry the" not in page
        assert reader.episode(broken["id"])["retried_by"] == run["id"]


@pytest.mark.parametrize("rubric", [[EXACT], [EXACT, *judged("clear")]], ids=["rules", "judge"])
def test_resuming_takes_only_the_missing_trials(runner, teammate, model, rubric):
    answering(model)
    begun = runner.begin(runner.challenge(echo_cases(3), rubric), trials=2)
    miss = {"case": 1, "agent_output": "wrong"}
    ok(runner.send(begun, [*answers(0), *answers(0, trial=2), miss, {"case": 2, "error": "Offline"}]))
    same = ok(resume(runner, begun))
    assert (same["id"], [case["missing_trials"] for case in same["cases"]]) == (begun["id"], [[2], [2]])
    ok(runner.post(f"/api/v1/runs/{begun['id']}/cancel"))
    cancelled = runner.episode(begun["id"])
    assert resume(teammate, begun).status_code == 403
    resumed = ok(resume(runner, begun))
    assert [(case["key"], case["missing_trials"]) for case in resumed["cases"]] == [("k2", [2]), ("k3", [1, 2])]
    assert ok(resume(runner, begun))["id"] == ok(retry(runner, begun))["id"] == resumed["id"] != begun["id"]
    resumed["cases"] = begun["cases"]
    assert ok(runner.send(resumed, [*answers(1, 2), *answers(1, 2, trial=2)])) == {"stored": 3, "repeated": 1}
    runner.complete(resumed)
    run = runner.execute(resumed["id"])
    assert [step["distribution"]["passed"] for step in run["steps"]] == [2, 1, 2]
    assert (run["status"], run["retry_of"], run["provenance_level"]) == ("completed", begun["id"], "self_reported")
    assert runner.episode(begun["id"]) == cancelled | {"retried_by": run["id"]}
    whole = ok(resume(runner, begun))
    assert (whole["id"], whole["takes_steps"], whole["cases"]) == (run["id"], False, [])


def test_resuming_does_not_show_a_case_that_is_private_now(owner):
    begun = owner.begin(owner.challenge(echo_cases(2)))
    owner.challenge([echo_cases(2)[0], echo_cases(2, private=True)[1]])
    assert error_of(resume(owner, begun)) == (409, "CASE_NOW_PRIVATE")


def score_again(person, run):
    reply = person.post("/api/episodes/score-again", {"episode_ids": [run["id"]]})
    return person.execute(ok(reply)["runs"][0]["id"])


def test_scoring_again_keeps_a_failures_cause_and_does_not_count_it_again(runner, model):
    model.answer = lambda call: call.user if call.user == "text 1" else failure(400, "No capacity")
    broken = runner.run(runner.challenge())
    run = score_again(runner, broken)
    assert [step["failure_cause"] for step in run["steps"]] == [None, "provider_error", "provider_error"]
    assert "No capacity" in run["steps"][1]["trials"][0]["error_message"]
    assert (run["diagnosis"], failures(runner)) == (broken["diagnosis"], [("provider_error", 2)])


def test_a_copied_crash_is_no_new_failure_but_a_judges_new_fault_is(runner, model):
    answering(model)
    begun = runner.begin(runner.challenge(echo_cases(2), judged("clear")))
    ok(runner.send(begun, [*answers(0), {"case": 1, "failure_category": "runtime_error"}]))
    runner.complete(begun)
    runner.execute(begun["id"])
    answering(model, clear=failure(400))
    replay = score_again(runner, begun)
    answering(model)
    run = retried(runner, replay)
    assert (run["score_percentage"], run["replay_mode"], bought(model)) == (50, "replay_verifiers", {"clear": 1})
    assert failures(runner) == [("provider_error", 1), ("runtime_error", 1)]
