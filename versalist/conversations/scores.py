"""The scores that a runner gives its own agent."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from pydantic import AliasChoices, Field, model_validator

from versalist import limits
from versalist.errors import Invalid
from versalist.records import Verdict
from versalist.redaction.nested import masked_text
from versalist.scoring.dimensions import DimensionSpec
from versalist.trajectories import Text
from versalist.utils.text import quoted
from versalist.utils.validation import Strict

_REASON_LENGTH = 20_000


class SentScore(Strict):
    """A number alone will do. True is the dimension's maximum, false is 0, and null is no score."""

    score: bool | float | None = Field(union_mode="smart")
    reason: Text | None = Field(default=None, validation_alias=AliasChoices("reason", "reasoning"))

    @model_validator(mode="before")
    @classmethod
    def _from_a_number(cls, sent: Any) -> Any:
        sent = sent if isinstance(sent, dict) else {"score": sent}
        if not isinstance(sent.get("score"), int | float | None):
            raise ValueError("give a number, or {score, reason}")
        return sent


SentScores = Annotated[dict[str, SentScore], Field(max_length=limits.DIMENSIONS)]


def verdicts_of(scores: Mapping[str, SentScore], maxima: Mapping[str, float]) -> dict[str, Verdict]:
    """`maxima` are those of the dimensions that take a runner's scores. Any other score is refused."""
    verdicts = {}
    for name, sent in scores.items():
        if name not in maxima:
            takes = f"It takes them for {quoted(', '.join(maxima))}." if maxima else "The server scores all it has."
            raise Invalid(f"scores: the rubric has no dimension {quoted(name)} with the scorer `reported`. {takes}")
        if sent.score is None:
            continue
        score = sent.score * maxima[name] if isinstance(sent.score, bool) else sent.score
        if not 0 <= score <= maxima[name]:
            raise Invalid(f"scores.{name}: use a number from 0 to {maxima[name]:.15g}, not {score:.15g}.")
        verdicts[name] = Verdict(float(score), masked_text(sent.reason or "", _REASON_LENGTH))
    return verdicts


def reported_maxima(rubric: Sequence[DimensionSpec]) -> dict[str, float]:
    return {each.id: each.max_score for each in rubric if each.scorer.kind == "reported"}
