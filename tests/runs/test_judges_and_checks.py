import json

import pytest

from runs.models import Run
from runs.revisions import marked_differently, revisions_of
from tests.support.model_server import failure
from tests.support.people import echo_cases, ok

CHECKS = {"id": "checks", "max_score": 3, "scorer": {"kind": "checks"}}
JUDGE = {"kind": "judge", "model_id": "local/judge", "criteria": "Is it kind?"}
FINE = '{"reasoning": "Fine.", "score": 1}'


@pytest.fixture
def judge_calls(owner, model):
    """The agent repeats its input, and the judge gives full marks."""
    owner.provider(model, models=["echo", "judge"])
    model.answer = lambda call: FINE if call.model == "judge" else call.user
    return lambda: [call for call in model.calls if call.model == "judge"]


def checked_cases():
    checks = [{"kind": "contains", "value": "Hello"}, {"kind": "regex", "pattern": r"\d", "negate": True}, JUDGE]
    return [
        {"input": "Hello", "checks": checks},
        {"input": "Hello 2", "checks": checks},
        {"input": "7", "checks": [{"kind": "numeric", "value": 7}]},
    ]


@pytest.mark.parametrize("origin", ["hosted", "protocol"])
def test_a_cases_checks_earn_their_share_with_a_judge_among_them(owner, judge_calls, origin):
    challenge = owner.challenge(checked_cases(), [CHECKS])
    if origin == "hosted":
        run = owner.run(challenge, model_id="local/echo")
    else:
        run = owner.execute(owner.report(challenge, ["Hello", "Hello 2", "7"])["id"])
    assert [(step["step_score"], step["outcome"]) for step in run["steps"]] == [
        (3, "passed"),
        (2, "wrong"),
        (3, "passed"),
    ]
    assert "Check 2 of 3: The answer matches, and should not." in run["steps"][1]["evaluator_output"]
    assert len(judge_calls()) == 2


def test_a_run_needs_the_model_of_a_judge_in_a_case(runner):
    refused = runner.request_run(runner.challenge(checked_cases(), [CHECKS]))
    assert refused.status_code >= 400 and "local/judge" in refused.text


@pytest.mark.parametrize(
    ("dimension", "case", "cause"),
    [
        (CHECKS, {}, "the case has no checks"),
        (CHECKS, {"checks": [{"kind": "exact"}]}, "check 1: the expected value is empty"),
        (CHECKS, {"checks": [{"kind": "checks"}]}, "checks[0]"),
        ({"id": "a", "scorer": JUDGE | {"criteria": "Kind to {{nmae}}?"}}, {"vars": {"name": "Bo"}}, "“nmae”"),
        ({"id": "a", "scorer": JUDGE | {"criteria": "{{a}}" * 999}}, {"vars": {"a": "a" * 9_999}}, "1 MB"),
        ({"id": "a", "scorer": JUDGE | {"sees": ["input"]}}, {}, "must see the answer"),
    ],
)
def test_what_could_not_be_scored_is_refused_on_saving(owner, dimension, case, cause):
    reply = owner.post("/api/challenges", {"slug": "a", "dimensions": [dimension], "cases": [{"input": "i", **case}]})
    assert reply.status_code == 400 and cause in reply.json()["error"]["message"]


@pytest.mark.parametrize(
    ("sees", "seen"),
    [
        (None, {"task", "reference", "answer"}),
        (["answer"], {"answer"}),
        (["vars", "conversation"], {"variables", "conversation"}),
    ],
)
def test_a_judge_sees_what_it_is_given(owner, judge_calls, sees, seen):
    scorer = JUDGE | {"criteria": "Is it kind to {{name}}?", "sees": sees}
    case = {"input": "Greet", "vars": {"name": "Bo {{input}}"}, "expected": ["Hi", "Hello"]}
    run = owner.run(owner.challenge([case], [{"id": "kind", "scorer": scorer}]), model_id="local/echo")
    (call,) = judge_calls()
    sections = {
        name for name in ("task", "variables", "reference", "conversation", "answer") if f"<{name}-" in call.user
    }
    assert (run["score_percentage"], sections, "- Hello" in call.user) == (100, seen, "reference" in seen)
    assert "Is it kind to Bo {{input}}?" in call.system and "response_format" in call.body


def test_stored_criteria_with_an_unknown_name_still_run(owner, judge_calls):
    run_id = owner.start(owner.challenge(echo_cases(1), [{"id": "kind", "scorer": JUDGE}]), model_id="local/echo")
    version = Run.objects.get(id=run_id).challenge_version
    version.dimensions[0]["scorer"]["criteria"] = "Does it keep {{name}}?"
    type(version).objects.filter(id=version.id).update(dimensions=version.dimensions)
    assert owner.execute(run_id)["score_percentage"] == 100 and "{{name}}" in judge_calls()[0].system


@pytest.mark.parametrize(("second", "score"), [(FINE, 100), ('{"reasoning": "It says "hi".", "score": 1}', None)])
def test_an_unreadable_verdict_is_asked_for_once_more(owner, model, judge_calls, second, score):
    replies = {"kind": iter([FINE]), "exact": iter([r'{"reasoning": "\(x\) is 2", "score": 1}', second])}
    model.answer = lambda call: next(replies["kind" if "kind?" in call.system else "exact"]) if call.system else "x"
    rubric = [{"id": "a", "scorer": JUDGE}, {"id": "b", "scorer": JUDGE | {"criteria": "Is it exact?"}}]
    run = owner.run(owner.challenge(echo_cases(1), rubric), model_id="local/echo")
    assert (run["score_percentage"], len(judge_calls()), len(model.calls)) == (score, 3, 4)


def test_a_judges_measure_may_be_better_lower_with_a_pass_mark(owner, model, judge_calls):
    model.answer = lambda call: json.dumps({"score": 1 if "text 1" in call.user else 3}) if call.system else call.user
    rude = {"id": "rude", "type": "numeric", "max_score": 4, "better": "lower", "pass_at": 1, "scorer": JUDGE}
    run = owner.run(owner.challenge(echo_cases(2), [rude]), model_id="local/echo")
    found = [
        (step["trials"][0]["dimension_scores"]["rude"], step["step_score"], step["outcome"]) for step in run["steps"]
    ]
    assert found == [(1, 3, "passed"), (3, 1, "wrong")]


def test_a_pattern_that_runs_out_of_time_is_not_scored(owner, monkeypatch):
    monkeypatch.setattr("versalist.scoring.patterns.PATTERN_SECONDS", 0.05)
    rubric = [{"id": "a", "scorer": {"kind": "regex", "pattern": "^(a|aa)+$", "negate": True}}]
    run = owner.report(owner.challenge(echo_cases(1), rubric), ["a" * 200 + "b"])
    assert run["diagnosis"] == "1 case could not be scored: the scorer ran out of time."
    assert "because the scorer ran out of time." in owner.page(f"/runs/{run['id']}/steps/1")
    (step,) = run["steps"]
    assert (step["step_score"], step["failure_cause"], step["trials"][0]["void_fields"]) == (
        None,
        "timeout",
        ["scorer_verdict"],
    )


def test_a_label_of_a_private_case_counts_and_stays_out_of_the_rubric(owner):
    cases = [{"input": "a", "expected": "billing"}, {"input": "b", "expected": "fraud", "private": True}]
    challenge = owner.challenge(cases, [{"id": "a", "scorer": {"kind": "choice"}}])
    assert owner.report(challenge, ["billing or fraud"])["score_percentage"] == 0
    assert ok(owner.get("/api/challenges/challenge"))["dimensions"][0]["scorer"] == {"kind": "choice"}


def test_a_retry_claims_the_revisions_of_what_it_carries_over(runner, model):
    model.answer = lambda call: failure(400) if call.user == "text 1" else call.user
    challenge = runner.challenge()
    old, new = (Run.objects.get(id=runner.run(challenge)["id"]) for _ in range(2))
    assert (revisions_of(new), marked_differently(old, new)) == ({"exact": [2]}, False)
    del old.snapshot["scorer_revisions"]
    old.save()
    retry = Run.objects.get(
        id=ok(runner.post(f"/api/episodes/{old.id}/retry", **{"Idempotency-Key": str(old.id)}))["id"]
    )
    assert (revisions_of(old), revisions_of(retry)) == ({"exact": [1]}, {"exact": [1, 2]})
    assert marked_differently(old, new) and marked_differently(retry, new)
