import itertools
import json
import time

import pytest

from runs.models import Trial
from tests.support.model_server import Raw, completion, failure
from tests.support.people import echo_cases

JUDGED = [
    {
        "id": "tone",
        "type": "numeric",
        "max_score": 4,
        "scorer": {"kind": "judge", "model_id": "local/judge", "criteria": "Kind?"},
    }
]


def test_four_of_six(runner, model):
    dimensions = [
        {
            "id": f"{name}_accuracy",
            "label": f"{name.title()} accuracy",
            "type": scale,
            "scorer": {"kind": "exact", "field": name},
        }
        for name, scale in (("category", "binary"), ("priority", "ordinal"))
    ]
    cases = [
        {"input": f"m{n}", "expected": f"category: billing; priority: {p}"}
        for n, p in enumerate(["high", "medium", "low"])
    ]
    model.answer = lambda call: "category: billing; priority: medium"
    run = runner.run(runner.challenge(cases, dimensions), skill_bundle_id=runner.skill("Triage.")["id"])

    assert (run["status"], run["score_percentage"], run["total_score"], run["max_possible_score"]) == (
        "completed",
        66.7,
        4,
        6,
    )
    assert [(each["score"], each["max_score"]) for each in run["dimension_scores"]] == [(3, 3), (1, 3)]
    assert run["dimension_scores"][1]["reasoning"].startswith("case-1: Expected “high”, got “medium”.")
    assert [(step["status"], step["step_score"], step["failure_category"]) for step in run["steps"]] == [
        ("completed", 1, "rubric_shortfall"),
        ("completed", 2, None),
        ("completed", 1, "rubric_shortfall"),
    ]
    assert (run["provenance_level"], run["evaluation_scope"], run["error_message"]) == (
        "platform_verified",
        "full_suite",
        None,
    )
    assert (run["partial_score_percentage"], run["diagnosis"]) == (None, "2 points lost, all in Priority accuracy.")
    assert sorted((call.system, call.user) for call in model.calls) == [("Triage.", f"m{n}") for n in range(3)]
    assert "66.7%" in runner.page(f"/runs/{run['id']}")


def test_a_baseline_sends_no_skill(runner, model):
    run = runner.run(runner.challenge(), skill_bundle_id=runner.skill()["id"], comparison_role="baseline")
    assert {call.system for call in model.calls} == {None}
    assert (run["comparison_role"], run["provenance"]["skill_version_hash"]) == ("baseline", None)


def test_a_zero_and_a_false_are_shown_and_counted(runner, model):
    model.answer = lambda call: "false"
    run = runner.run(runner.challenge([{"input": 0, "expected": True}]))
    assert (run["status"], run["score_percentage"], run["steps"][0]["agent_output"]) == ("completed", 0, "false")
    assert (model.calls[0].user, run["steps"][0]["expected"]) == ("0", "true")
    assert "<b>0.0%</b>" in runner.page(f"/runs/{run['id']}")
    assert "<b>0.0%</b>" in runner.page("/episodes")


def test_one_broken_step_stops_no_other_and_is_not_a_zero(runner, model):
    model.answer = lambda call: failure(500, "Overheated") if call.user == "text 2" else call.user
    run = runner.run(runner.challenge(echo_cases(4)))
    assert (run["status"], run["score_percentage"], run["partial_score_percentage"]) == ("failed", None, 100)
    assert (run["scored_step_count"], run["total_step_count"], run["void_trial_count"]) == (3, 4, 1)
    step = run["steps"][1]
    assert (step["status"], step["step_score"], step["failure_category"]) == ("failed", None, "execution_error")
    assert (step["trials"][0]["status"], step["trials"][0]["void_fields"]) == ("void", ["agent_output"])
    assert "Overheated" in run["error_message"]
    assert run["diagnosis"].startswith("1 case could not be scored: the provider returned an error.")
    assert "on 3 of 4 cases" in runner.page(f"/runs/{run['id']}")


def test_nothing_scored_is_no_result(runner, model):
    model.answer = lambda call: failure(500)
    run = runner.run(runner.challenge())
    assert [
        run[name] for name in ("score_percentage", "partial_score_percentage", "total_score", "score_interval")
    ] == [None] * 4
    assert run["steps"][0]["distribution"] == {
        "passed": 0,
        "failed": 0,
        "voided": 1,
        "scored": 0,
        "pass_rate": 0,
        "deterministic": False,
    }
    for page in (runner.page(f"/runs/{run['id']}"), runner.page("/episodes")):
        assert ("No result" in page, ">0.0%<" in page) == (True, False)


def test_void_is_never_read_from_the_outputs_words(runner, model):
    model.answer = lambda call: "Error 500: timeout. I cannot help with that."
    assert runner.run(runner.challenge())["score_percentage"] == 0


@pytest.mark.parametrize(
    ("reply", "cause", "calls"),
    [
        (completion("", finish_reason="content_filter"), "policy_denied", 1),
        (failure(400, code="content_filter"), "policy_denied", 1),
        (failure(400, "Too long"), "provider_error", 1),
        (Raw(b"<html>\xff"), "provider_error", 3),
        (Raw({"choices": []}), "provider_error", 3),
        (Raw(b'{"choices": [', length=500), "provider_error", 3),
        (Raw(b" " * 9_000_000), "provider_error", 1),
        (Raw(b"x", headers={"content-encoding": "gzip"}), "provider_error", 1),
        (None, "timeout", 3),
    ],
)
def test_replies_that_cannot_be_scored(runner, model, reply, cause, calls):
    model.answer = lambda call: reply or time.sleep(2)
    run = runner.run(runner.challenge(echo_cases(1)), timeout_seconds=30 if reply else 0.3)
    assert (run["status"], run["steps"][0]["failure_cause"]) == ("failed", cause)
    assert runner.trace(run["id"])["summary"]["calls"] == calls


def test_trials_have_a_distribution(runner, model):
    script = {"text 1": iter(["text 1", "no", failure(400), "text 1"]), "text 2": itertools.repeat("text 2")}
    model.answer = lambda call: next(script[call.user])
    run = runner.run(runner.challenge(echo_cases(2)), trials=4)
    flaky, steady = run["steps"]
    assert flaky["distribution"] == {
        "passed": 2,
        "failed": 1,
        "voided": 1,
        "scored": 3,
        "pass_rate": 2 / 3,
        "deterministic": False,
    }
    assert (flaky["step_score"], flaky["agent_output"], steady["distribution"]["deterministic"]) == (2 / 3, "no", True)
    assert (run["status"], run["score_percentage"], run["void_trial_count"], run["flaky_step_count"]) == (
        "completed",
        83.3,
        1,
        1,
    )
    assert run["pass_rates"] == {"k": 4, "cases": 1, "pass_at_k": 1, "pass_all_k": 1}
    assert "1 void trial left out" in runner.page(f"/runs/{run['id']}")


def test_the_judge_scores_and_explains(owner, model):
    owner.provider(model, models=["echo", "judge"])
    model.answer = lambda call: json.dumps({"score": 3, "reasoning": "Curt."}) if call.model == "judge" else "Go away."
    run = owner.run(owner.challenge(echo_cases(1), JUDGED))
    assert (run["score_percentage"], run["dimension_scores"][0]["reasoning"]) == (75, "k1: Curt.")
    assert ("Kind?" in model.calls[1].system, "Go away." in model.calls[1].user) == (True, True)
    assert [event["type"] for event in owner.trace(run["id"])["events"]] == ["agent_turn", "model_call", "judge_call"]


def test_a_judge_that_fails_on_five_of_ten(owner, model):
    owner.provider(model, models=["echo", "judge"])
    bad = dict(zip("13579", ["Nice.", '{"score": 9}', '{"score": NaN}', "", failure(500)], strict=True))

    def answer(call):
        if call.model == "echo":
            return call.user
        return next((reply for digit, reply in bad.items() if f"text {digit}\n" in call.user), '{"score": 4}')

    model.answer = answer
    run = owner.run(owner.challenge(echo_cases(10), JUDGED))
    assert (run["status"], run["score_percentage"], run["partial_score_percentage"]) == ("failed", None, 100)
    assert (run["steps"][0]["trials"][0]["void_fields"], run["steps"][0]["agent_output"]) == (
        ["judge_verdict"],
        "text 1",
    )
    assert "on 5 of 10 cases" in owner.page(f"/runs/{run['id']}")


def test_private_cases_count_and_leave_no_text(runner, model):
    model.answer = lambda call: "wrong" if call.user == "hidden" else call.user
    run = runner.run(runner.challenge([{"input": "hidden", "expected": "x", "private": True}, *echo_cases(3)]))
    assert (run["score_percentage"], run["total_step_count"], len(run["steps"])) == (75, 4, 3)
    assert (run["private_cases"]["outcomes"]["wrong"], run["dimension_scores"][0]["reasoning"]) == (1, None)
    assert Trial.objects.values_list("output", "reasons", "error").get(position=3) == (None, None, None)


def test_a_nul_and_a_lone_surrogate_are_replaced_everywhere(runner, model):
    odd = "a\x00b\ud800c"
    model.answer = lambda call: odd if call.user != "fail" else failure(400, odd)
    cases = [{"key": odd, "input": {odd: odd}, "expected": odd, "tags": [odd]}, {"input": "fail", "expected": "x"}]
    run = runner.run(runner.challenge(cases, title=odd, brief=odd), skill_bundle_id=runner.skill(odd)["id"])
    assert (run["steps"][0]["step_score"], run["steps"][0]["agent_output"]) == (1, "a\ufffdb\ufffdc")
    for path in ("?step=1&q=%00", "/export.csv", "/export.json"):
        assert "a\ufffdb\ufffdc" in runner.page(f"/runs/{run['id']}{path}")


def test_anthropic(owner, model):
    usage = {"input_tokens": 6, "cache_read_input_tokens": 90, "cache_creation_input_tokens": 4, "output_tokens": 7}
    model.answer = lambda call: Raw(
        {"content": [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": call.user}], "usage": usage}
    )
    owner.provider(model, provider="anthropic", models=["claude-haiku-4-5"])
    run = owner.run(owner.challenge(echo_cases(1)), skill_bundle_id=owner.skill("Echo.")["id"])
    call, summary = model.calls[0], owner.trace(run["id"])["summary"]
    assert (call.path, call.headers["authorization"], call.body["system"], run["score_percentage"]) == (
        "/v1/messages",
        "Bearer sk-test",
        "Echo.",
        100,
    )
    assert (summary["input_tokens"], summary["cached_tokens"], summary["total_tokens"]) == (100, 90, 107)
    assert summary["estimated_cost_usd"] > 0
