"""Scoring runs again, and the page's suggestion of a scorer that fits."""

import uuid

from runs.models import Run
from tests.support.people import EXACT, error_of, ok

CAPITALS = [{"input": f"Capital of {land}?", "expected": city} for land, city in [("Peru", "Lima"), ("Mali", "Bamako")]]
SENTENCES = ["The capital of Peru is **Lima**.", "It is Dakar."]
AGAIN = "/api/episodes/score-again"


def again(caller, *runs, **fields):
    return caller.post(AGAIN, {"episode_ids": [run["id"] for run in runs], **fields})


def scores(caller, response):
    return [caller.execute(run["id"])["score_percentage"] for run in ok(response)["runs"]]


def test_several_runs_are_scored_again_by_a_new_scorer_and_keep_their_own_scores(owner):
    challenge = owner.challenge(CAPITALS)
    runs = [owner.report(challenge, outputs) for outputs in (SENTENCES, ["lima.", "bamako!"], ["Lima", ""])]
    assert scores(owner, again(owner, *runs, scorer="answer")) == [50, 100, 50]
    assert [owner.episode(run["id"])["score_percentage"] for run in runs] == [0, 0, 50]
    assert scores(owner, again(owner, runs[0], rubric="original")) == [0]
    assert ok(owner.get(f"/api/challenges/{challenge['id']}"))["version"] == 2


def test_an_answer_follows_its_question_and_not_its_row(owner):
    run = owner.report(owner.challenge(CAPITALS), ["Lima", "no"])
    owner.challenge([case | {"key": key} for case, key in zip(CAPITALS[::-1], ["case-1", "case-2"], strict=True)])
    steps = owner.execute(ok(again(owner, run))["runs"][0]["id"])["steps"]
    assert [(step["agent_output"], step["outcome"]) for step in steps] == [("no", "wrong"), ("Lima", "passed")]
    owner.challenge(CAPITALS, prompt="In French: {{input}}")
    assert "The prompt has changed" in again(owner, run).json()["error"]["message"]


def test_one_refusal_changes_nothing(owner, teammate):
    challenge = owner.challenge(CAPITALS)
    own, theirs = owner.report(challenge, SENTENCES), teammate.report(challenge, SENTENCES)
    for caller, runs, fields, refusal in [
        (owner, [own, theirs], {"scorer": "answer"}, (403, "RUN_POLICY_BLOCKED")),
        (owner, [own, owner.begin(challenge)], {}, (409, "EPISODE_STILL_RUNNING")),
        (owner, [own], {"scorer": "numeric"}, (400, "VALIDATION_ERROR")),
        (owner, [own], {"scorer": "answer", "dimension_id": "other"}, (400, "VALIDATION_ERROR")),
        (teammate, [theirs], {"scorer": "answer"}, (403, "FORBIDDEN")),
        (owner.with_key("submit:solutions"), [own], {"scorer": "answer"}, (403, "INSUFFICIENT_SCOPE")),
    ]:
        assert error_of(again(caller, *runs, **fields)) == refusal
    assert (Run.objects.count(), ok(owner.get(f"/api/challenges/{challenge['id']}"))["version"]) == (3, 1)


def test_the_page_scores_the_ticked_runs_once(owner, teammate):
    challenge = owner.challenge(CAPITALS)
    first, second = (owner.report(challenge, SENTENCES) for _ in range(2))
    link = f"/runs/score-again?run={first['id']}"
    assert [link in each.page(f"/runs/{first['id']}") for each in (owner, teammate)] == [True, False]
    assert "Left out: 1 run" in teammate.page(link)
    assert second["id"] in owner.page(link)
    owner.challenge(CAPITALS, [EXACT | {"scorer": {"kind": "contains"}}])
    form = {"run": [first["id"], second["id"]], "rubric": "current", "idempotency_key": uuid.uuid4()}
    assert [owner.submit(link, **form).status_code for _ in range(2)] == [302, 302]
    made = Run.objects.filter(replay_mode="replay_verifiers").values_list("id", flat=True)
    assert [owner.execute(str(run_id))["score_percentage"] for run_id in made] == [50, 50]


def test_reasoning_is_folded_and_the_table_shows_the_answer(owner):
    run = owner.report(owner.challenge(CAPITALS), [f"<think>{'Hm. ' * 100}</think>Lima", "<think>Still thinking"])
    assert "Hm." not in owner.page(f"/runs/{run['id']}/steps")
    opened = owner.page(f"/runs/{run['id']}/steps/1")
    folded, _, rest = opened.partition('<details class="thinking">')[2].partition("</details>")
    assert ("Hm." in folded, "Hm." in rest, ">Lima</pre>" in rest) == (True, False, True)
