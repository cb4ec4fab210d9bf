"""The scorer for a closed set of answers: a case's options, or labels."""

import re
from collections.abc import Iterable
from string import ascii_uppercase
from typing import Literal, NamedTuple, Self

from pydantic import Field, PrivateAttr

from versalist.errors import Invalid
from versalist.scoring.base import NothingPicked, Rule, computed
from versalist.scoring.mentions import is_letter
from versalist.scoring.protocol import Case, Services
from versalist.scoring.rules import either
from versalist.scoring.settling import settled_on
from versalist.utils.text import quoted
from versalist.utils.validation import Label

MAX_LABELS = 1_000
# Options that the question lists itself, as "B. Paris" or "(B) Paris".
_OPTION_LINE = re.compile(r"(?m)^[ \t]*\(?([A-Z])[.):][ \t]+(\S.*)")


class Offer(NamedTuple):
    # Each option's name, a letter or a label, with its text if it has one.
    options: dict[str, str]
    right: list[str]
    question: str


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
        expected = [label.strip() for label in self.accepted(case)]
        if case.choices:
            options = dict(zip(ascii_uppercase, case.choices, strict=False))
        else:
            options = _options(tuple(self.labels or [*self._found, *expected]), is_closed=bool(self.labels))
            if all(map(is_letter, options)):
                options = options | {
                    found[1]: found[2] for found in _OPTION_LINE.finditer(case.input) if found[1] in options
                }
        names = {name.casefold(): name for name in options}
        if unknown := next((label for label in expected if label.casefold() not in names), None):
            raise Invalid(f"the expected value {quoted(unknown)} is not one of the options.")
        return Offer(options, [names[label.casefold()] for label in expected], case.input)

    def shortfall(self, answer: str, target: Offer) -> str | None:
        chosen = settled_on(answer, target.options, target.question)
        if chosen in target.right:
            return None
        # Naming a label that was found in the cases could tell of a private one.
        if chosen and is_letter(chosen):
            return f"Expected {either(target.right)}, but the answer settles on {quoted(chosen)}."
        return f"Expected {either(target.right)}, got {quoted(answer)}."

    async def choice_made(self, case: Case, answer: str, services: Services) -> tuple[str, str | None] | None:
        if self.negate:
            return None
        right = self.target(case).right
        chosen = await computed(lambda: self.chosen(case, answer), answer, bool(self.extract), services)
        return chosen if chosen in right else right[0], chosen

    def chosen(self, case: Case, answer: str) -> str | None:
        """The letter or label that the answer settles on, if any. It may be a label of a private case."""
        try:
            return settled_on(self._pick(answer), self.target(case).options, case.input)
        except (NothingPicked, TimeoutError):
            return None


def _options(labels: tuple[str, ...], *, is_closed: bool) -> dict[str, str]:
    """Labels that differ only in letter case are one."""
    names = list({label.casefold(): label for label in reversed(labels)}.values())[::-1]
    if all(len(name) == 1 and is_letter(name.upper()) for name in names):
        names = [name.upper() for name in names]
        # No case may expect D, and "B or D" is still a hedge. Y and N, or T and F, are no such series.
        if not is_closed and max(names) <= "J":
            names = list(ascii_uppercase[: max(5, ascii_uppercase.index(max(names)) + 1)])
    if {name.casefold() for name in names} == {"true", "false"}:
        # Data sets store the answer to a yes-or-no question as a boolean.
        return {name: "yes" if name.casefold() == "true" else "no" for name in names}
    return dict.fromkeys(names, "")
