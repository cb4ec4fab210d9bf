"""A run's public steps. Private ones never leave the database."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any
from uuid import UUID

from django.db.models import Exists, F, OuterRef, Q, QuerySet, Value
from django.db.models.functions import StrIndex

from catalog.models import tag_lines, tags_from
from common.db.prepared import prepared
from runs.access.runs import RunAccess
from runs.access.shapes import Distribution, StepView, TrialView
from runs.access.step_rows import STILL_PUBLIC, Positions, among, rows_at, step_rows, trial_rows
from runs.models import Step, Trial
from runs.outcomes import BY_CODE, BY_SLUG
from runs.recording.tracing import usage_from_spans
from runs.recording.trials import at_positions
from versalist.stats.pass_rates import pass_all_k, pass_at_k
from versalist.utils.text import figure

_EXPORT_BATCH_TRIALS = 500


@dataclass(frozen=True, slots=True)
class StepFilter:
    outcome: str = ""
    failure_class: str = ""
    dimension: str = ""
    tag: str = ""
    text: str = ""
    flaky: bool = False
    first: int | None = None
    last: int | None = None


def keys_of(access: RunAccess, numbers: set[int | None]) -> dict[int, str]:
    if not access.opens_challenge:
        return {}
    steps = access.run.steps.filter(private=False, position__in=[number - 1 for number in numbers if number])
    return {position + 1: key for position, key in steps.values_list("position", "case__key")}


def steps_between(access: RunAccess, start: int, stop: int) -> list[StepView]:
    return _views(access, range(start, min(stop, access.run.public_step_count)))


def worst_steps(access: RunAccess, start: int, stop: int) -> list[StepView]:
    return step_previews(access, StepFilter(), slice(start, stop), worst_first=True, length=None)


def steps_at(access: RunAccess, numbers: list[int | None], length: int | None) -> dict[int, StepView]:
    """By number, with their texts cut to `length`."""
    positions = [number - 1 for number in numbers if number and number <= access.run.public_step_count]
    return {step["number"]: step for step in _views(access, positions, length)}


@prepared
def _outputs_between(run_id: UUID, first: int, last: int) -> QuerySet[Trial, Any]:
    trials = Trial.objects.filter(run_id=run_id, position__range=(first, last))
    return trials.order_by(F("score").desc(nulls_first=True), "-number").values_list("position", "output")


def outputs_at(access: RunAccess, positions: list[int]) -> dict[int, str | None]:
    """For the owner, the output of each step's lowest-scored trial."""
    return dict(at_positions(_outputs_between, access.run.id, set(positions))) if access.is_owner else {}


def all_steps(access: RunAccess) -> Iterator[StepView]:
    batch = max(1, _EXPORT_BATCH_TRIALS // access.run.trial_count)
    for start in range(0, access.run.public_step_count, batch):
        yield from steps_between(access, start, start + batch)


def count_steps(access: RunAccess, wanted: StepFilter) -> int:
    return access.run.public_step_count if wanted == StepFilter() else _matching(access, wanted).count()


def step_previews(
    access: RunAccess, wanted: StepFilter, rows: slice, *, worst_first: bool, length: int | None
) -> list[StepView]:
    """One page of steps, with their texts cut to `length`."""
    order = ("rank", "position") if worst_first else ("position",)
    positions = list(_matching(access, wanted).order_by(*order).values_list("position", flat=True)[rows])
    by_number = steps_at(access, [position + 1 for position in positions], length)
    return [by_number[position + 1] for position in positions]


def _matching(access: RunAccess, wanted: StepFilter) -> QuerySet[Step]:
    """A filter looks only where the reader could: otherwise its hits would tell what is withheld."""
    steps = access.run.steps.filter(private=False)
    if wanted.outcome in BY_SLUG:
        steps = steps.filter(outcome_code=BY_SLUG[wanted.outcome].code)
    if wanted.dimension:
        ids = [dimension["id"] for dimension in access.run.challenge_version.dimensions]
        bit = 1 << ids.index(wanted.dimension) if wanted.dimension in ids else 0
        steps = steps.alias(lost=F("lost_dimensions").bitand(bit)).filter(lost__gt=0)
    if wanted.failure_class:
        steps = steps.filter(failure_class=wanted.failure_class)
    if wanted.flaky:
        steps = steps.filter(passed__gt=0, failed__gt=0)
    if wanted.first and wanted.last:
        steps = steps.filter(position__range=(wanted.first - 1, wanted.last - 1))
    if wanted.tag:
        tagged = steps.alias(tag_at=StrIndex("case__tag_lines", Value(tag_lines([wanted.tag])))).filter(tag_at__gt=0)
        steps = tagged if access.opens_challenge else steps.none()
    if text := wanted.text:
        found = Q(case__key__icontains=text) if access.opens_challenge else Q(pk__in=[])
        if access.sees_case_text:
            found |= STILL_PUBLIC & (Q(case__input__icontains=text) | Q(case__expected__icontains=text))
        if access.is_owner:
            said = Q(output__icontains=text) | Q(error__icontains=text)
            found |= Q(Exists(access.run.trials.filter(said, position=OuterRef("position"))))
        steps = steps.filter(found)
    return steps


def _views(access: RunAccess, positions: Positions, length: int | None = None) -> list[StepView]:
    run = access.run
    trials, max_score = _trial_views(access, positions, length), run.challenge_version.max_score
    shown = {"with_labels": access.opens_challenge, "with_text": access.sees_case_text}
    views: list[StepView] = []
    for row in rows_at(step_rows, run.id, positions, length=length, **shown):
        position, case_id, status, code, score, category, cause, carried, passed, failed, voided, steady = row[:12]
        key, tags, case_input, expected = row[12:]
        attempts = trials.get(position, [])
        telling = min(attempts, key=_lowest_scored) if attempts else None
        at_k, all_k = _pass_rates(passed, passed + failed)
        views.append(
            {
                "gold_item_id": str(case_id),
                "number": position + 1,
                "key": key,
                "status": status,
                "outcome": BY_CODE[code].slug,
                "step_score": score,
                "step_max_score": max_score,
                "failure_category": category,
                "failure_cause": cause,
                "carried_over": carried,
                "distribution": distribution_of(passed, failed, voided, deterministic=steady),
                "flaky": bool(passed and failed),
                "pass_at_k": at_k,
                "pass_all_k": all_k,
                "tags": None if tags is None else tags_from(tags),
                "input": case_input,
                "expected": expected,
                "agent_output": telling["agent_output"] if telling else None,
                "evaluator_output": telling["evaluator_output"] if telling else None,
                "trials": attempts,
            }
        )
    return views


@cache
def _pass_rates(passed: int, scored: int) -> tuple[list[float], list[float]]:
    each_k = range(1, scored + 1)
    return [pass_at_k(passed, scored, k) for k in each_k], [pass_all_k(passed, scored, k) for k in each_k]


def distribution_of(passed: int, failed: int, voided: int, *, deterministic: bool) -> Distribution:
    return {
        "passed": passed,
        "failed": failed,
        "voided": voided,
        "scored": passed + failed,
        "pass_rate": passed / (passed + failed) if passed else 0,
        "deterministic": deterministic,
    }


def _lowest_scored(trial: TrialView) -> float:
    return float("inf") if trial["score"] is None else trial["score"]


def _trial_views(access: RunAccess, positions: Positions, length: int | None) -> dict[int, list[TrialView]]:
    run, is_owner, whole = access.run, access.is_owner, access.is_owner and not length
    rubric = [(each["id"], each["label"], figure(each["max_score"])) for each in run.challenge_version.dimensions]
    by_position: dict[int, list[TrialView]] = {}
    from_spans = usage_from_spans(run, among(positions))
    for row in rows_at(trial_rows, run.id, positions, length=length, with_text=is_owner, whole=whole):
        position, number, status, score, scores, category, cause, missing, duration, sent, received, cost = row[:12]
        model_ms, sandbox_ms, commands, output, error, reasons, trajectory = row[12:]
        cost, sent, received = from_spans.get((position, number), (cost, sent, received))
        by_position.setdefault(position, []).append(
            {
                "trial": number,
                "status": status,
                "score": score,
                "dimension_scores": scores,
                "failure_category": category,
                "failure_cause": cause,
                "void_fields": missing.split(),
                "duration_ms": duration,
                "model_ms": model_ms,
                "sandbox_ms": sandbox_ms,
                "command_count": commands,
                "input_tokens": sent,
                "output_tokens": received,
                "estimated_cost_usd": cost,
                "agent_output": output,
                "evaluator_output": _verdict_text(rubric, scores, reasons or {}) if whole else None,
                "dimension_reasoning": reasons or {} if whole else None,
                "error_message": error,
                "changed_files": (_changed_files(trajectory) if trajectory else []) if whole else None,
                "trajectory": trajectory or [] if whole else None,
            }
        )
    return by_position


def _changed_files(trajectory: list[dict[str, Any]]) -> list[str]:
    return list(dict.fromkeys(event["path"] for event in trajectory if event.get("path")))


def _verdict_text(rubric: list[tuple[str, str, str]], scores: dict[str, float], reasons: dict[str, str]) -> str | None:
    lines = [
        f"{label}: {scores[name]:g} of {most}. {reasons.get(name, '')}".rstrip()
        for name, label, most in rubric
        if name in scores
    ]
    return "\n".join(lines) or None
