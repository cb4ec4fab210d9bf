"""What a user states of imported scores, since their files do not: which end is good, and the range."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator
from typing_extensions import TypedDict

from versalist import limits
from versalist.errors import Invalid
from versalist.utils.text import quoted
from versalist.utils.validation import Label, Strict, validate

Bound = Annotated[float, Field(ge=-1e9, le=1e9)]
# Scores' ids, with the names that their tool gave them.
Labels = Mapping[str, str]

_NUMBER = r"\s*(-?\d*\.?\d+)\s*"
_RANGE = re.compile(rf"(.+)={_NUMBER}(?:\.\.|[:-]){_NUMBER}")
_NARROWEST_RANGE = 0.001


class Statement(TypedDict, total=False):
    """Of one score."""

    better: Literal["higher", "lower"]
    range: list[float]


class Statements(Strict):
    """Scores go by their names, or by their dimensions' ids."""

    lower_is_better: list[Label] = Field(default=[], max_length=limits.DIMENSIONS)
    higher_is_better: list[Label] = Field(default=[], max_length=limits.DIMENSIONS)
    ranges: dict[Label, tuple[Bound, Bound]] = Field(
        default={}, max_length=limits.DIMENSIONS, description="A score's lowest and highest possible value"
    )

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        for name in self.lower_is_better:
            if name in self.higher_is_better:
                raise ValueError(f"Lower and higher cannot both be better for {quoted(name)}")
        for name, (lowest, highest) in self.ranges.items():
            if highest - lowest < _NARROWEST_RANGE:
                raise ValueError(f"The range of {quoted(name)} must go from a lower value to a higher one")
        return self

    @classmethod
    def typed(cls, lower_is_better: Sequence[str], higher_is_better: Sequence[str], ranges: Sequence[str]) -> Self:
        """From options or form fields, where a range is `NAME=LOW..HIGH`."""
        bounds = {}
        for text in ranges:
            if not (found := _RANGE.fullmatch(text[:300])):
                raise Invalid(f"Write a range as NAME=LOW..HIGH, such as judge=1..5, and not as {quoted(text)}.")
            bounds[found[1]] = found[2], found[3]
        return validate(
            cls, {"lower_is_better": lower_is_better, "higher_is_better": higher_is_better, "ranges": bounds}
        )

    @property
    def names(self) -> list[str]:
        return [*self.lower_is_better, *self.higher_is_better, *self.ranges]

    def about(self, labels: Labels) -> dict[str, Any]:
        """The fields that are set, without what they say of other scores."""
        known = {*labels, *labels.values()}
        fields = {
            "lower_is_better": [name for name in self.lower_is_better if name in known],
            "higher_is_better": [name for name in self.higher_is_better if name in known],
            "ranges": {name: bounds for name, bounds in self.ranges.items() if name in known},
        }
        return {name: value for name, value in fields.items() if value}

    def by_id(self, labels: Labels) -> dict[str, Statement]:
        ids = {label: each for each, label in labels.items()} | {each: each for each in labels}
        found: dict[str, Statement] = {ids[name]: {} for name in self.names if name in ids}
        for name in filter(ids.__contains__, self.names):
            if name in self.ranges:
                found[ids[name]]["range"] = list(self.ranges[name])
            if name in (*self.lower_is_better, *self.higher_is_better):
                found[ids[name]]["better"] = "lower" if name in self.lower_is_better else "higher"
        return found

    def require_known(self, labels: Labels) -> None:
        for name in self.names:
            if name not in labels and name not in labels.values():
                known = ", ".join(map(quoted, list(labels.values())[: limits.DIMENSIONS]))
                raise Invalid(f"No score is named {quoted(name)}. The scores are {known}.")


def labels_of(dimensions: Iterable[Mapping[str, Any]]) -> dict[str, str]:
    return {dimension["id"]: dimension["label"] for dimension in dimensions}
