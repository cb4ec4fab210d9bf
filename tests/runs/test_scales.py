"""`better: lower` and `pass_at`, wherever a dimension's scores are shown or compared."""

import json
import re

import pytest

from tests.support.people import EXACT, echo_cases, ok

JUDGE = {"kind": "judge", "model_id": "local/echo", "criteria": "Rate it."}
MADE_UP = {"id": "made_up", "label": "Made up", "type": "numeric", "better": "lower", "scorer": JUDGE}
TONE = {"id": "tone", "label": "Tone", "type": "ordinal", "max_score": 5, "pass_at": 4, "scorer": JUDGE}


@pytest.fixture
def rated(runner, model):
    """A run of these answers, each of which the judge gives the score that it names."""

    def judge(call):
        score = re.search(r"worth ([\d.]+)", call.user)[1]
        return json.dumps({"reasoning": f"Rated {score}.", "score": float(score)})

    def run(challenge, *scores):
        model.answer = judge
        return runner.execute(runner.report(challenge, [f"worth {score}" for score in scores])["id"])

    return run


def keys_listed(person, run, **query):
    return [row["key"] for row, _ in person.get(f"/runs/{run['id']}", **query).context["rows"]]


def test_where_lower_is_better_a_run_shows_what_was_measured_and_totals_the_rest(runner, rated):
    run = rated(runner.challenge(echo_cases(4), [MADE_UP]), 0, 0, 0, 0.6)
    (dimension,) = run["dimension_scores"]
    assert [dimension[name] for name in ("better", "score", "percentage", "points")] == ["lower", 0.6, 15, 3.4]
    assert (run["score_percentage"], dimension["reasoning"]) == (85, "k4: Rated 0.6.")
    assert keys_listed(runner, run, dimension="made_up") == ["k4"]
    assert run["steps"][3]["evaluator_output"] == "Made up: 0.6 of 1, where lower is better. Rated 0.6."
    assert "lower is better" in runner.page(f"/runs/{run['id']}")
    assert "outcome wrong" not in runner.page(f"/runs/{run['id']}/steps/1")
    (reward,) = ok(runner.get("/api/v1/corpus/rollouts", episode_id=run["id"]))["items"][0]["rewards"]
    assert (reward["better"], reward["score"], reward["points"]) == ("lower", 0.6, 3.4)


def test_the_diagnosis_blames_the_dimension_that_lost_the_points(owner):
    rude = {"id": "rude", "label": "Rude", "better": "lower", "scorer": {"kind": "regex", "pattern": "2"}}
    run = owner.report(owner.challenge(echo_cases(3), [EXACT, rude]), ["text 1", "text 2", "text 3"])
    assert run["diagnosis"] == "1 point lost, all in Rude."


def test_a_rise_where_lower_is_better_is_a_regression(runner, rated):
    challenge = runner.challenge(echo_cases(6), [MADE_UP])
    old, new = rated(challenge, *[0.1] * 6), rated(challenge, *[0.6] * 6)
    comparison = runner.compare(old, new)
    assert (comparison["verdict"], comparison["delta"]) == ("regressed", -50)
    shown = [comparison["dimensions"][0][name] for name in ("better", "baseline", "candidate", "delta", "change")]
    assert shown == ["lower", 10, 60, 50, "loss"]
    assert re.search(
        r'difference loss"> \+50.0 +worse', runner.page("/compare", baseline=old["id"], candidate=new["id"])
    )


def test_a_case_at_its_pass_mark_passes_without_full_marks(runner, rated):
    challenge = runner.challenge(echo_cases(3), [TONE])
    passed, mixed = rated(challenge, 5, 4, 4), rated(challenge, 4, 5, 3)
    assert passed["diagnosis"] == "Every case passed. 2 points lost, out of 15."
    assert "outcome wrong" not in runner.page(f"/runs/{passed['id']}/steps/2")
    assert (mixed["diagnosis"], mixed["dimension_scores"][0]["reasoning"]) == (
        "3 points lost, out of 15.",
        "k3: Rated 3.",
    )
    assert (keys_listed(runner, mixed, dimension="tone"), keys_listed(runner, mixed)) == (["k3"], ["k3", "k1", "k2"])
    assert "passes at 4 of 5" in runner.page(f"/runs/{mixed['id']}")


def test_a_failed_case_is_listed_before_a_passed_one_with_fewer_points(owner):
    bonus = {"id": "bonus", "max_score": 5, "pass_at": 0, "scorer": {"kind": "regex", "pattern": "!"}}
    run = owner.report(owner.challenge(echo_cases(2), [EXACT, bonus]), ["text 1", "wrong!"])
    assert ([step["step_score"] for step in run["steps"]], keys_listed(owner, run)) == ([1, 5], ["k2", "k1"])
