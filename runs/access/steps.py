"""A run's public steps. Private ones never leave the database."""

from collections import ChainMap, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, cast
from uuid import UUID

from django.db.models import Exists, F, OuterRef, Q, QuerySet, Value
from django.db.models.functions import StrIndex

from catalog.cases.content import content_of
from catalog.models import tag_lines, tags_from
from common.db.queries import among
from common.web.json_stream import LazyList
from runs.access.runs import RunAccess, require_stored
from runs.access.shapes import CaseText, Distribution, StepView, TrialView
from runs.access.step_rows import OUTPUT_COLUMNS, STILL_PUBLIC, step_rows, trial_rows
from runs.access.step_sizes import fit_at_once, step_batches
from runs.access.usage import with_totals
from runs.models import Run, Step
from runs.outcomes import BY_CODE, BY_SLUG
from runs.recording.tracing import with_span_usage
from versalist.questions import as_asked, own_text
from versalist.scoring.reasoning import part_reasoning, with_reasoning
from versalist.scoring.scales import Scale
from versalist.stats.pass_rates import pass_all_k, pass_at_k
from versalist.utils.text import figure

_TRIALS_OF_RUNS_AT_ONCE, _STEPS_SIZED_AT_ONCE = 500, 1_000
_MISSED = ("failed", "exceeded")

ReadTrial = Callable[[TrialView], TrialView]


@dataclass(frozen=True, slots=True)
class StepFilter:
    outcome: str = ""
    failure_class: str = ""
    dimension: str = ""
    tag: str = ""
    text: str = ""
    flaky: bool = False
    # Critical cases that did not pass every trial.
    critical: bool = False
    first: int | None = None
    last: int | None = None


def keys_of(access: RunAccess, numbers: set[int | None]) -> dict[int, str]:
    if not access.can_open_challenge:
        return {}
    steps = access.run.steps.filter(private=False, position__in=[number - 1 for number in numbers if number])
    return {position + 1: key for position, key in steps.values_list("position", "case__key")}


def step_in_parts(access: RunAccess, position: int) -> tuple[StepView, ReadTrial]:
    """A public step, whose trials may lack their outputs, and a function that gives each of those trials whole."""
    ((_, is_large),) = step_batches(access, [position])
    if is_large:
        return _large_step(access, position, None)
    return _views(access, [position], None)[0], lambda trial: trial


def steps_between(access: RunAccess, start: int, stop: int) -> LazyList[StepView]:
    return LazyList(_batches(access, range(access.run.public_step_count)[start:stop]))


def worst_steps(access: RunAccess, start: int, stop: int) -> LazyList[StepView]:
    return LazyList(_batches(access, _positions(access, StepFilter(), slice(start, stop), worst_first=True)))


def all_steps(access: RunAccess) -> LazyList[StepView]:
    return steps_between(access, 0, access.run.public_step_count)


def steps_at(access: RunAccess, numbers: list[int | None], length: int) -> dict[int, StepView]:
    """By number, with their texts cut to `length`. The one output of each is that of its lowest-scored trial."""
    positions = [number - 1 for number in numbers if number and number <= access.run.public_step_count]
    found = {}
    for batch, is_large in step_batches(access, positions, previews=True):
        for step in [_large_step(access, batch[0], length)[0]] if is_large else _views(access, batch, length):
            for trial in step["trials"]:
                trial["agent_output"] = None
            step["agent_output"] = step["agent_output"] and _preview(step["agent_output"], length)
            found[step["number"]] = step
    return found


def _preview(output: str, length: int) -> str:
    """The database leaves an output whole if it may hold reasoning. Here the reasoning and the answer are each cut."""
    if len(output) <= length:
        return output
    parts = part_reasoning(output)
    return with_reasoning(parts.answer[:length], parts.reasoning[:length])


def with_all_steps(runs: list[RunAccess]) -> Iterator[tuple[RunAccess, Iterable[StepView]]]:
    """Small runs are read together, in two queries for each set of rights. A large one is streamed."""
    for batch in _batches_of_runs(runs):
        positions = range(max(access.run.public_step_count for access in batch))
        if len(batch) == 1 or not fit_at_once(batch, positions):
            yield from ((access, all_steps(access)) for access in batch)
            continue
        alike = defaultdict(list)
        for access in batch:
            alike[access.is_owner, access.can_open_challenge, access.sees_case_text].append(access)
        views = ChainMap(*(_views_by_run(group, Q(), None) for group in alike.values()))
        yield from ((access, views[access.run.id]) for access in batch)


def _batches_of_runs(runs: list[RunAccess]) -> list[list[RunAccess]]:
    batches: list[list[RunAccess]] = []
    room = 0
    for access in runs:
        trials = access.run.step_count * access.run.trial_count
        if not batches or trials > room:
            batches.append([])
            room = _TRIALS_OF_RUNS_AT_ONCE
        batches[-1].append(access)
        room -= trials
    return batches


def _batches(access: RunAccess, positions: Sequence[int]) -> Iterator[list[StepView]]:
    for start in range(0, len(positions), _STEPS_SIZED_AT_ONCE):
        for batch, is_large in step_batches(access, positions[start : start + _STEPS_SIZED_AT_ONCE]):
            if not is_large:
                yield _views(access, batch, None)
                continue
            step, read = _large_step(access, batch[0], None)
            if listed := step["trials"]:
                step["trials"] = cast(list[TrialView], LazyList([trial] for trial in map(read, listed)))
            yield [step]


def _large_step(access: RunAccess, position: int, length: int | None) -> tuple[StepView, ReadTrial]:
    """Its trials' outputs are read one at a time."""

    def read(trial: TrialView) -> TrialView:
        if not access.is_owner:
            return trial
        return _views(access, [position], length, only_trial=trial["trial"])[0]["trials"][0]

    (step,) = _views(access, [position], length, with_outputs=False)
    if worst := min(step["trials"], key=_lowest_scored, default=None):
        worst |= read(worst)
        step["agent_output"], step["evaluator_output"] = worst["agent_output"], worst["evaluator_output"]
    return step, read


def count_steps(access: RunAccess, wanted: StepFilter) -> int:
    return access.run.public_step_count if wanted == StepFilter() else _matching(access, wanted).count()


def step_previews(
    access: RunAccess, wanted: StepFilter, rows: slice, *, worst_first: bool, length: int
) -> list[StepView]:
    """One page of steps, with their texts cut to `length`."""
    positions = _positions(access, wanted, rows, worst_first=worst_first)
    by_number = steps_at(access, [position + 1 for position in positions], length)
    return [by_number[position + 1] for position in positions]


def _positions(access: RunAccess, wanted: StepFilter, rows: slice, *, worst_first: bool) -> list[int]:
    order = ("rank", "position") if worst_first else ("position",)
    positions = list(_matching(access, wanted).order_by(*order).values_list("position", flat=True)[rows])
    if not positions and rows.stop > rows.start:
        require_stored(access)
    return positions


def _matching(access: RunAccess, wanted: StepFilter) -> QuerySet[Step]:
    """Searches only the text that the reader may see, since a match would reveal withheld text."""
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
    if wanted.critical:
        missed = steps.filter(case__critical=True).exclude(passed__gt=0, failed=0, voided=0)
        steps = missed if access.can_open_challenge else steps.none()
    if wanted.first and wanted.last:
        steps = steps.filter(position__range=(wanted.first - 1, wanted.last - 1))
    if wanted.tag:
        tagged = steps.alias(tag_at=StrIndex("case__tag_lines", Value(tag_lines([wanted.tag])))).filter(tag_at__gt=0)
        steps = tagged if access.can_open_challenge else steps.none()
    if text := wanted.text:
        found = Q(case__key__icontains=text) if access.can_open_challenge else Q(pk__in=[])
        if access.sees_case_text:
            found |= STILL_PUBLIC & (
                Q(case__input__icontains=text) | Q(case__expected__icontains=text) | Q(case__details__icontains=text)
            )
        if access.is_owner:
            said = Q(output__icontains=text) | Q(error__icontains=text)
            found |= Q(case__hides_outputs=False) & Q(
                Exists(access.run.trials.filter(said, position=OuterRef("position")))
            )
        steps = steps.filter(found)
    return steps


def _views(access: RunAccess, positions: Sequence[int], length: int | None, **parts: Any) -> list[StepView]:
    """In the order of `positions`, which are those of public steps."""
    views = _views_by_run([access], among("position", positions), length, **parts)[access.run.id]
    by_number = {view["number"]: view for view in views}
    return [by_number[position + 1] for position in positions]


def _views_by_run(
    runs: list[RunAccess], where: Q, length: int | None, *, with_outputs: bool = True, only_trial: int | None = None
) -> dict[UUID, list[StepView]]:
    """A trial is given only with its step, and `step_rows` has no private step."""
    wanted = where if only_trial is None else where & Q(number=only_trial)
    stored = _by_run(trial_rows(runs, wanted, length, with_outputs=with_outputs))
    trials = {access.run.id: list(with_span_usage(access.run, stored[access.run.id], where)) for access in runs}
    # Read last: a run is deleted in one transaction, so while it has steps, nothing was missing from the reads above.
    steps = _by_run(step_rows(runs, where, length))
    views = {}
    for access in runs:
        run, max_score = access.run, access.run.challenge_version.max_score
        if not steps[run.id]:
            require_stored(access)
        _drop_withheld_outputs(steps[run.id], trials[run.id])
        trials_at = _trial_views(run, trials[run.id])
        prompt = None if length else run.challenge_version.prompt
        views[run.id] = [
            _view(row, _case_text(row, prompt), trials_at.get(row["position"], []), max_score) for row in steps[run.id]
        ]
    return views


def _drop_withheld_outputs(steps: list[dict[str, Any]], trials: list[dict[str, Any]]) -> None:
    if withheld := {step["position"] for step in steps if step["case__hides_outputs"]}:
        for trial in (trial for trial in trials if trial["position"] in withheld):
            for column in OUTPUT_COLUMNS:
                trial.pop(column, None)


def _case_text(row: dict[str, Any], prompt: str | None) -> CaseText:
    """With no prompt, this is for a row of the table, and its input is the case's own text."""
    if row.get("input") is None or not (row["details"] or prompt):
        return {"input": row.get("input"), "expected": row.get("expected")}
    content = content_of(row["input"], row["expected"], row["details"])
    asked = as_asked(content, prompt or "")
    parts = {name: part for name in ("vars", "messages", "choices", "checks") if (part := getattr(asked, name))}
    return cast(
        CaseText, {"input": own_text(content) if prompt is None else asked.input, "expected": asked.expected, **parts}
    )


def _by_run(rows: Iterable[dict[str, Any]]) -> defaultdict[UUID, list[dict[str, Any]]]:
    grouped = defaultdict(list)
    for row in rows:
        grouped[row["run_id"]].append(row)
    return grouped


def _view(row: dict[str, Any], case: CaseText, trials: list[TrialView], max_score: float) -> StepView:
    passed, failed, tags = row["passed"], row["failed"], row.get("case__tag_lines")
    worst = min(trials, key=_lowest_scored, default=None)
    at_k, all_k = _pass_rates(passed, passed + failed)
    return {
        "gold_item_id": str(row["case_id"]),
        "number": row["position"] + 1,
        "key": row.get("case__key"),
        "status": row["status"],
        "outcome": BY_CODE[row["outcome_code"]].slug,
        "step_score": row["score"],
        "step_max_score": max_score,
        "failure_category": row["category"],
        "failure_cause": row["cause"],
        "no_answer": bool(failed) and all(each["no_answer"] for each in trials if each["status"] in _MISSED),
        "carried_over": row["carried_over"],
        "distribution": distribution_of(passed, failed, row["voided"], deterministic=row["deterministic"]),
        "flaky": bool(passed and failed),
        "pass_at_k": at_k,
        "pass_all_k": all_k,
        "tags": None if tags is None else tags_from(tags),
        "critical": row.get("case__critical"),
        **case,
        "agent_output": worst["agent_output"] if worst else None,
        "evaluator_output": worst["evaluator_output"] if worst else None,
        "trials": trials,
    }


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


def _out_of(scale: Scale) -> str:
    return figure(scale.max_score) + (", where lower is better" if scale.lower_is_better else "")


def _trial_views(run: Run, rows: Iterable[dict[str, Any]]) -> dict[int, list[TrialView]]:
    rubric = [(each["id"], each["label"], _out_of(Scale.of(each))) for each in run.challenge_version.dimensions]
    by_position: dict[int, list[TrialView]] = {}
    for row in with_totals(run, rows):
        by_position.setdefault(row["position"], []).append(_trial_view(row, rubric))
    return by_position


def _trial_view(row: dict[str, Any], rubric: list[tuple[str, str, str]]) -> TrialView:
    is_whole = "reasons" in row
    reasons, trajectory = row.get("reasons") or {}, row.get("trajectory") or []
    return {
        "trial": row["number"],
        "status": row["status"],
        "score": row["score"],
        "dimension_scores": row["scores"],
        "failure_category": row["category"],
        "failure_cause": row["cause"],
        "no_answer": bool(row["no_answer"]),
        "cut_off": bool(row["cut_off"]),
        "void_fields": row["void_fields"].split(),
        "duration_ms": row["duration_ms"],
        "model_ms": row["model_ms"],
        "sandbox_ms": row["sandbox_ms"],
        "command_count": row["command_count"],
        "input_tokens": row["input_tokens"],
        "output_tokens": row["output_tokens"],
        "estimated_cost_usd": row["cost_usd"],
        "total_input_tokens": row["total_input_tokens"],
        "total_output_tokens": row["total_output_tokens"],
        "total_cost_usd": row["total_cost_usd"],
        "assumed_cost_usd": row["assumed_cost_usd"],
        "agent_output": row.get("agent_output"),
        "evaluator_output": _verdict_text(rubric, row["scores"], reasons) if is_whole else None,
        "dimension_reasoning": reasons if is_whole else None,
        "error_message": row.get("error_message"),
        "changed_files": _changed_files(trajectory) if is_whole else None,
        "trajectory": trajectory if is_whole else None,
    }


def _changed_files(trajectory: list[dict[str, Any]]) -> list[str]:
    return list({event["path"]: None for event in trajectory if event.get("path")})


def _verdict_text(rubric: list[tuple[str, str, str]], scores: dict[str, float], reasons: dict[str, str]) -> str | None:
    lines = [
        f"{label}: {scores[name]:g} of {most}. {reasons.get(name, '')}".rstrip()
        for name, label, most in rubric
        if name in scores
    ]
    return "\n".join(lines) or None
