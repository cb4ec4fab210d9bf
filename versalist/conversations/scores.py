"""The scores that a runner gives its own agent."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from pydantic import AliasChoices, Field, model_validator

from versalist import limits
from versalist.errors import Invalid
from versalist.records import Verdict
from versalist.scoring.dimensions import DimensionSpec
from versalist.trajectories import Text
from versalist.utils.text import quoted
from versalist.utils.validation import Strict, within_text_limit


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


def verdicts_of(scores: Mapping[str, SentScore], rubric: Sequence[DimensionSpec]) -> dict[str, Verdict]:
    """Refuses a score that the rubric does not take."""
    return {name: verdict for name, sent in scores.items() if (verdict := _verdict(sent, _dimension(name, rubric)))}


def _dimension(name: str, rubric: Sequence[DimensionSpec]) -> DimensionSpec:
    taken = {each.id: each for each in rubric if each.scorer.kind == "reported"}
    if name in taken:
        return taken[name]
    problem = "is scored by the server" if any(each.id == name for each in rubric) else "is not in the rubric"
    takes = f"It takes scores for {quoted(', '.join(taken))}." if taken else "None has the scorer `reported`."
    raise Invalid(f"scores: the dimension {quoted(name)} {problem}. {takes}")


def _verdict(sent: SentScore, dimension: DimensionSpec) -> Verdict | None:
    if sent.score is None:
        return None
    score = sent.score * dimension.max_score if isinstance(sent.score, bool) else sent.score
    if not 0 <= score <= dimension.max_score:
        raise Invalid(f"scores.{dimension.id}: use a number from 0 to {dimension.max_score:g}, not {score}.")
    return Verdict(float(score), within_text_limit(sent.reason or "", f"scores.{dimension.id}: the reason"))
