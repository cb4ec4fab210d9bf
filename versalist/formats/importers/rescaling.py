"""Puts an import's scores on the scales that were stated for its challenge.

A file is read as if higher were better, on a guessed range. A dimension holds its scores less its `lowest`, which is
left out at 0, as `better` is at "higher". The first dimension gives the trial's score.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

from versalist.errors import Invalid
from versalist.formats.importers.attempts import PASSED
from versalist.formats.importers.directions import may_be_lower_is_better
from versalist.formats.importers.scales import BY_VERDICT_NOTE, TOLERANCE, guess_opening
from versalist.formats.importers.statements import Statement
from versalist.records import Category, TrialRecord, TrialStatus, Verdict
from versalist.scoring.scales import Scale
from versalist.stats.arithmetic import exact
from versalist.utils.text import quoted

Dimension = dict[str, Any]

_TOOLS_WITHOUT_VERDICTS = ("inspect", "harbor")
_AGENT_FAULTS = (Category.RUNTIME_ERROR, Category.TIMEOUT, Category.OUTPUT_LIMIT)
# promptfoo's mean of a test's assertions.
_PROMPTFOO_SCORE = "score"


class OutOfRange(Invalid):
    pass


def range_of(dimension: Dimension) -> tuple[float, float]:
    lowest = dimension.get("lowest", 0)
    return lowest, float(exact(lowest) + exact(dimension["max_score"]))


@dataclass(frozen=True)
class Rescaling:
    tool: str
    # What the trials are on now.
    given: list[Dimension]
    # By dimension id.
    stated: Mapping[str, Statement]

    @cached_property
    def dimensions(self) -> list[Dimension]:
        restated = [_restated(each, self.stated.get(each["id"], {})) for each in self.given]
        if self.tool == "promptfoo" and "range" in self.stated.get(_PROMPTFOO_SCORE, {}):
            # Pass or fail stood in for the score only because its range was unknown.
            restated.sort(key=lambda each: each["id"] != _PROMPTFOO_SCORE)
        return restated

    @cached_property
    def unsettled(self) -> list[Dimension]:
        return [
            each
            for each in self.given
            if "better" not in self.stated.get(each["id"], {})
            and may_be_lower_is_better(self.tool, each["label"], each["max_score"])
        ]

    @property
    def changes_scores(self) -> bool:
        return self.dimensions != self.given

    @cached_property
    def changes_total(self) -> bool:
        return self._parts != _parts_of_total(self.tool, self.given)

    @property
    def total_is_unsettled(self) -> bool:
        return bool(self.unsettled) and (self.given[0] in self.unsettled or _is_mean(self.tool, self.dimensions))

    @property
    def keeps_outcomes(self) -> bool:
        """Whether the tool gave its own pass or fail. Otherwise the best score passes."""
        return self.tool not in _TOOLS_WITHOUT_VERDICTS

    def notes_from(self, notes: list[str]) -> list[str]:
        """The notes on how a file was read, as far as they are true of the given dimensions."""
        stated = [each for each in self.given if self.stated.get(each["id"], {}).get("range") == list(range_of(each))]
        untrue = [guess_opening(each["label"]) for each in stated]
        if self.given and self.given[0]["id"] != PASSED:
            untrue.append(BY_VERDICT_NOTE)
        notes = [note for note in notes if not note.startswith(tuple(untrue))]
        if _parts_of_total(self.tool, self.given) != self.given[:1]:
            notes.append("A trial's score is the mean of its named scores, each counted in its own direction.")
        return notes

    def apply(self, trial: TrialRecord) -> None:
        if trial.score is None or not self.changes_scores:
            return
        broke = trial.category in _AGENT_FAULTS
        for name, (old, new) in self._changed.items():
            if verdict := trial.verdicts.get(name):
                trial.verdicts[name] = Verdict(_converted(verdict.score, old, new, broke=broke), verdict.reason)
        if not self.changes_total:
            return
        most = self.dimensions[0]["max_score"]
        shares = _shares(trial, self._parts) or _shares(trial, self.dimensions[:1])
        if not shares:
            raise Invalid(f"A trial has no score for {quoted(self.dimensions[0]['label'])}.")
        trial.score = float(exact(most) * sum(shares) / len(shares))
        if self.keeps_outcomes:
            return
        if trial.score == most:
            trial.status, trial.category = TrialStatus.PASSED, None
        elif trial.status == TrialStatus.PASSED:
            trial.status, trial.category = TrialStatus.FAILED, Category.RUBRIC_SHORTFALL

    @cached_property
    def _parts(self) -> list[Dimension]:
        return _parts_of_total(self.tool, self.dimensions)

    @cached_property
    def _changed(self) -> dict[str, tuple[Dimension, Dimension]]:
        given = {each["id"]: each for each in self.given}
        return {new["id"]: (given[new["id"]], new) for new in self.dimensions if new != given[new["id"]]}


def _restated(dimension: Dimension, statement: Statement) -> Dimension:
    restated = dict(dimension)
    if (bounds := statement.get("range")) and tuple(bounds) != range_of(dimension):
        restated |= {"type": "numeric", "lowest": bounds[0], "max_score": float(exact(bounds[1]) - exact(bounds[0]))}
    if "better" in statement:
        restated["better"] = statement["better"]
    return {
        name: value for name, value in restated.items() if (name, value) not in (("lowest", 0), ("better", "higher"))
    }


def _is_mean(tool: str, dimensions: list[Dimension]) -> bool:
    return tool == "promptfoo" and dimensions[0]["id"] == _PROMPTFOO_SCORE and "better" not in dimensions[0]


def _parts_of_total(tool: str, dimensions: list[Dimension]) -> list[Dimension]:
    """promptfoo's score rises with each assertion's, so where lower is better for one, the mean is taken again."""
    if any("better" in each for each in dimensions) and _is_mean(tool, dimensions):
        named = (each for each in dimensions[1:] if each["id"] != PASSED)
        return [each for each in named if "better" in each or range_of(each) == (0, 1)]
    return dimensions[:1]


def _shares(trial: TrialRecord, dimensions: list[Dimension]) -> list[Fraction]:
    scored = (each for each in dimensions if each["id"] in trial.verdicts)
    return [
        exact(Scale.of(each).points(trial.verdicts[each["id"]].score)) / exact(each["max_score"]) for each in scored
    ]


def _converted(score: float, old: Dimension, new: Dimension, *, broke: bool) -> float:
    before, after = Scale.of(old), Scale.of(new)
    # An agent that crashed or ran out of time made no errors, and must gain nothing by that.
    if broke and (score == before.worst or after.lower_is_better):
        return after.worst
    measured, (lowest, highest) = exact(score) + exact(old.get("lowest", 0)), range_of(new)
    if not lowest - TOLERANCE <= measured <= highest + TOLERANCE:
        raise OutOfRange(
            f"The score {quoted(new['label'])} has the value {float(measured):g}, which is outside its stated range "
            f"of {lowest:g} to {highest:g}. State a range that holds it."
        )
    return min(max(float(measured - exact(lowest)), 0.0), after.max_score)
