"""The queries behind `step_views.py`. A column that the reader may not see is not selected, so it cannot leak.

Each reads several runs at once, and selects only what the reader may see of them all.
"""

from typing import Any

from django.db.models import Case, Expression, F, Q, QuerySet, TextField, When
from django.db.models.functions import Left

from runs.access.runs import RunAccess
from runs.models import Step, Trial

# A case that a later version made private loses its text in earlier runs too.
STILL_PUBLIC = Q(case__made_private_in=None)


# Only a trial that is read whole has these.
DETAIL_COLUMNS = ("reasons", "trajectory", "call_faults", "state", "reported")
OUTPUT_COLUMNS = ("agent_output", "has_trajectory", "error_message", "state_cut", *DETAIL_COLUMNS)


def step_rows(runs: list[RunAccess], where: Q, length: int | None) -> QuerySet[Step, dict[str, Any]]:
    columns = ["run_id", "position", "case_id", "status", "outcome_code", "score", "category", "cause", "carried_over"]
    columns += ["passed", "failed", "voided", "deterministic", "case__hides_outputs"]
    texts = {}
    if all(access.can_open_challenge for access in runs):
        columns += ["case__key", "case__tag_lines", "case__critical"]
    if all(access.sees_case_text for access in runs):
        texts = {
            "input": _while_public(_cut("case__input", length)),
            "expected": _while_public(_expected(length)),
            "details": _while_public(F("case__details")),
        }
    steps = Step.objects.filter(where, run_id__in=[access.run.id for access in runs], private=False)
    return steps.order_by("position").values(*columns, **texts)


def trial_rows(
    runs: list[RunAccess], where: Q, length: int | None, *, with_outputs: bool
) -> QuerySet[Trial, dict[str, Any]]:
    """Includes private cases' trials, which hold no text. A `length` leaves out the reasons and the trajectory."""
    columns = ["run_id", "position", "number", "status", "score", "scores", "category", "cause", "void_fields"]
    columns += ["duration_ms", "model_ms", "sandbox_ms", "command_count", "input_tokens", "output_tokens", "cost_usd"]
    columns += ["total_input_tokens", "total_output_tokens", "total_cost_usd", "assumed_cost_usd"]
    columns += ["no_answer", "cut_off", "calls_known", "confirms", "retries"]
    columns += ["source_fault"] if all(access.maintains_challenge for access in runs) else []
    texts: dict[str, Any] = {}
    if with_outputs and all(access.sees_outputs for access in runs):
        texts = {"agent_output": _output(length), "error_message": _cut("error", length)}
        texts["has_trajectory"] = Q(trajectory__isnull=False)
        columns += ["call_faults"] if length else ["state_cut", *DETAIL_COLUMNS]
    trials = Trial.with_confirming.filter(where, run_id__in=[access.run.id for access in runs])
    return trials.order_by("position", "number").values(*columns, **texts)


def _while_public(text: Expression | F) -> Case:
    return Case(When(STILL_PUBLIC, then=text), output_field=TextField())


def _expected(length: int | None) -> Case | F:
    """With `details`, it may be JSON, which cannot be read once it is cut."""
    whole = F("case__expected")
    return Case(When(case__details=None, then=_cut("case__expected", length)), default=whole) if length else whole


def _output(length: int | None) -> Case | F:
    """One that may hold reasoning is not cut, since its answer comes last."""
    return Case(When(output__contains="</", then="output"), default=_cut("output", length)) if length else F("output")


def _cut(column: str, length: int | None) -> Left | F:
    return Left(column, length, output_field=TextField()) if length else F(column)
