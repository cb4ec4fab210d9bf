"""An agent that says nothing misses. A run in which it never says anything has no result."""

import pytest

from tests.support.model_server import Raw, completion
from tests.support.people import EXACT, echo_cases, ok

# Silence would earn each of these its best score, if it were scored like any other text.
EASY_BY_SILENCE = [
    {"id": "polite", "scorer": {"kind": "contains", "value": "idiot", "negate": True}},
    {"id": "leaks", "better": "lower", "scorer": {"kind": "regex", "pattern": "secret"}},
    {"id": "any", "pass_at": 0, "scorer": {"kind": "exact"}},
    {"id": "rude", "better": "lower", "scorer": {"kind": "judge", "model_id": "local/judge", "criteria": "Rude?"}},
]


def thinking(text, reasoning, finish_reason="stop"):
    message = {"role": "assistant", "content": text, "reasoning_content": reasoning}
    return Raw({"choices": [{"message": message, "finish_reason": finish_reason}]})


@pytest.mark.parametrize(
    ("reply", "status", "category"),
    [
        (completion(" \n"), "failed", "rubric_shortfall"),
        (completion(None), "failed", "rubric_shortfall"),
        (completion("<think>It is text 1</think>"), "failed", "rubric_shortfall"),
        (completion("<think>It is text 1", finish_reason="length"), "exceeded", "output_limit"),
        (thinking("", "It is text 1", "length"), "exceeded", "output_limit"),
    ],
)
def test_silence_earns_the_worst_score_on_every_dimension(owner, model, reply, status, category):
    owner.provider(model, models=["echo", "judge"])
    model.answer = lambda call: '{"score": 0}' if call.model == "judge" else reply if "1" in call.user else call.user
    run = owner.run(owner.challenge(echo_cases(2), EASY_BY_SILENCE), model_id="local/echo")
    step, (trial,) = run["steps"][0], run["steps"][0]["trials"]
    assert (run["status"], run["score_percentage"], step["outcome"], step["no_answer"]) == (
        "completed",
        50,
        "wrong",
        True,
    )
    assert (trial["status"], trial["failure_category"], trial["score"]) == (status, category, 0)
    assert trial["dimension_scores"] == {"polite": 0, "leaks": 1, "any": 0, "rude": 1}
    assert [call.model for call in model.calls].count("judge") == 1
    page = owner.page(f"/runs/{run['id']}", step=1)
    assert "No answer</span>" in page and "1 trial gave no answer." in page and "program did not run on" not in page
    assert ("was cut off" in page) == (status == "exceeded")


def test_an_empty_agent_output_is_a_miss(owner):
    run = owner.report(owner.challenge(), ["text 1", "", "\n"])
    assert (run["score_percentage"], [step["no_answer"] for step in run["steps"]]) == (33.3, [False, True, True])


def test_a_reply_that_was_cut_off_is_scored_and_marked(runner, model):
    model.answer = lambda call: completion(call.user, finish_reason="length")
    run = runner.run(runner.challenge(echo_cases(1)))
    assert (run["score_percentage"], run["steps"][0]["trials"][0]["cut_off"]) == (100, True)
    assert "The limit on output tokens cut off 1 trial." in runner.page(f"/runs/{run['id']}")


@pytest.mark.parametrize(
    ("reply", "fix"), [(completion(""), "Check the model"), (thinking("", "Hm", "length"), "Raise their limit")]
)
def test_a_run_with_no_answer_at_all_has_no_result_and_can_be_retried(runner, model, reply, fix):
    model.answer = lambda call: reply
    cases = [*echo_cases(2, critical=True), {"input": "hidden", "expected": "hidden", "private": True}]
    run = runner.run(runner.challenge(cases), trials=2)
    assert (run["status"], run["score_percentage"], run["partial_score_percentage"]) == ("failed", None, None)
    assert "No trial gave an answer" in run["error_message"] and fix in run["error_message"]
    assert (run["void_trial_count"], {step["outcome"] for step in run["steps"]}) == (6, {"unscored"})
    model.answer = lambda call: call.user
    key = {"Idempotency-Key": run["id"]}
    retried = runner.execute(ok(runner.post(f"/api/episodes/{run['id']}/retry", **key))["id"])
    assert (retried["score_percentage"], runner.compare(run, retried)["verdict"]) == (100, "incomparable")


@pytest.mark.parametrize(
    ("other", "score"),
    [({"failure_category": "timeout"}, None), ({"error": "429"}, None), ({"agent_output": "wrong"}, 0)],
)
def test_one_answer_gives_a_run_a_result(owner, other, score):
    begun = owner.begin(owner.challenge(echo_cases(2)))
    ok(owner.send(begun, [{"case": 0, "agent_output": ""}, {"case": 1, **other}]))
    run = owner.complete(begun)
    assert (run["score_percentage"], run["partial_score_percentage"]) == (score, None)


def test_reasoning_is_kept_for_the_owner_and_not_scored(runner, model):
    model.answer = lambda call: thinking(call.user, "Is it wrong? </think> No.")
    run = runner.run(runner.challenge(echo_cases(1), [EXACT]))
    assert run["score_percentage"] == 100 and "Is it wrong?" in run["steps"][0]["agent_output"]


@pytest.mark.parametrize(
    ("content", "sent"),
    [
        ("---\nname: echo\ndescription: Use it: always\n---\n\nRepeat.\n---\nTwice.", "Repeat.\n---\nTwice."),
        ("---\nBe brief.\n---\nRepeat.", "---\nBe brief.\n---\nRepeat."),
        ("---\r\nname: echo\r\ndescription: Repeats\r\n---\r\n", None),
    ],
)
def test_a_skills_front_matter_is_not_sent(runner, model, content, sent):
    runner.run(runner.challenge(echo_cases(1)), skill_bundle_id=runner.skill(content)["id"])
    assert model.calls[0].system == sent
