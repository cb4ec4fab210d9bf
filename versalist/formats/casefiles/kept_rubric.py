"""Whether a challenge's rubric still fits, when a table replaces its cases."""

from collections.abc import Sequence

from versalist.challenges import CaseSpec
from versalist.errors import Invalid, Question
from versalist.formats.casefiles.guessing import SCORER_OF, Shape, expect_calls, shape_of
from versalist.scoring.dimensions import DimensionSpec
from versalist.scoring.protocol import Case
from versalist.utils.text import quoted
from versalist.utils.validation import validate

RUBRIC_DOES_NOT_FIT = "RUBRIC_DOES_NOT_FIT"
# This many of the old cases show what the rubric was written for.
SAMPLED_CASES = 1_000

_TEXT_SCORERS = {"answer", "choice", "exact", "contains"}
# What each shape of case is called, and the scorers that give its right answers their marks.
_SHAPES: dict[Shape, tuple[str, set[str]]] = {
    "choices": ("options to choose from", {"choice"}),
    "labels": ("labels", _TEXT_SCORERS),
    "text": ("plain answers", _TEXT_SCORERS),
    "numbers": ("numbers", {"numeric", *_TEXT_SCORERS}),
    "lists": ("several answers that count", {"answer", "choice", "contains"}),
    "tests": ("tests", {"python_tests"}),
    "schemas": ("JSON Schemas", {"json_schema"}),
    "objects": ("JSON values", {"json_equal"}),
    "patterns": ("patterns", {"regex"}),
    "paragraphs": ("whole paragraphs", set()),
}


def kept_rubric(
    rubric: list[DimensionSpec], old_cases: Sequence[CaseSpec], new_cases: Sequence[CaseSpec]
) -> list[DimensionSpec]:
    """The rubric as it was, but for making room for the cases' checks and calls. Asks if it would misread them."""
    if not expect_calls(old_cases):
        rubric = with_calls(rubric, new_cases)
    shape = shape_of(new_cases)
    if shape == "checks":
        return with_checks(rubric, new_cases)
    old_shape = shape_of(old_cases)
    if shape in ("none", "calls") or shape == old_shape or {shape, old_shape} == {"labels", "text"}:
        return rubric
    noun, fitting = _SHAPES[shape]
    for dimension in rubric:
        scorer = dimension.scorer
        if (
            scorer.kind not in fitting
            and not (scorer.field or scorer.extract)
            and _needs_expected(dimension, new_cases)
        ):
            question = Question(
                f"The new cases have {noun}, which the scorer of {quoted(dimension.label or dimension.id)}, "
                f"{scorer.kind}, was not chosen for. It could mark right answers wrong.",
                setting="scorer",
                answers=[
                    SCORER_OF.get(shape, {"paragraphs": "judge", "patterns": "regex"}.get(shape, "answer")),
                    scorer.kind,
                ],
            )
            question.code = RUBRIC_DOES_NOT_FIT
            raise question
    return rubric


def with_checks(rubric: list[DimensionSpec], cases: Sequence[CaseSpec]) -> list[DimensionSpec]:
    return _with_scorer(rubric, cases, {"id": "checks", "label": "Checks", "type": "numeric"}, "checks")


def with_calls(rubric: list[DimensionSpec], cases: Sequence[CaseSpec]) -> list[DimensionSpec]:
    """Expected calls that nothing scores would count for nothing."""
    unchecked = [case for case in cases if not any(check.kind == "tool_calls" for check in case.checks)]
    if not expect_calls(unchecked):
        return rubric
    return _with_scorer(rubric, cases, {"id": "calls", "label": "Tool calls"}, "tool_calls")


def _with_scorer(
    rubric: list[DimensionSpec], cases: Sequence[CaseSpec], dimension: dict[str, str], kind: str
) -> list[DimensionSpec]:
    """It takes the place of a scorer that has no expected value left to compare with, or else joins the rubric."""
    if any(each.scorer.kind == kind for each in rubric):
        return rubric
    lacking = not all(case.expected for case in cases)
    replaced = next((each for each in rubric if lacking and _needs_expected(each, cases)), None)
    named = replaced.model_dump(include={"id", "label", "max_score"}) if replaced else {}
    added = validate(DimensionSpec, {**dimension, **named, "scorer": {"kind": kind}})
    return [added if each is replaced else each for each in rubric] if replaced else [*rubric, added]


def _needs_expected(dimension: DimensionSpec, cases: Sequence[CaseSpec]) -> bool:
    try:
        dimension.scorer.target(Case(cases[0].input, vars=cases[0].vars))
    except Invalid:
        return dimension.scorer.kind not in ("judge", "tool_calls", "checks")
    return False
