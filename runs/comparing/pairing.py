"""Pairs two runs' steps by case."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from django.db.models import F

from catalog.cases.content import input_digest
from catalog.cases.storage import case_batches
from runs.comparing.matching import Identity, match_cases
from runs.comparing.stated_scales import as_stated, restated_steps
from runs.models import Origin, Run
from versalist.stats.arithmetic import share


class Side(NamedTuple):
    position: int
    private: bool
    key: str
    score: float | None
    passed: int
    failed: int
    voided: int
    dimension_scores: dict[str, float] | None

    @property
    def is_flaky(self) -> bool:
        return bool(self.passed and self.failed)

    @property
    def trial_count(self) -> int:
        return self.passed + self.failed + self.voided


@dataclass(frozen=True, slots=True)
class Pair:
    baseline: Side | None
    candidate: Side | None
    # Of the share of points won, from -1 to 1. None unless both sides were scored.
    difference: Fraction | None

    @property
    def either(self) -> Side:
        side = self.candidate or self.baseline
        assert side is not None
        return side

    @property
    def change(self) -> str:
        if self.baseline is None or self.candidate is None:
            return "candidate_only" if self.baseline is None else "baseline_only"
        if self.difference is None:
            return "unscored"
        return change_for(self.difference)

    @property
    def is_flaky(self) -> bool:
        return bool((self.baseline and self.baseline.is_flaky) or (self.candidate and self.candidate.is_flaky))


def change_for(gain: Fraction) -> str:
    return "tie" if not gain else "win" if gain.numerator > 0 else "loss"


@lru_cache(maxsize=8192)
def _difference(baseline: float, baseline_max: float, candidate: float, candidate_max: float) -> Fraction:
    return share(candidate, candidate_max) - share(baseline, baseline_max)


def mean_share(scores: Iterable[float], max_score: float) -> Fraction:
    counts = Counter(scores)
    return sum((share(score, max_score) * times for score, times in counts.items()), Fraction(0)) / counts.total()


def pair_steps(baseline: Run, candidate: Run, *, by_text: bool) -> list[Pair]:
    """Cases of different challenges pair only if `by_text` is set, and only public ones.

    A match with a private case would let the reader confirm a guess at its input.
    """
    same = baseline.challenge_id == candidate.challenge_id
    (before, old_cases), (after, new_cases) = (_sides(run) for run in (baseline, candidate))
    if not same:
        old_cases, new_cases = (_public_texts(run) if by_text else {} for run in (baseline, candidate))
    # An import's keys are its tool's, and many of its cases may have the same input, or none.
    matches = match_cases(old_cases, new_cases, renumbered=Origin.IMPORT not in (baseline.origin, candidate.origin))
    maxima = [as_stated(run).challenge_version.max_score for run in (baseline, candidate)]
    pairs = []
    for position, new in after.items():
        old, difference = before.pop(matches[position]) if position in matches else None, None
        if old and old.score is not None and new.score is not None:
            difference = _difference(old.score, maxima[0], new.score, maxima[1])
        pairs.append(Pair(old, new, difference))
    return pairs + [Pair(old, None, None) for old in before.values()]


def _sides(run: Run) -> tuple[dict[int, Side], dict[int, Identity]]:
    steps = run.steps.annotate(key=F("case__key")).order_by("position")
    sides, identities = {}, {}
    for digest, *row in steps.values_list("case__input_digest", *Side._fields):
        side = Side(*row)
        sides[side.position], identities[side.position] = side, Identity(side.key, digest, side.private)
    for step in restated_steps(run):
        if step.score is not None and (side := sides[step.position]).score is not None:
            scores = {name: float(score) for name, score in step.dimension_scores.items()}
            sides[step.position] = side._replace(
                score=float(step.score), passed=step.passed, failed=step.failed, dimension_scores=scores
            )
    return sides, identities


def _public_texts(run: Run) -> dict[int, Identity]:
    """Stored digests are keyed by workspace, so these are made again, with no key."""
    steps = run.steps.filter(private=False, case__made_private_in=None).order_by("position")
    batches = case_batches(run.challenge_version, list(steps.values_list("position", flat=True)))
    return {
        case.position: Identity(case.row.key, input_digest(b"", case.row.content), private=False)
        for case in chain.from_iterable(batches)
    }
