"""What is read from an answer, and from a judge's reply."""

from contextlib import suppress
from decimal import Decimal

from benchmarks.fuzz.seeds import as_json, texts_in
from benchmarks.fuzz.targets import check_storable, never_refused, target, text_of
from tests.support.scoring import call, scored_calls
from versalist.challenges import CaseSpec, check_case
from versalist.sandbox.programs import entry_point_in, program_in
from versalist.scoring.arguments import check_arguments, has_arguments
from versalist.scoring.dimensions import DimensionSpec
from versalist.scoring.final_number import final_number
from versalist.scoring.judge import NoVerdict, read_verdict
from versalist.scoring.numbers import only_number
from versalist.scoring.protocol import Case
from versalist.scoring.rubric import apply_rules
from versalist.utils.json_text import parse_json
from versalist.utils.validation import validate

SCHEMA = {
    "type": "object",
    "properties": {"a": {"$ref": "#/$defs/a"}, "b": {"enum": [1, "a"]}, "c": {"pattern": "^a+$", "maxLength": 3}},
    "$defs": {"a": {"type": "array", "items": {"multipleOf": 0.5, "minimum": 1}, "uniqueItems": True}},
}
SCORED = [
    [{"kind": "exact", "field": "a.0", "ignore_case": True}, '{"A": [1.5]}', "a.0: 1.5; b: c"],
    [{"kind": "contains", "extract": r"is (\w+)"}, "It is so", "so"],
    [{"kind": "regex"}, "ab12", r"(?i)^(?P<a>[a-c]{1,3})\d{2}(?=$)|\p{L}(?:x){e<=1}"],
    [{"kind": "numeric", "tolerance": 0.5}, r"So $1,234.5e2 or \boxed{\frac{1}{2}}", "a #### -1/2"],
    [{"kind": "json_schema", "schema": SCHEMA}, '```json\n{"a": [1, 2.5], "b": 1, "c": "aa"}\n```', None],
]


@target("scorers", lambda: as_json(*SCORED))
def scorers(data):
    """A case that was accepted can be scored, whatever the answer."""
    match parse_json(data):
        case [scorer, str(answer), expected]:
            rubric = [validate(DimensionSpec, {"id": "a", "scorer": scorer})]
            check_case(case := validate(CaseSpec, {"input": "a", "expected": expected}), rubric)
            with never_refused():
                check_storable(apply_rules(rubric, answer, Case(case.input, case.expected)))


CALLED = [{"a": {"one_of": [1, [{"b": {"one_of": ["x"], "optional": True}}]]}}, {"a": [{"b": "x"}]}]


@target("tool_arguments", lambda: as_json(CALLED))
def tool_arguments(data):
    """Narrowing down the calls never loses one that matches."""
    match parse_json(data):
        case [dict(expected), dict(given)]:
            check_arguments(expected)
            trial = scored_calls([call("f", given)], [{"name": "f", "arguments": expected}])
            check_storable(trial.verdicts)
            assert trial.score == has_arguments(given, expected)


FIELDS = [DimensionSpec(id=kind, scorer={"kind": kind, "field": "a.b"}) for kind in ("exact", "numeric")]


@target("fields_and_numbers", lambda: texts_in("versalist/test_scorers.py"))
def fields_and_numbers(data):
    """A number that is marked as the final answer is the one read, whatever came before."""
    text = text_of(data)
    check_storable(apply_rules(FIELDS, text, Case("", "1")))
    assert final_number(f"{text}\n#### -1,234.5", "").value == Decimal("-1234.5")
    assert only_number(text).value.is_finite()


@target("judge_replies", lambda: texts_in("versalist/test_scorers.py") + as_json({"score": 1, "reasoning": "a"}))
def judge_reply(data):
    """A score is within its scale, and a reply that only repeats the answer has none."""
    reply = text_of(data)
    with suppress(NoVerdict):
        verdict = read_verdict(reply, answer="a", scale="numeric", max_score=5)
        check_storable(verdict)
        assert 0 <= verdict.score <= 5
    with suppress(NoVerdict):
        read_verdict(reply, answer=reply, scale="numeric", max_score=5)
        raise AssertionError("the answer's own verdict was counted")


@target("code_in_replies", lambda: texts_in("versalist/test_sandbox_programs.py"))
def code_in_reply(data):
    text = text_of(data)
    entry_point_in(text)
    for reply, case_input in ((text, 'def f(a):\n    """Add one."""\n'), ("    return 1", text), (text, text)):
        check_storable(program_in(reply, case_input))
