"""Scorers that need no model. Each gives full marks or none."""

import json
import unicodedata
from collections.abc import Sequence
from decimal import Decimal
from typing import Annotated, Any, ClassVar, Literal

import regex
from pydantic import ConfigDict, Field, JsonValue

from versalist.errors import Invalid
from versalist.scoring.base import Rule
from versalist.scoring.final_number import NoNumber, final_number
from versalist.scoring.json_values import answered_json, first_difference
from versalist.scoring.numbers import WIDE_ARITHMETIC, Number, only_number, readings
from versalist.scoring.patterns import Pattern, compile_pattern, search
from versalist.scoring.protocol import Case
from versalist.scoring.schemas import Schema, schema_of
from versalist.scoring.short_answers import gives_answer
from versalist.utils.json_text import parse_json
from versalist.utils.text import as_text, quoted, shorten, storable
from versalist.utils.validation import explained

_TYPOGRAPHY = str.maketrans("\u00a0\u202f‘’“”–", "  ''\"\"-")
_SHOWN_ANSWERS = 3
Filled = Annotated[str, Field(pattern=r"\S"), explained("this must be some text, and not blank")]


def either(accepted: Sequence[str]) -> str:
    more = len(accepted) - _SHOWN_ANSWERS
    return " or ".join(map(quoted, accepted[:_SHOWN_ANSWERS])) + (f" or {more:,} more" if more > 0 else "")


class TextRule(Rule):
    revision: ClassVar[int] = 2

    value: Filled | None = None
    ignore_case: bool = False

    def target(self, case: Case) -> list[str]:
        return [self.value] if self.value else self.accepted(case)

    def unwanted(self, case: Case) -> str:
        return f"The answer has {either(self.target(case))}, and should not."

    def fold(self, text: str) -> str:
        """Removes differences that a reader would not see."""
        plain = text if text.isascii() else unicodedata.normalize("NFC", text).translate(_TYPOGRAPHY)
        plain = plain.replace("\r\n", "\n").strip()
        return plain.casefold() if self.ignore_case else plain


class Exact(TextRule):
    kind: Literal["exact"]

    def shortfall(self, answer: str, target: list[str]) -> str | None:
        return (
            None if self.fold(answer) in map(self.fold, target) else f"Expected {either(target)}, got {quoted(answer)}."
        )


class Contains(TextRule):
    kind: Literal["contains"]

    def shortfall(self, answer: str, target: list[str]) -> str | None:
        folded = self.fold(answer)
        found = any(self.fold(each) in folded for each in target)
        return None if found else f"The answer does not contain {either(target)}."


class Answer(Rule):
    kind: Literal["answer"]
    value: Filled | None = None

    def target(self, case: Case) -> tuple[list[str], str]:
        if self.value:
            return [self.value], case.input
        return [case.options.get(each, each) for each in self.accepted(case)], case.input

    def shortfall(self, answer: str, target: tuple[list[str], str]) -> str | None:
        accepted, question = target
        return (
            None if gives_answer(answer, accepted, question) else f"Expected {either(accepted)}, got {quoted(answer)}."
        )


class Regex(Rule):
    revision: ClassVar[int] = 2
    may_be_slow: ClassVar[bool] = True

    kind: Literal["regex"]
    pattern: Pattern | None = None
    ignore_case: bool = False

    def target(self, case: Case) -> list[regex.Pattern[str]]:
        patterns = [self.pattern] if self.pattern else self.accepted(case)
        return [compile_pattern(pattern, ignore_case=self.ignore_case) for pattern in patterns]

    def shortfall(self, answer: str, target: list[regex.Pattern[str]]) -> str | None:
        if any(search(pattern, answer.strip()) for pattern in target):
            return None
        return f"The answer does not match {either([each.pattern for each in target])}."


class Numeric(Rule):
    revision: ClassVar[int] = 2

    kind: Literal["numeric"]
    value: Filled | int | float | None = None
    tolerance: float = Field(default=0.0, ge=0)

    def target(self, case: Case) -> tuple[list[Number], str]:
        written = self.accepted(case) if self.value is None else [str(self.value)]
        return [only_number(each) for each in written], case.input

    def shortfall(self, answer: str, target: tuple[list[Number], str]) -> str | None:
        accepted, question = target
        try:
            given = final_number(answer, question)
        except NoNumber as reason:
            return f"Expected {_shown(accepted)}, but {reason}."
        if any(self._is_close(value, each.value) for each in accepted for value in readings(given, each, question)):
            return None
        return f"Expected {_shown(accepted)}, got {_shown([given])}."

    def _is_close(self, given: Decimal, expected: Decimal) -> bool:
        difference = WIDE_ARITHMETIC.subtract(given, expected).copy_abs()
        return difference.is_finite() and difference <= Decimal(repr(self.tolerance))


def _shown(numbers: list[Number]) -> str:
    return shorten(" or ".join(f"{each.value}{'%' * each.is_percent}" for each in numbers[:_SHOWN_ANSWERS]), 40)


class JsonEqual(Rule):
    kind: Literal["json_equal"]
    value: JsonValue = None

    def target(self, case: Case) -> Any:
        """A list is the value itself, and not several to choose from."""
        if self.value is not None and not isinstance(self.value, str):
            return self.value
        text = self.value or self.pick_expected(case.expected)
        try:
            return parse_json(text)
        except Invalid as problem:
            if self.field:
                return text
            raise Invalid(f"the expected value is not JSON. {problem.message}") from None

    def shortfall(self, answer: str, target: Any) -> str | None:
        try:
            return first_difference(answered_json(answer), target)
        except Invalid:
            return "The answer is not valid JSON."

    def _as_text(self, value: Any) -> str:
        return json.dumps(value, ensure_ascii=False)


class JsonSchema(Rule):
    model_config = ConfigDict(serialize_by_alias=True)
    revision: ClassVar[int] = 2
    may_be_slow: ClassVar[bool] = True

    kind: Literal["json_schema"]
    # pydantic's models have an attribute called `schema`.
    json_schema: dict[str, Any] | None = Field(default=None, alias="schema")

    def target(self, case: Case) -> list[Schema]:
        documents = self.accepted(case) if self.json_schema is None else [as_text(self.json_schema)]
        return [schema_of(document) for document in documents]

    def shortfall(self, answer: str, target: list[Schema]) -> str | None:
        try:
            parsed = answered_json(answer)
        except Invalid:
            return "The answer is not valid JSON."
        errors = [schema.first_error(parsed, len(answer)) for schema in target]
        return shorten(storable(str(errors[0])), 300) if all(errors) else None
