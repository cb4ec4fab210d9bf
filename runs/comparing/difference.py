"""How far the candidate is from the baseline, and whether noise or void trials could explain it."""

from collections import Counter
from dataclasses import dataclass
from fractions import Fraction

from runs.comparing.measures import differences_of, points
from runs.comparing.pairing import Pair, Side
from runs.models import Run
from versalist.stats.arithmetic import share_range
from versalist.stats.paired import PairedTest, difference_interval, mean_difference, sign_flip_test


@dataclass(frozen=True, slots=True)
class Difference:
    """`mean` is a share, from -1 to 1. The bounds are in points of 100."""

    mean: Fraction
    test: PairedTest
    interval: list[float]
    # What the mean could be, whatever the void trials would have scored. None without any.
    void_range: list[float] | None
    # The scored trials differ beyond noise, but the void ones could undo the whole difference.
    rests_on_void_trials: bool

    @property
    def is_beyond_noise(self) -> bool:
        return self.test.is_beyond_noise and not self.rests_on_void_trials


def difference_of(baseline: Run, candidate: Run, pairs: list[Pair]) -> Difference | None:
    """None unless some case was scored in both runs."""
    if not (differences := differences_of(pairs)):
        return None
    test = sign_flip_test(differences)
    mean, (low, high) = mean_difference(differences), map(points, difference_interval(differences, test))
    void_range = _void_range(baseline, candidate, pairs)
    if void_range and test.is_beyond_noise and (void_range[0] <= 0 if mean > 0 else void_range[1] >= 0):
        interval = [min(low, void_range[0]), max(high, void_range[1])]
        return Difference(mean, test, interval, void_range, rests_on_void_trials=True)
    return Difference(mean, test, [low, high], void_range, rests_on_void_trials=False)


def _void_range(baseline: Run, candidate: Run, pairs: list[Pair]) -> list[float] | None:
    """Over the cases that both runs tried."""
    if not (baseline.void_trial_count or candidate.void_trial_count):
        return None
    tried = Counter(
        (_result(old), _result(new))
        for pair in pairs
        if (old := pair.baseline) and (new := pair.candidate) and old.trial_count and new.trial_count
    )
    lowest = highest = Fraction(0)
    for ((old_score, *old_trials), (new_score, *new_trials)), cases in tried.items():
        old_low, old_high = share_range(old_score, baseline.challenge_version.max_score, *old_trials)
        new_low, new_high = share_range(new_score, candidate.challenge_version.max_score, *new_trials)
        lowest, highest = lowest + cases * (new_low - old_high), highest + cases * (new_high - old_low)
    return [points(bound / tried.total()) for bound in (lowest, highest)] if lowest < highest else None


def _result(side: Side) -> tuple[float | None, int, int]:
    return side.score, side.passed + side.failed, side.voided
