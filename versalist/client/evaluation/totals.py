from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Totals:
    """What a result says of its run as a whole. Scores are percentages."""

    challenge: str
    label: str | None
    # "completed", "failed" (a case could not be scored) or "cancelled".
    status: str
    # None unless every case was scored.
    score: float | None
    # Of the cases that were.
    partial_score: float | None
    # The 95% interval of either.
    interval: tuple[float, float] | None
    dimensions: dict[str, float | None]
    trials: int
    case_count: int
    passed_case_count: int
    scored_case_count: int
    unscored_trial_count: int
    # Why the run has no score.
    error: str | None
    # These two are None with no server, and `record` with one.
    id: str | None = None
    url: str | None = None
    record: Path | None = None
    notes: tuple[str, ...] = ()
