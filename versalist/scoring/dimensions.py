"""One dimension of a rubric, and the scorers that it can use."""

from functools import cached_property
from typing import Annotated, Literal, Self, get_args

from pydantic import Field, StringConstraints, ValidationInfo, field_validator, model_validator

from versalist.scoring.base import BaseScorer
from versalist.scoring.checks import Checks, CheckScorer
from versalist.scoring.python_tests import PythonTests
from versalist.scoring.reported import Reported
from versalist.scoring.scales import Scale
from versalist.utils.validation import Label, Strict, explained

Scorer = Annotated[CheckScorer | Checks | PythonTests | Reported, Field(discriminator="kind")]
SCORERS: dict[str, type[BaseScorer]] = {
    get_args(scorer.model_fields["kind"].annotation)[0]: scorer for scorer in get_args(get_args(Scorer)[0])
}


class DimensionSpec(Strict):
    id: Annotated[
        str,
        StringConstraints(pattern=r"^[\w.-]{1,80}$"),
        explained("use up to 80 letters, digits, dots, hyphens and underscores"),
    ]
    label: Label | None = None
    type: Literal["binary", "ordinal", "numeric"] = "binary"
    max_score: float = Field(default=1.0, ge=0.001, le=1_000_000)
    # Left out of a stored rubric at their defaults, so that its hash is that of the same rubric in any release.
    pass_at: float | None = Field(default=None, ge=0, description="The worst score that passes. Default: the best")
    better: Literal["higher", "lower"] = Field(default="higher", exclude_if=lambda better: better == "higher")
    scorer: Scorer

    @model_validator(mode="after")
    def _default_label(self) -> Self:
        self.label = self.label or self.id
        return self

    @field_validator("pass_at")
    @classmethod
    def _can_be_reached(cls, pass_at: float | None, info: ValidationInfo) -> float | None:
        if pass_at is not None and pass_at > info.data.get("max_score", pass_at):
            raise ValueError("this is above the dimension's maximum score")
        return pass_at

    @cached_property
    def scale(self) -> Scale:
        return Scale(self.max_score, self.better == "lower", self.pass_at, self.type, self.id)
