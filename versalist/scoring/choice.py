"""The scorer for a closed set of answers: a case's options, or labels."""

from collections.abc import Iterable
from typing import Literal, NamedTuple, Self

from pydantic import Field, PrivateAttr

from versalist.errors import Invalid
from versalist.scoring.base import NothingPicked, Rule
from versalist.scoring.protocol import Case
from versalist.scoring.reasoning import part_reasoning
from versalist.scoring.rules import either
from versalist.scoring.settling import settled_on
from versalist.utils.text import quoted
from versalist.utils.validation import Label

MAX_LABELS = 1_000


class Offer(NamedTuple):
    # Each option's name, a letter or a label, with its text if it has one.
    options: dict[str, str]
    right: list[str]


class Choice(Rule):
    kind: Literal["choice"]
    labels: list[Label] | None = Field(
        default=None, min_length=2, max_length=MAX_LABELS, description="Default: the cases' expected values"
    )
    # Never part of the rubric, which more people may read than a private case's label.
    _found: list[str] = PrivateAttr(default=[])

    def labels_in(self, cases: Iterable[Case]) -> list[str]:
        if self.labels:
            return []
        found = {label.strip() for case in cases if not case.choices for label in self.accepted(case)}
        if len(found) > MAX_LABELS:
            raise Invalid(
                f"`choice` takes up to {MAX_LABELS:,} labels, and the cases have {len(found):,}. Use `answer`."
            )
        return sorted(found)

    def knowing(self, labels: list[str]) -> Self:
        scorer = self.model_copy()
        scorer._found = labels
        return scorer

    def target(self, case: Case) -> Offer:
        right = [label.strip() for label in self.accepted(case)]
        if case.choices:
            options = {chr(ord("A") + index): text for index, text in enumerate(case.choices)}
        else:
            options = dict.fromkeys(self.labels or [*self._found, *right], "")
        if unknown := next((label for label in right if label not in options), None):
            raise Invalid(f"the expected value {quoted(unknown)} is not one of the options.")
        return Offer(options, right)

    def shortfall(self, answer: str, target: Offer) -> str | None:
        if settled_on(answer, target.options) in target.right:
            return None
        return f"Expected {either(target.right)}, got {quoted(answer)}."

    def right_options(self, case: Case) -> list[str]:
        """Named as `chosen` names them."""
        return self.target(case).right

    def chosen(self, case: Case, output: str) -> str | None:
        """The letter or label that a stored output settles on, if any. It may be a label of a private case."""
        try:
            return settled_on(self._pick(part_reasoning(output).answer), self.target(case).options)
        except (NothingPicked, TimeoutError):
            return None
