"""Tools record scores but not their range, so it is guessed from the scores. A user may state it later."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from versalist import limits
from versalist.errors import Invalid
from versalist.formats.importers.attempts import PASSED, Attempt
from versalist.formats.importers.imported import ImportedDimension
from versalist.formats.importers.texts import clipped, display_name, fingerprint
from versalist.records import Verdict
from versalist.utils.text import counted, quoted

# A range is widened to one of these, so that runs of one task usually get the same range.
_RANGE_LIMITS = (1, 5, 10, 100, 1_000, 10_000, 100_000)
# Floating-point error allowed at a range's ends, as in weighted sums and cosines.
TOLERANCE = 1e-6
BY_VERDICT_NOTE = "Trials are scored by promptfoo's pass or fail, since its scores are not between 0 and 1."


@dataclass(slots=True, frozen=True)
class Scale:
    dimension: ImportedDimension

    def rescale(self, verdict: Verdict) -> Verdict:
        scaled = Verdict(
            float(min(max(verdict.score - self.dimension.lowest, 0), self.dimension.max_score)), clipped(verdict.reason)
        )
        # Reuse an unchanged verdict to save memory: a large run has a million of them.
        return verdict if scaled == verdict else scaled


def is_fraction(score: float) -> bool:
    return -TOLERANCE <= score <= 1 + TOLERANCE


def guess_opening(name: str) -> str:
    """How the note on a guessed range begins."""
    return f"The score {quoted(name)} goes outside 0 to 1."


def find_scales(attempts: Sequence[Attempt], main: str, notes: list[str]) -> dict[str, Scale]:
    """Returns a scale for each score name, `main` first. Appends every guess and omission to `notes`."""
    ranges = {main: (0.0, 1.0)}
    for attempt in attempts:
        for name, verdict in attempt.scores.items():
            low, high = ranges.get(name, (0, 1))
            ranges[name] = (min(low, verdict.score), max(high, verdict.score))
    names = sorted(ranges, key=lambda name: (name != main, name))
    if (extra := len(names) - limits.DIMENSIONS) > 0:
        notes.append(f"A run has at most {limits.DIMENSIONS} dimensions, which left out {counted(extra, 'score')}.")
    scales = {}
    for name in names[: limits.DIMENSIONS]:
        low, high = ranges[name]
        below, highest = 0 if is_fraction(low) else _range_limit(-low), _range_limit(high)
        if below is None or highest is None:
            problem = f"The score {quoted(name)} goes beyond ±{_RANGE_LIMITS[-1]:,}"
            if name == main:
                raise Invalid(f"{problem}, so it cannot be read as points.")
            notes.append(f"{problem} and was left out.")
            continue
        if below + highest > 1:
            notes.append(f"{guess_opening(name)} It is read as from {-below} to {highest:,}.")
        dimension = ImportedDimension(
            _dimension_id(name),
            display_name(name) or "score",
            "binary" if name == PASSED and _is_binary(attempts) else "numeric",
            below + highest,
            -below,
        )
        scales[name] = Scale(dimension)
    return scales


def _is_binary(attempts: Sequence[Attempt]) -> bool:
    return all(attempt.scores[PASSED].score in (0, 1) for attempt in attempts if PASSED in attempt.scores)


def _range_limit(score: float) -> int | None:
    return next((end for end in _RANGE_LIMITS if score <= end + TOLERANCE), None)


def _dimension_id(name: str) -> str:
    plain = re.sub(r"[^\w.-]+", "-", display_name(name))[:68]
    return name if name and plain == name else f"{plain}-{fingerprint(name)}"
