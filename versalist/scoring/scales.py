"""What a dimension's score is worth. Verdicts and stored dimension scores are as measured; totals are in points."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from versalist.stats.arithmetic import exact


@dataclass(frozen=True, slots=True)
class Scale:
    max_score: float
    lower_is_better: bool = False
    pass_at: float | None = None
    type: str = "binary"
    dimension_id: str = field(default="", compare=False)

    @classmethod
    def of(cls, dimension: Mapping[str, Any]) -> Self:
        """From a dimension as a challenge version stores it."""
        lower_is_better = dimension.get("better") == "lower"
        return cls(dimension["max_score"], lower_is_better, dimension.get("pass_at"), dimension.get("type", "binary"))

    @property
    def better(self) -> str:
        return "lower" if self.lower_is_better else "higher"

    @property
    def best(self) -> float:
        return 0.0 if self.lower_is_better else self.max_score

    @property
    def worst(self) -> float:
        return self.max_score if self.lower_is_better else 0.0

    def opposite(self, score: float) -> float:
        return float(exact(self.max_score) - exact(score))

    def points(self, score: float) -> float:
        return self.opposite(score) if self.lower_is_better else score

    def passes(self, score: float) -> bool:
        limit = self.best if self.pass_at is None else self.pass_at
        return score <= limit if self.lower_is_better else score >= limit
