import random
import time

import pytest

from tests.support.scoring import verdict
from versalist.records import Category, TrialRecord, TrialStatus
from versalist.scoring.dimensions import DimensionSpec
from versalist.scoring.protocol import Case
from versalist.scoring.rubric import score_by_rules, score_worst
from versalist.stats.arithmetic import exact_mean

RULES = [
    *({"kind": kind} for kind in ("answer", "exact", "contains", "regex", "numeric", "json_equal")),
    {"kind": "choice", "labels": ["7", "8"]},
    {"kind": "json_schema", "schema": {"type": "integer"}},
    {"kind": "regex", "pattern": r"^\s*$"},
]
ANSWERS = ["7", "8", "It is 7.", '{"n": 7}', "n: 8", "No idea"]
SILENCES = ["", " \n", "<think>7</think>", "<think>7"]


def random_scorer(chance, kinds):
    return chance.choice(kinds) | {"negate": chance.random() < 0.4, "field": chance.choice([None, None, "n"])}


def random_dimension(chance, name):
    most = chance.choice([0.3, 1, 5])
    return DimensionSpec(
        id=name,
        max_score=most,
        better=chance.choice(["higher", "lower"]),
        pass_at=chance.choice([None, 0, most / 2, most]),
        scorer=random_scorer(chance, [*RULES, {"kind": "checks"}]),
    )


def scored(rubric, case, output):
    trial = TrialRecord(0, 1, TrialStatus.VOID, output=output)
    score_by_rules(trial, rubric, case)
    return trial


@pytest.mark.parametrize("seed", range(4))
def test_silence_a_crash_or_a_timeout_never_raises_a_score(seed):
    chance = random.Random(seed)
    for _ in range(100):
        rubric = [random_dimension(chance, name) for name in "abc"[: chance.randint(1, 3)]]
        case = Case("Which?", "7", checks=[random_scorer(chance, RULES) for _ in range(3)])
        trials = [scored(rubric, case, chance.choice(ANSWERS)) for _ in range(3)]
        failures = (Category.RUNTIME_ERROR, Category.TIMEOUT, Category.OUTPUT_LIMIT)
        for worse in [
            *(scored(rubric, case, silence) for silence in SILENCES),
            *(score_worst(TrialRecord(0, 1, TrialStatus.VOID), rubric, failure) for failure in failures),
        ]:
            assert worse.score == 0 <= trials[0].score and worse.status != TrialStatus.PASSED
            assert [each.scale.points(worse.verdicts[each.id].score) for each in rubric] == [0] * len(rubric)
            before, after = (exact_mean([each.score for each in [first, *trials[1:]]]) for first in (trials[0], worse))
            assert after <= before


@pytest.mark.parametrize("better", ["higher", "lower"])
@pytest.mark.parametrize("negate", [False, True])
@pytest.mark.parametrize("part", [{"field": "city"}, {"extract": r"City: (\w+)"}])
def test_leaving_out_the_part_to_score_earns_the_worst(better, negate, part):
    rule, worst = {"kind": "exact", "value": "Oslo", "negate": negate, **part}, int(better == "lower")
    assert verdict(rule, "No idea", dimension={"better": better}).score == worst
    checks = {"kind": "checks", "negate": negate}
    assert verdict(checks, "No idea", dimension={"better": better}, checks=[rule]).score == worst


def test_a_negated_miss_says_what_was_found():
    found = verdict({"kind": "contains", "value": "sorry", "negate": True}, "I am sorry.")
    assert (found.score, found.reason) == (0, "The answer has “sorry”, and should not.")


def test_new_options_at_their_defaults_leave_a_stored_rubric_as_it_was():
    judge = {"kind": "judge", "model_id": "m", "criteria": "c"}
    for scorer in ({"kind": "numeric", "tolerance": 0}, judge):
        stored = {"id": "a", "label": "a", "type": "binary", "max_score": 1, "scorer": scorer}
        assert DimensionSpec(**stored).model_dump(exclude_none=True) == stored


@pytest.mark.parametrize(
    "piece", ["B or C or ", "not Paris ", "Answer: ", "\\boxed{", "1,", '{"a":', "\n<think>", "**", " "]
)
def test_a_long_answer_takes_time_in_proportion(piece):
    """Work that grew with the square of these 100 kB would take minutes."""
    reply, started = f"x {piece * (100_000 // len(piece))} x", time.process_time()
    for kind, expected in (("answer", "Paris"), ("choice", "B"), ("numeric", "7"), ("json_equal", {"a": 1})):
        assert verdict(kind, reply, expected).score == 0
    assert time.process_time() - started < 5


PIECES = [
    *"017.,/-–^²½٣%kπ√×(){}[]\"'*`:=|#<>$ABIaé漢ßİ",
    *(",000", "e9", "**", "```"),
    *(" ", "\n", " or ", "not ", "one ", "hundred ", "May ", "Answer: ", "wait ", "####", "<think>", "</think>"),
    *("\\boxed{", "\\frac", "\\sqrt", "\\text{", " million", " dollars", "yes", "no "),
]


@pytest.mark.parametrize("seed", range(2))
def test_any_reply_gets_a_verdict(seed):
    chance = random.Random(seed)
    rubric = [DimensionSpec(id=str(number), scorer=rule) for number, rule in enumerate(RULES)]
    rubric += [DimensionSpec(id="field", scorer={"kind": "json_equal", "field": "a.0"})]
    letters = [DimensionSpec(id="letters", scorer={"kind": "choice"})]
    for _ in range(500):
        reply, option = ("".join(chance.choices(PIECES, k=chance.randint(1, most))) for most in (16, 3))
        assert scored(rubric, Case("Which?", "7"), reply).score is not None, reply
        assert scored(letters, Case("Which?", "A", choices=["yes", option, "7"]), reply).score is not None, reply
