"""The shape of a challenge, as a file holds it and the API takes it."""

import unicodedata
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from versalist import limits
from versalist.errors import Invalid, Refusal
from versalist.scoring.dimensions import DimensionSpec
from versalist.scoring.protocol import Case
from versalist.scoring.python_tests import PythonTests
from versalist.utils.text import as_text, quoted
from versalist.utils.validation import Label, Slug, Strict, Visibility, within_text_limit

ExecutionMode = Literal["llm_only", "sandbox"]


def _case_text(value: Any) -> str | None:
    if value is None:
        return None
    return unicodedata.normalize("NFC", as_text(value).replace("\r\n", "\n"))


class CaseSpec(Strict):
    key: Label | None = None
    input: Annotated[str, BeforeValidator(_case_text)]
    expected: Annotated[str | None, BeforeValidator(_case_text)] = None
    private: bool = False
    tags: list[Label] = Field(default=[], max_length=20)


class ChallengeSpec(Strict):
    slug: Slug
    title: Label | None = None
    brief: str = Field(default="", max_length=100_000)
    visibility: Visibility | None = None
    execution_mode: ExecutionMode | None = Field(
        default=None, description="It follows from the scorers, and must agree"
    )
    dimensions: list[DimensionSpec] = Field(min_length=1, max_length=limits.DIMENSIONS)
    cases: list[CaseSpec] = Field(min_length=1, max_length=limits.CHALLENGE_CASES, fail_fast=True)


def check_challenge(spec: ChallengeSpec, places: list[str] | None = None) -> None:
    """Fills in missing keys, and refuses a case that cannot be scored. `places` name the cases' lines, for errors."""
    ids = [dimension.id for dimension in spec.dimensions]
    if repeated := next((name for name in ids if ids.count(name) > 1), None):
        raise Invalid(f"Two dimensions have the id {quoted(repeated)}.")
    has_tests = any(isinstance(dimension.scorer, PythonTests) for dimension in spec.dimensions)
    if spec.execution_mode not in (None, "sandbox" if has_tests else "llm_only"):
        raise Invalid("execution_mode is `sandbox` exactly when a dimension's scorer is `python_tests`.")
    place_of_key: dict[str, str] = {}
    for index, case in enumerate(spec.cases):
        place = places[index] if places else f"Case {index + 1}" + (f" ({case.key})" if case.key else "")
        case.key = case.key or f"case-{index + 1}"
        if case.key in place_of_key:
            raise Invalid(f"{place}: the key {quoted(case.key)} is already used ({place_of_key[case.key].lower()}).")
        place_of_key[case.key] = place
        try:
            check_case(case, spec.dimensions)
        except Refusal as refusal:
            raise type(refusal)(f"{place}: {refusal.message}") from None


def check_case(case: CaseSpec, dimensions: list[DimensionSpec]) -> None:
    if not case.input.strip():
        raise Invalid("the input is empty.")
    within_text_limit(case.input, "the input")
    within_text_limit(case.expected or "", "the expected value")
    for dimension in dimensions:
        try:
            dimension.scorer.target(Case(case.input, case.expected))
        except Invalid as problem:
            raise Invalid(f"{problem.message} (dimension {quoted(dimension.label or dimension.id)})") from None
