"""What two runs did on the cases that both scored."""

import statistics
from collections import Counter
from dataclasses import dataclass
from fractions import Fraction
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from common.db.prepared import prepared
from runs.comparing.pairing import Pair, Side, mean_share
from runs.models import Origin, Run, Trial
from runs.recording.tracing import usage_from_spans
from versalist.stats.paired import difference_interval


@dataclass(frozen=True, slots=True)
class DimensionChange:
    id: str
    label: str
    cases: int
    baseline: Fraction
    candidate: Fraction


@dataclass(frozen=True, slots=True)
class Effort:
    """The agent's alone, for one scored trial. A measure that any trial lacks is None."""

    mean_cost_usd: float | None
    mean_tokens: float | None
    median_latency_ms: float | None


def scored_sides(pairs: list[Pair]) -> tuple[list[Side], list[Side]]:
    scored = [pair for pair in pairs if pair.difference is not None]
    return [pair.baseline for pair in scored if pair.baseline], [pair.candidate for pair in scored if pair.candidate]


def differences_of(pairs: list[Pair]) -> Counter[Fraction]:
    # Equal differences are mostly one object, and hashing a fraction is slow.
    by_identity = Counter(id(pair.difference) for pair in pairs if pair.difference is not None)
    values = {id(pair.difference): pair.difference for pair in pairs if pair.difference is not None}
    differences: Counter[Fraction] = Counter()
    for identity, cases in by_identity.items():
        differences[values[identity]] += cases
    return differences


def points(share: Fraction | float) -> float:
    return round(float(100 * share), 9)


def interval_of(differences: Counter[Fraction]) -> list[float] | None:
    return [points(bound) for bound in difference_interval(differences)] if differences else None


def dimension_changes(baseline: Run, candidate: Run, pairs: list[Pair]) -> list[DimensionChange]:
    old_maxima = {each["id"]: each["max_score"] for each in baseline.challenge_version.dimensions}
    scores = [
        (old.dimension_scores or {}, new.dimension_scores or {}) for old, new in zip(*scored_sides(pairs), strict=True)
    ]
    changes = []
    for dimension in candidate.challenge_version.dimensions:
        name = dimension["id"]
        if candidate.origin == Origin.IMPORT and old_maxima.get(name) != dimension["max_score"]:
            continue
        if both := [(old[name], new[name]) for old, new in scores if name in old and name in new]:
            before = mean_share((old for old, _ in both), old_maxima[name])
            after = mean_share((new for _, new in both), dimension["max_score"])
            changes.append(DimensionChange(name, dimension["label"], len(both), before, after))
    return changes


@prepared
def _scored_trials(run_id: UUID) -> QuerySet[Trial, Any]:
    scored = Trial.objects.filter(run_id=run_id, score__isnull=False)
    return scored.values_list("position", "cost_usd", "input_tokens", "output_tokens", "duration_ms", "number")


def effort_of(run: Run, sides: list[Side]) -> Effort:
    positions = {side.position for side in sides}
    trials = [row for row in _scored_trials(run.id) if row[0] in positions]
    if spans := usage_from_spans(run):
        trials = [(at, *spans.get((at, number), own), duration, number) for at, *own, duration, number in trials]
    costs = [cost for _, cost, *_ in trials if cost is not None]
    tokens = [sent + received for _, _, sent, received, *_ in trials if sent is not None and received is not None]
    durations = [duration for *_, duration, _ in trials if duration is not None]
    return Effort(
        statistics.fmean(costs) if costs and len(costs) == len(trials) else None,
        statistics.fmean(tokens) if tokens and len(tokens) == len(trials) else None,
        statistics.median(durations) if durations and len(durations) == len(trials) else None,
    )
