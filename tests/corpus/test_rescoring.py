"""Scoring runs again, and the page's suggestion of a scorer that fits."""

import uuid

import pytest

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


def suggested(caller, run):
    items = ok(caller.get(f"/api/episodes/{run['id']}/scorer-suggestions"))["items"]
    return [(each["suggested_scorer"], each["misses_passing"], each["misses_tried"]) for each in items]


@pytest.mark.parametrize(
    ("expected", "outputs", "scorer", "suggestions"),
    [
        (["Lima", "Bamako"], SENTENCES, {"kind": "exact"}, [("answer", 1, 2)]),
        (["Lima", "Bamako"], ["lima", "Bamako"], {"kind": "contains"}, [("answer", 1, 1)]),
        (["1200", "7"], ["That makes 1,200.", "It is 7, not 8. Answer: 7"], {"kind": "exact"}, [("numeric", 2, 2)]),
        (["yes", "no"], ["Yes, it is.", "Yes or no"], {"kind": "exact"}, [("choice", 1, 2)]),
        ([{"a": 1}, {"a": 2}], ['{"a":1}', '{"a":1}'], {"kind": "exact"}, [("json_equal", 1, 2)]),
        (["city: Lima", "city: Oslo"], ["city: LIMA!", "none"], {"kind": "exact", "field": "city"}, [("answer", 1, 2)]),
        (["Lima", "Bamako"], ["Quito", ""], {"kind": "exact"}, []),
        (["Lima", "Bamako"], SENTENCES, {"kind": "answer"}, []),
        (["Lima", "Bamako"], SENTENCES, {"kind": "contains", "negate": True}, []),
    ],
)
def test_a_scorer_is_suggested_only_where_misses_would_pass_it(owner, expected, outputs, scorer, suggestions):
    cases = [{"input": f"Question {n}", "expected": each} for n, each in enumerate(expected)]
    run = owner.report(owner.challenge(cases, [EXACT | {"scorer": scorer}]), outputs)
    assert suggested(owner, run) == suggestions


def test_the_page_offers_the_suggested_scorer_to_whoever_can_use_it(owner, teammate):
    challenge = owner.challenge(CAPITALS)
    own, theirs = owner.report(challenge, SENTENCES), teammate.report(challenge, SENTENCES)
    assert "1 of the 2 missed cases that we tried would pass" in owner.page(f"/runs/{own['id']}")
    assert suggested(teammate, own) == [] and "would pass" not in teammate.page(f"/runs/{own['id']}")
    assert "Ask the challenge's author" in teammate.page(f"/runs/{theirs['id']}")
    made = owner.submit("/runs/score-again", run=own["id"], scorer="answer", dimension_id="correct").url
    assert owner.execute(made.rpartition("/")[2])["score_percentage"] == 50
    assert "would pass" not in owner.page(made)
    assert "newest version uses it" in teammate.page(f"/runs/{theirs['id']}")


def test_the_confusion_table_is_the_owners_and_counts_public_cases_only(runner, teammate, model):
    replies = [
        ("spam", "Spam."),
        ("spam", "It is **ham**"),
        ("ham", "ham"),
        ("ham", "spam or ham"),
        ("ham", ""),
        ("ham", "rare"),
    ]
    cases = [{"input": f"mail {n}", "expected": label} for n, (label, _) in enumerate(replies)]
    cases.append({"input": "mail 0 again", "expected": "rare", "private": True})
    model.answer = lambda call: replies[int(call.user.split()[1])][1]
    run = runner.run(runner.challenge(cases, [EXACT | {"scorer": {"kind": "choice"}}]), trials=2)
    (table,) = runner.get(f"/runs/{run['id']}").context["confusion_tables"]
    assert table.options == ["ham", "spam"]
    assert [(row.expected, [cell.trials for cell in row.cells], row.other, row.unsettled) for row in table.rows] == [
        ("ham", [2, 0], 2, 4),
        ("spam", [2, 2], 0, 0),
    ]
    assert ["Confusion table" in each.page(f"/runs/{run['id']}") for each in (runner, teammate)] == [True, False]
