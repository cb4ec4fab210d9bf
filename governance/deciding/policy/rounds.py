"""What the policy asks to be run, and what it is told afterwards."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

# A `retry` stands in for void `score` trials, so it counts towards the score. A `confirm` trial never does.
Purpose = Literal["score", "confirm", "retry"]


@dataclass(frozen=True, slots=True)
class Round:
    """How many more trials to run on each side, by the case's position."""

    purpose: Purpose
    baseline: Mapping[int, int]
    candidate: Mapping[int, int]

    @property
    def trial_count(self) -> int:
        return sum(self.baseline.values()) + sum(self.candidate.values())


@dataclass(frozen=True, slots=True)
class Trial:
    # A share of the case's points, from 0 to 1. None if the trial is void.
    score: float | None
    passed: bool = False
    # Shares of each dimension's maximum, as measured. Where there are none, the score is the one dimension.
    dimensions: Mapping[str, float] = field(default_factory=dict)
    # In any unit that both sides share. None means not measured.
    cost: float | None = None
    latency_ms: float | None = None


@dataclass(frozen=True, slots=True)
class RecordedRound:
    """A round's trials, void ones too, by the case's position."""

    purpose: Purpose
    baseline: Mapping[int, Sequence[Trial]]
    candidate: Mapping[int, Sequence[Trial]]
