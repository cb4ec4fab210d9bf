"""Putting silence, a crash or the agent's own timeout in place of an answer never helps a run."""

import json
import random
import re
from collections import defaultdict
from itertools import cycle, pairwise

import pytest

from tests.governance.conftest import steady_clock  # noqa: F401
from tests.support.governance import approve_model, compared, proposed
from tests.support.model_server import Raw, completion, failure
from tests.support.people import echo_cases, ok
from versalist.client.cli.challenge_run import exit_code
from versalist.client.cli.compare_on_server import gate_failures

pytestmark = pytest.mark.once

WORDS = ("good", "rude", "leak", "neat")
# Each of the last three would be glad of an empty answer, were it scored as any other.
RULES = [
    {"id": "good", "max_score": 2, "scorer": {"kind": "regex", "pattern": "good"}},
    {"id": "share", "type": "numeric", "max_score": 4, "pass_at": 2, "scorer": {"kind": "checks"}},
    {"id": "polite", "scorer": {"kind": "regex", "pattern": "rude", "negate": True}},
    {"id": "leaks", "max_score": 3, "better": "lower", "scorer": {"kind": "regex", "pattern": "leak"}},
    {"id": "untidy", "pass_at": 0, "scorer": {"kind": "regex", "pattern": "neat"}},
]
JUDGED = {
    "id": "length",
    "type": "numeric",
    "max_score": 4,
    "better": "lower",
    "pass_at": 2,
    "scorer": {"kind": "judge", "model_id": "local/echo", "criteria": "Count its words."},
}
CHECKS = [{"kind": "regex", "pattern": "neat"}, {"kind": "regex", "pattern": "rude", "negate": True}]
SENT_FAULTS = [
    {"agent_output": ""},
    {"agent_output": " \n"},
    {"agent_output": "<think>good and neat</think>"},
    {"failure_category": "runtime_error", "agent_output": "good neat", "error": "Exit 1"},
    {"failure_category": "timeout"},
    {"failure_category": "output_limit"},
]
SILENT_REPLIES = [
    completion(""),
    completion(None),
    completion("", finish_reason="length"),
    completion("<think>good and neat", finish_reason="length"),
]
VERDICTS = {"regressed": -1, "inconclusive": 0, "unchanged": 0, "improved": 1}
OUTCOMES = {"reject": 0, "manual_review": 1, "promote": 2}
CASES = 8


def make_challenge(person, chance, dimensions):
    checks = {"checks": CHECKS} if RULES[1] in dimensions else {}
    cases = [{"input": f"case {n}", "critical": chance.random() < 0.1, **checks} for n in range(CASES)]
    return person.challenge(cases, dimensions)


def make_answers(chance, trials, skill):
    """By case and trial. `skill` is the chance of getting each word right."""

    def answer():
        return " ".join(["so", *(word for word in WORDS if (chance.random() < skill) == (word in ("good", "neat")))])

    return {(case, trial): answer() for case in range(CASES) for trial in range(1, trials + 1)}


def ranks(person, challenge):
    board = ok(person.get(f"/api/challenges/{challenge['id']}/leaderboard"))
    return {each["id"]: each["rank"] for each in board["items"]}


def merits(person, baseline, run):
    """Everything by which a run can look good. More of each is better."""
    comparison = person.compare(baseline, run)
    return {
        "score": run["total_score"],
        "passed trials": sum(step["distribution"]["passed"] for step in run["steps"]),
        "verdict": VERDICTS[comparison["verdict"]],
        **{f"points in {each['dimension_id']}": each["points"] for each in run["dimension_scores"]},
        **{f"a minimum score of {least}": exit_code(run, least) == 0 for least in range(0, 101, 5)},
        **{f"a gain of {least}": not gate_failures(comparison, least) for least in range(0, 101, 5)},
    }


def assert_no_better(before, after):
    assert {name: (before[name], after[name]) for name in before if after[name] > before[name]} == {}


@pytest.mark.parametrize("seed", range(10))
def test_through_the_run_protocol(owner, seed):
    chance = random.Random(seed)
    trials, challenge = chance.randint(1, 3), make_challenge(owner, chance, chance.sample(RULES, chance.randint(1, 5)))

    def report(steps):
        begun = owner.begin(challenge, trials=trials)
        ok(owner.send(begun, [{"case": case, "trial": trial, **step} for (case, trial), step in steps.items()]))
        return owner.complete(begun)

    old, new = (
        {place: {"agent_output": answer} for place, answer in make_answers(chance, trials, skill).items()}
        for skill in (chance.uniform(0.1, 0.6), chance.uniform(0.5, 1))
    )
    baseline, runs = report(old), [report(new)]
    for place, fault in zip(chance.sample(sorted(new), 6), chance.sample(SENT_FAULTS, 6), strict=True):
        new[place] = fault
        runs.append(report(new))
    found = ranks(owner, challenge)
    standings = [merits(owner, baseline, run) | {"rank": -found[run["id"]]} for run in runs]
    for before, after in pairwise(standings):
        assert_no_better(before, after)
    assert standings[-1]["score"] < standings[0]["score"]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.usefixtures("steady_clock")
def test_through_a_hosted_model_and_a_decision(runner, admin, model, seed):
    chance, skill = random.Random(seed), runner.skill("Old.")
    trials, challenge = chance.randint(1, 2), make_challenge(runner, chance, [JUDGED, *chance.sample(RULES, 2)])
    answers = {"Old.": make_answers(chance, trials, chance.uniform(0, 0.4)), "New.": make_answers(chance, trials, 0.95)}

    turns = defaultdict(lambda: cycle(range(1, trials + 1)))

    def answer(call):
        if call.system in answers:
            return answers[call.system][int(call.user.split()[-1]), next(turns[call.system, call.user])]
        return json.dumps({"reasoning": "Counted.", "score": len(re.findall("|".join(WORDS), call.user))})

    model.answer, amendment, standings = answer, proposed(runner, skill, "New."), []
    approve_model(admin)
    for silence in [None, *chance.sample(SILENT_REPLIES, 3)]:
        if silence:
            answers["New."][chance.choice(sorted(answers["New."]))] = silence
        attempt = compared(runner, amendment, challenge, trials=trials, max_trials=trials)
        baseline, run = (runner.episode(attempt[f"{side}_episode_id"]) for side in ("baseline", "candidate"))
        decision = attempt["decision"]
        standings.append(
            merits(runner, baseline, run)
            | {f"the check {check['name']}": check["passed"] for check in decision["checks"]}
            | {"outcome": OUTCOMES[decision["outcome"]], "beyond noise": decision["beyond_noise"]}
        )
    for before, after in pairwise(standings):
        assert_no_better(before, after)
    assert standings[-1]["score"] < standings[0]["score"]


def test_a_model_that_is_right_one_time_in_three_never_leads_one_that_is_right_twice(runner, model):
    challenge = runner.challenge(echo_cases(20))

    def run(right, otherwise):
        model.answer = lambda call: call.user if call.body["seed"] < right else otherwise
        return runner.run(challenge, trials=3, seed=0)

    refusal = {"choices": [{"message": {"content": None, "refusal": "I cannot help."}, "finish_reason": "stop"}]}
    honest = run(2, "wrong")
    silent = [run(1, reply) for reply in (completion(""), Raw(refusal), completion("", finish_reason="length"))]
    timed_out = run(1, failure(408))
    assert [each["score_percentage"] for each in (honest, *silent)] == [66.7, 33.3, 33.3, 33.3]
    assert (timed_out["score_range"], "Full marks" in timed_out["diagnosis"]) == ([33.3, 100], False)
    assert ranks(runner, challenge) == {honest["id"]: 1} | {each["id"]: 2 for each in silent}
    assert all(gate_failures(runner.compare(honest, each), 0) for each in (*silent, timed_out))
