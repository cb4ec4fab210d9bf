"""Whether a challenge's rubric still fits, when a table replaces its cases."""

from collections.abc import Sequence

from versalist.challenges import CaseSpec
from versalist.errors import Invalid, Question
from versalist.formats.casefiles.guessing import SCORER_OF, Shape, shape_of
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
    """The rubric as it was, but for making room for the cases' own checks. Asks if it would misread the new cases."""
    shape = shape_of(new_cases)
    if shape == "checks":
        return with_checks(rubric, new_cases)
    old_shape = shape_of(old_cases)
    if shape == "none" or shape == old_shape or {shape, old_shape} == {"labels", "text"}:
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
    """Checks take the place of a scorer that has no expected value left to compare with, or else join the rubric."""
    if any(dimension.scorer.kind == "checks" for dimension in rubric):
        return rubric
    lacking = not all(case.expected for case in cases)
    replaced = next((each for each in rubric if lacking and _needs_expected(each, cases)), None)
    named = (
        replaced.model_dump(include={"id", "label", "max_score"}) if replaced else {"id": "checks", "label": "Checks"}
    )
    checks = validate(DimensionSpec, named | {"type": "numeric", "scorer": {"kind": "checks"}})
    return [checks if each is replaced else each for each in rubric] if replaced else [*rubric, checks]


def _needs_expected(dimension: DimensionSpec, cases: Sequence[CaseSpec]) -> bool:
    try:
        dimension.scorer.target(Case(cases[0].input, vars=cases[0].vars))
    except Invalid:
        return dimension.scorer.kind != "judge"
    return False
