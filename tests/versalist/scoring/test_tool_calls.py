import itertools
import random

import pytest

from tests.support.scoring import call, scored_calls
from versalist.errors import Invalid
from versalist.records import TrialRecord, TrialStatus, Verdict
from versalist.scoring import pairing
from versalist.scoring.arguments import check_arguments, has_arguments
from versalist.scoring.conversation import calls_in
from versalist.scoring.dimensions import DimensionSpec
from versalist.scoring.pairing import pair_calls
from versalist.scoring.protocol import Attempt, Case
from versalist.scoring.rubric import apply_rules, score_by_rules

LEFT_OUT = object()
PROPERTIES = {"order": {"type": "string"}, "amount": {"type": "number"}, "reason": {"type": "string"}}
TOOLS = [{"name": "refund", "parameters": {"type": "object", "properties": PROPERTIES, "required": ["order"]}}]
REFUND = {"name": "refund", "arguments": {"order": "A1", "amount": 20}}
RIGHT = call("refund", REFUND["arguments"])


def one_of(*values, **more):
    return {"one_of": list(values), **more}


def optional(*values):
    return one_of(*values, optional=True)


@pytest.mark.parametrize(
    ("expected", "right", "wrong"),
    [
        (5, [5, 5.0], ["5", 5.01, [5], None, LEFT_OUT]),
        (1, [1.0], [True]),
        (False, [False], [0, "false", None, LEFT_OUT]),
        (2**60, [2**60], [2**60 + 1]),
        ("Café au lait", ["Cafe\u0301 au lait"], ["café au lait", "Café  au lait", "Café au lait "]),
        (None, [None], [LEFT_OUT, "", 0]),
        ("", [""], [LEFT_OUT, None]),
        ([1, 2], [[1, 2.0]], [[2, 1], [1], [1, 2, 2], 1]),
        ([], [[]], [{}, [1], "", LEFT_OUT]),
        ({}, [{}], [[], {"a": 1}, LEFT_OUT]),
        ({"a": 1}, [{"a": 1}, {"a": 1, "b": None}], [{}, {"a": 1, "b": 2}, {"a": True}]),
        (one_of("kg", "g"), ["kg", "g"], ["lb", ["kg"], None, LEFT_OUT]),
        (optional("kg"), ["kg", None, LEFT_OUT], ["g", ""]),
        (optional(), [LEFT_OUT], ["g"]),
        (one_of("kg", ""), ["kg", "", LEFT_OUT], ["g"]),
        (one_of("kg", "", optional=False), ["kg", ""], [LEFT_OUT]),
        (one_of(one_of(1, 2), optional(3)), [2, 3, LEFT_OUT], [4]),
        (one_of([1, 2], [2, 1]), [[2, 1]], [[1, 1], 1]),
        (one_of({"a": one_of(1, 2), "b": optional(3)}), [{"a": 2}, {"a": 1, "b": 3}], [{"b": 3}, {"a": 1, "b": 4}]),
        (one_of({"a": 1, "b": 1}, {"a": 2, "b": 2}), [{"a": 2, "b": 2}], [{"a": 1, "b": 2}]),
        ([{"a": one_of(1, 2)}, one_of("x", "y")], [[{"a": 2}, "y"]], [[{"a": 3}, "y"], [{"a": 1}]]),
        ([optional(1), 1, optional(2)], [[1], [1, 1], [1, 2], [1, 1, 2]], [[], [2], [2, 1]]),
    ],
)
def test_which_values_match(expected, right, wrong):
    for value, matches in [*((each, True) for each in right), *((each, False) for each in wrong)]:
        given = {} if value is LEFT_OUT else {"x": value}
        assert has_arguments(given, {"x": expected}) is matches, value
        assert scored_calls([call("f", given)], [{"name": "f", "arguments": {"x": expected}}]).score == matches, value


@pytest.mark.parametrize("written", [{"one_of": 5}, one_of(), one_of(1, optinal=True), [{"a": one_of(1, optional=1)}]])
def test_a_miswritten_one_of_is_refused(written):
    with pytest.raises(Invalid, match="“x”"):
        check_arguments({"x": written})


@pytest.mark.parametrize(
    ("calls", "reason", "faults"),
    [
        ([RIGHT], "", []),
        ([RIGHT, RIGHT, call("lookup")], "", []),
        ([call("refund", '{"order": "A1", "amount": 20}')], "", []),
        ([RIGHT | {"status": "error"}], "", []),
        ([call("refund", {"order": "A1", "amount": 20, "reason": "Torn"})], "", []),
        ([call("refund", {"order": "A1", "amount": 20, "reason": None})], "null is not of type", ["wrong"]),
        ([call("refund", {"amount": 20}, status="error"), RIGHT], "", []),
        (
            [call("refund", {"order": "A1", "amount": 25})],
            "In the call to “refund”, “amount” was 25, and should be 20.",
            ["wrong"],
        ),
        ([call("refund", {"order": "A1", "amount": "20"})], '"20" (text), and should be 20 (a number)', ["wrong"]),
        ([call("refund", {"order": "A1"})], "“amount” was left out, and should be 20", ["wrong"]),
        ([call("refund", {"order": "A1", "amount": 20, "rush": 1})], "the tool has no argument “rush”", ["wrong"]),
        ([call("refund", {"order": "A1", "amount": 20, "reason": 1})], "reason does not fit the schema", ["wrong"]),
        ([call("refund", '{"order": "A1"')], "not a JSON object", ["wrong"]),
        (
            [call("Refund", REFUND["arguments"])],
            'never called “refund”, which is expected with {"order": "A1", "amount": 20}. It called “Refund”.',
            ["missing"],
        ),
        ([RIGHT, call("wipe", status="error")], "called “wipe”, which this case forbids", ["forbidden"]),
    ],
)
def test_a_miss_names_the_call_and_the_argument(calls, reason, faults):
    trial = scored_calls(calls, [REFUND], ["wipe"], tools=TOOLS)
    assert trial.score == (not faults) and reason in trial.verdicts["d"].reason
    assert [outcome for _, outcome in trial.call_faults] == faults


def test_a_difference_is_placed_within_a_nested_or_long_value():
    expected = {"legs": [{"to": "SFO"}, {"to": one_of("JFK", "LGA")}], "note": "a" * 200 + "b"}
    given = {"legs": [{"to": "SFO"}, {"to": "EWR"}], "note": "a" * 200 + "c"}
    reason = scored_calls([call("book", given)], [{"name": "book", "arguments": expected}]).verdicts["d"].reason
    assert '“legs[1].to” was "EWR", and should be "JFK" or "LGA"' in reason
    assert '"c" from character 201 on, and should be "b"' in reason


def test_a_reason_quotes_no_part_of_a_credential_and_counts_a_long_list():
    expected = {"password": "x", "ids": list(range(100))}
    given = {"password": 'x9"Tq-22Lm' * 30, "ids": list(range(99))}
    reason = scored_calls([call("f", given)], [{"name": "f", "arguments": expected}]).verdicts["d"].reason
    assert "22Lm" not in reason and "“ids” had 99 items, and should have 100" in reason


def test_the_schema_holds_only_what_the_case_does_not_name():
    by_name = [{"name": "refund"}]
    assert scored_calls([call("refund", {"order": "Z"})], by_name, tools=TOOLS).score == 1
    assert "the tool requires it" in scored_calls([call("refund")], by_name, tools=TOOLS).verdicts["d"].reason
    lenient = [{"name": "refund", "arguments": {"order": optional("A1"), "amount": "all"}}]
    assert scored_calls([call("refund", {"amount": "all"}, status="error")], lenient, tools=TOOLS).score == 1
    with_more = [call("refund", {"order": "A1", "amount": 20, "rush": True})]
    takes_any = [{"name": "refund", "parameters": TOOLS[0]["parameters"] | {"additionalProperties": True}}]
    assert [scored_calls(with_more, [REFUND], tools=tools).score for tools in ([], takes_any, TOOLS)] == [1, 1, 0]


def test_null_is_left_out_only_where_the_tool_takes_it():
    expected = [{"name": "f", "arguments": {"unit": optional("kg")}}]
    for types, score in [(["string", "null"], 1), (["string"], 0)]:
        tools = [{"name": "f", "parameters": {"type": "object", "properties": {"unit": {"type": types}}}}]
        assert scored_calls([call("f", {"unit": None})], expected, tools=tools).score == score


def test_options():
    twice = scored_calls([RIGHT, RIGHT], [REFUND], tools=TOOLS, extra_calls="refuse")
    assert twice.verdicts["d"] == Verdict(0, "The agent made 2 calls to “refund”, and this case expects 1.")
    assert "made 1 of 2 calls to “refund”" in scored_calls([RIGHT], [REFUND, REFUND]).verdicts["d"].reason
    invented = scored_calls([call("my secret")], tools=TOOLS, extra_calls="refuse")
    assert (invented.score, invented.call_faults) == (0, [("unknown", "extra")])
    assert scored_calls([], extra_calls="refuse").score == 1
    expected, backwards = [{"name": "lookup"}, REFUND], [RIGHT, call("lookup")]
    assert [scored_calls(backwards, expected, order=order).score for order in (False, "any", True, "strict")] == [
        1,
        1,
        0,
        0,
    ]
    assert "should be lookup, then refund" in scored_calls(backwards, expected, order=True).verdicts["d"].reason
    assert scored_calls([*backwards, RIGHT], expected, order=True).score == 1
    assert scored_calls([call("refund", {"order": "a1", "amount": 20})], [REFUND], ignore_case=True).score == 1


def test_what_is_unknown_is_not_scored_unless_the_verdict_stands_without_it():
    assert scored_calls([], forbidden=["wipe"], known=False).void_fields == ["tool_calls"]
    assert scored_calls([], forbidden=["wipe"], known=False, negate=True).score is None
    assert scored_calls([RIGHT]).score == 1
    for unkept in ({"type": "tool_call", "name": "refund"}, RIGHT | {"cut": ["arguments"]}):
        assert scored_calls([unkept], [REFUND]).void_fields == ["tool_arguments"]
        assert scored_calls([unkept], [{"name": "refund"}]).score == 1
        assert scored_calls([unkept, RIGHT], [REFUND]).score == 1
        assert scored_calls([unkept], [REFUND, REFUND]).score == 0
        assert scored_calls([unkept, call("wipe")], [REFUND], ["wipe"]).score == 0


def test_silence_never_passes_and_calls_alone_are_not_silence():
    silent = scored_calls([], forbidden=["wipe"], output="")
    assert (silent.score, silent.no_answer) == (0, True)
    assert scored_calls([], [REFUND], output="").call_faults == [("refund", "missing")]
    polite = {"kind": "contains", "value": "sorry", "negate": True}
    scorers = {"calls": {"kind": "tool_calls"}, "text": polite, "both": {"kind": "checks"}}
    rubric = [DimensionSpec(id=name, scorer=scorer) for name, scorer in scorers.items()]
    case = Case("Help", expected_calls=[REFUND], checks=[polite, scorers["calls"]])
    trial = TrialRecord(0, 1, TrialStatus.VOID, output="<think>Done</think>", trajectory=[RIGHT], calls_known=True)
    score_by_rules(trial, rubric, case)
    assert [each.score for each in trial.verdicts.values()] == [1, 0, 0.5] and not trial.no_answer
    assert [list(apply_rules(rubric, text, case)) for text in ("Done.", "")] == [["text"], ["text"]]


def test_the_conversation_in_openais_format():
    said = [
        {"type": "message", "role": "assistant", "text": "<think>Hm</think>"},
        RIGHT | {"result": "ok"},
        call("bye"),
    ]
    messages = Attempt("Done.", said, asked=[{"role": "user", "content": "Help"}]).messages
    assert [(each["role"], each["content"]) for each in messages] == [
        ("user", "Help"),
        ("assistant", None),
        ("tool", "ok"),
        ("tool", ""),
        ("assistant", "Done."),
    ]
    first, second = messages[1]["tool_calls"]
    assert first["function"] == {"name": "refund", "arguments": '{"order": "A1", "amount": 20}'}
    assert [first["id"], second["id"]] == [each["tool_call_id"] for each in messages[2:4]]


def test_a_wrong_call_stands_beside_the_expected_one_most_like_it():
    expected = [{"name": "f", "arguments": {"a": n, "b": n}} for n in (1, 2, 3)]
    made = calls_in([call("g"), call("f", {"a": 3, "b": 0}), call("f", {"a": 1, "b": 1}), call("wipe")])
    pairs = pair_calls(Case("", expected_calls=expected, forbidden_calls=["wipe"]), made, {})
    assert [(each.outcome, each.made and each.made.event) for each in pairs] == [
        ("matched", 2),
        ("missing", None),
        ("wrong", 1),
        ("extra", 0),
        ("forbidden", 3),
    ]
    assert [each.place for each in pairs[2].differences] == ["b"]


def random_value(dice, loose, depth=0):
    kind = dice.random()
    if loose and kind < 0.45 and depth < 3:
        values = [random_value(dice, loose, depth + 1) for _ in range(dice.randint(1, 3))]
        return one_of(*values, optional=dice.random() < 0.3)
    if kind > 0.85 and depth < 2:
        inner = [random_value(dice, loose, depth + 1) for _ in range(dice.randint(0, 2))]
        return inner if kind > 0.92 else dict(zip("pq", inner, strict=False))
    return dice.choice([1, 1.0, 2, True, None])


def random_calls(dice, loose, most):
    return [
        call(
            dice.choice("fffg"), {name: random_value(dice, loose) for name in "xy" if dice.random() < 0.8 - 0.3 * loose}
        )
        for _ in range(dice.randint(loose, most))
    ]


def fits(made, expected):
    return made["name"] == expected["name"] and has_arguments(made["arguments"], expected["arguments"])


def test_pairing_agrees_with_trying_every_assignment():
    dice, passes = random.Random(1), 0
    for _ in range(700):
        expected, made = random_calls(dice, True, 4), random_calls(dice, False, 5)
        table = [[fits(each, wanted) for each in made] + [False] * len(expected) for wanted in expected]
        assignments = itertools.permutations(range(max(len(made), len(expected))), len(expected))
        counts = {each: sum(row[at] for row, at in zip(table, each, strict=True)) for each in assignments}
        pairs = pair_calls(Case("", expected_calls=expected), calls_in(made), {})
        assert sum(pair.outcome == "matched" for pair in pairs) == max(counts.values())
        assert sorted(pair.made.event for pair in pairs if pair.made) == list(range(len(made)))
        in_order = any(count == len(expected) and list(each) == sorted(each) for each, count in counts.items())
        assert scored_calls(made, expected, order=True).score == in_order
        passes += in_order
    assert passes > 30


def test_doing_worse_never_raises_a_score():
    dice, lowered = random.Random(2), 0
    for _ in range(400):
        expected, made = random_calls(dice, True, 2), random_calls(dice, False, 4)
        if made and dice.random() < 0.5:
            expected = dice.sample(made, dice.randint(1, len(made)))
        options = {"order": dice.random() < 0.5, "extra_calls": dice.choice(["allow", "allow", "refuse"])}
        score = scored_calls(made, expected, ["wipe"], **options).score
        at = dice.randint(0, len(made))
        before, after = made[:at], made[at + 1 :]
        worse = [
            [*before, call("wipe"), *made[at:]],
            [*before, call("other"), *made[at:]],
            *([*before, each | {"name": "other"}, *after] for each in made[at : at + 1]),
            *([*before, each | {"arguments": "{"}, *after] for each in made[at : at + 1]),
            # Where extra calls are refused, dropping one may be doing better.
            *[[*before, *after]] * (options["extra_calls"] == "allow"),
        ]
        scores = [scored_calls(calls, expected, ["wipe"], **options).score for calls in worse]
        assert max(scores) <= score and scores[0] == 0
        hidden = [{"type": "tool_call", "name": each["name"]} for each in made]
        assert scored_calls(hidden, expected, ["wipe"], **options).score in (score, None)
        assert scored_calls([], expected, ["wipe"], output="", **options).score == 0
        lowered += min(scores[2:], default=score) < score
    assert lowered > 20


@pytest.mark.parametrize("shape", ["distinct", "alike", "chained", "all wrong"])
def test_a_thousand_calls_take_a_few_comparisons_each(shape, monkeypatch):
    compared, differences = itertools.count(), pairing.differences
    monkeypatch.setattr(pairing, "differences", lambda *given: (next(compared), differences(*given))[1])
    wanted = {"alike": lambda n: one_of(0, 1), "chained": lambda n: one_of(n, n + 1) if n < 999 else 0}
    expected = [{"name": "f", "arguments": {"x": {"id": wanted.get(shape, int)(n)}}} for n in range(1_000)]
    ids = {"distinct": range(999, -1, -1), "alike": [0] * 1_000, "chained": range(1_000), "all wrong": range(-1_000, 0)}
    pairs = pair_calls(
        Case("", expected_calls=expected), calls_in([call("f", {"x": {"id": n}}) for n in ids[shape]]), {}
    )
    assert {pair.outcome for pair in pairs} == {"wrong" if shape == "all wrong" else "matched"}
    assert next(compared) < 20_000
