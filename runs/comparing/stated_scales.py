"""Reads imported runs on the scales that are now stated for their challenge. The stored runs stay as they are."""

from collections.abc import Iterator
from copy import copy
from itertools import groupby
from operator import attrgetter
from shlex import quote
from typing import Any

from runs.models import Origin, Run
from runs.recording.results import BATCH
from runs.recording.step_aggregation import StepResult, aggregate_trials
from versalist.formats.importers.rescaling import Rescaling, range_of
from versalist.records import Category, TrialRecord, TrialStatus, Verdict
from versalist.scoring.scales import Scale
from versalist.utils.batching import batched
from versalist.utils.hashing import content_hash
from versalist.utils.text import quoted

_COLUMNS = ("position", "number", "status", "category", "score", "scores")


def rescaling_from(snapshot: dict[str, Any], dimensions: list[dict[str, Any]], stated: dict[str, Any]) -> Rescaling:
    # A run has the lowest value of its first dimension, which its version may lack.
    if dimensions and (lowest := snapshot["lowest_score"]):
        dimensions = [dimensions[0] | {"lowest": lowest}, *dimensions[1:]]
    return Rescaling(snapshot["tool"], dimensions, stated)


def snapshot_on(rescaling: Rescaling, snapshot: dict[str, Any]) -> dict[str, Any]:
    return snapshot | {"lowest_score": range_of(rescaling.dimensions[0])[0]} if rescaling.dimensions else snapshot


def rescaling_of(run: Run) -> Rescaling:
    """One that changes nothing, unless the run was imported."""
    if run.origin != Origin.IMPORT:
        return Rescaling("", [], {})
    return rescaling_from(run.snapshot, run.challenge_version.dimensions, run.challenge.stated_scales)


def as_stated(run: Run) -> Run:
    """The run, or a copy with the stated dimensions. It goes with `restated_steps`, and is never saved."""
    rescaling = rescaling_of(run)
    if not rescaling.dimensions or rescaling.dimensions == run.challenge_version.dimensions:
        return run
    restated, version = copy(run), copy(run.challenge_version)
    version.dimensions, version.max_score = rescaling.dimensions, rescaling.dimensions[0]["max_score"]
    version.rubric_hash = content_hash(version.dimensions)
    restated.challenge_version, restated.snapshot = version, snapshot_on(rescaling, run.snapshot)
    return restated


def restated_trials(run: Run, rescaling: Rescaling) -> Iterator[TrialRecord]:
    """In order, with their scores and outcomes only."""
    rows = run.trials.order_by("position", "number")
    for positions in batched(range(run.step_count), max(1, BATCH // run.trial_count)):
        for row in rows.filter(position__range=(positions[0], positions[-1])).values(*_COLUMNS):
            trial = TrialRecord(row["position"], row["number"], TrialStatus(row["status"]), row["score"])
            trial.verdicts = {name: Verdict(score) for name, score in row["scores"].items()}
            trial.category = row["category"] and Category(row["category"])
            rescaling.apply(trial)
            yield trial


def restated_steps(run: Run) -> Iterator[StepResult]:
    """None of them, unless a statement changes the run's scores."""
    if (rescaling := rescaling_of(run)).changes_scores:
        scales = {each["id"]: Scale.of(each) for each in rescaling.dimensions}
        for _, trials in groupby(restated_trials(run, rescaling), attrgetter("position")):
            yield aggregate_trials(list(trials), scales)


def how_to_settle(labels: list[str]) -> str:
    name = quote(labels[0])
    return (
        f"It is not settled whether lower or higher is better for {', '.join(map(quoted, labels))}. Say which on the "
        f"page, or give --lower-is-better {name} or --higher-is-better {name} to versalist import or versalist compare."
    )


def scale_obstacle(baseline: Run, candidate: Run) -> str | None:
    """Why two runs' scores cannot be set against each other yet."""
    sides = rescaling_of(baseline), rescaling_of(candidate)
    if unsettled := dict.fromkeys(each["label"] for side in sides for each in side.unsettled):
        return f"No verdict yet. {how_to_settle(list(unsettled))}"
    if not all(side.dimensions for side in sides):
        return None
    old, new = (side.dimensions[0] for side in sides)
    # A range is guessed from a run's own scores, so 5 of 5 and 6 of 10 say nothing about which is better.
    if range_of(old) != range_of(new):
        return (
            "These runs cannot be compared: their logs state no range, and their scores suggest different ones. State "
            f"it on the page, or give --range {quote(new['label'])}=LOW..HIGH to versalist import or versalist compare."
        )
    if old["id"] == new["id"] and old.get("better") != new.get("better"):
        return f"These runs cannot be compared: lower is better for {quoted(new['label'])} in only one of them."
    return None
