"""Scorers that need no model. Each gives full marks or none."""

import unicodedata
from abc import abstractmethod
from decimal import Decimal
from typing import Any, Literal

import regex
from pydantic import ConfigDict, Field

from versalist.errors import Invalid
from versalist.scoring.numbers import WIDE_ARITHMETIC, answered_number, only_number
from versalist.scoring.patterns import Pattern, compile_pattern, search
from versalist.scoring.picking import BaseScorer, whole_json
from versalist.scoring.schemas import Schema, schema_of
from versalist.utils.text import as_text, quoted, shorten, storable

_TYPOGRAPHY = str.maketrans("\u00a0\u202f‘’“”–", "  ''\"\"-")


class Rule(BaseScorer):
    @abstractmethod
    def target(self, expected: str | None) -> Any:
        """What an answer is compared with. Raises Invalid if the case does not supply it."""

    @abstractmethod
    def shortfall(self, answer: str, target: Any) -> str | None:
        """Why the answer is wrong, or None if it earns the marks."""


class TextRule(Rule):
    value: str | None = Field(default=None, pattern=r"\S")
    ignore_case: bool = False

    def target(self, expected: str | None) -> str:
        return self.value or self.pick_expected(expected)

    def fold(self, text: str) -> str:
        """Removes differences that a reader would not see."""
        plain = text if text.isascii() else unicodedata.normalize("NFC", text).translate(_TYPOGRAPHY)
        plain = plain.replace("\r\n", "\n").strip()
        return plain.casefold() if self.ignore_case else plain


class Exact(TextRule):
    kind: Literal["exact"]

    def shortfall(self, answer: str, target: str) -> str | None:
        return None if self.fold(answer) == self.fold(target) else f"Expected {quoted(target)}, got {quoted(answer)}."


class Contains(TextRule):
    kind: Literal["contains"]

    def shortfall(self, answer: str, target: str) -> str | None:
        return None if self.fold(target) in self.fold(answer) else f"The answer does not contain {quoted(target)}."


class Regex(Rule):
    kind: Literal["regex"]
    pattern: Pattern | None = None
    ignore_case: bool = False

    def target(self, expected: str | None) -> regex.Pattern[str]:
        return compile_pattern(self.pattern or self.pick_expected(expected), ignore_case=self.ignore_case)

    def shortfall(self, answer: str, target: regex.Pattern[str]) -> str | None:
        return None if search(target, answer.strip()) else f"The answer does not match {quoted(target.pattern)}."


class Numeric(Rule):
    kind: Literal["numeric"]
    tolerance: float = Field(default=0.0, ge=0)

    def target(self, expected: str | None) -> Decimal:
        return only_number(self.pick_expected(expected))

    def shortfall(self, answer: str, target: Decimal) -> str | None:
        number = answered_number(answer)
        if number is None:
            return f"Expected {shorten(str(target), 40)}, but the answer holds no number."
        if WIDE_ARITHMETIC.subtract(number, target).copy_abs() <= Decimal(repr(self.tolerance)):
            return None
        return f"Expected {shorten(str(target), 40)}, got {shorten(str(number), 40)}."


class JsonSchema(Rule):
    model_config = ConfigDict(serialize_by_alias=True)

    kind: Literal["json_schema"]
    # pydantic's models have an attribute called `schema`.
    json_schema: dict[str, Any] | None = Field(default=None, alias="schema")

    def target(self, expected: str | None) -> Schema:
        return schema_of(self.pick_expected(expected) if self.json_schema is None else as_text(self.json_schema))

    def shortfall(self, answer: str, target: Schema) -> str | None:
        try:
            parsed = whole_json(answer)
        except Invalid:
            return "The answer is not valid JSON."
        first_error = target.first_error(parsed, len(answer))
        return first_error and shorten(storable(first_error), 300)
