"""The queries behind `steps.py`. A column that the reader may not see is not selected, so it cannot leak."""

from typing import Any

from django.db.models import Case, F, Q, QuerySet, TextField, When
from django.db.models.functions import Left

from runs.access.runs import RunAccess
from runs.models import Step, Trial

# A case that a later version made private loses its text in earlier runs too.
STILL_PUBLIC = Q(case__made_private_in=None)


def step_rows(access: RunAccess, where: Q, length: int | None) -> QuerySet[Step, dict[str, Any]]:
    columns = ["position", "case_id", "status", "outcome_code", "score", "category", "cause", "carried_over"]
    columns += ["passed", "failed", "voided", "deterministic"]
    texts = {}
    if access.can_open_challenge:
        columns += ["case__key", "case__tag_lines"]
    if access.sees_case_text:
        for name in ("input", "expected"):
            texts[name] = Case(When(STILL_PUBLIC, then=_cut(f"case__{name}", length)), output_field=TextField())
    return access.run.steps.filter(where, private=False).order_by("position").values(*columns, **texts)


def trial_rows(access: RunAccess, where: Q, length: int | None) -> QuerySet[Trial, dict[str, Any]]:
    """With a `length`, the reasons and the trajectory are left out."""
    columns = ["position", "number", "status", "score", "scores", "category", "cause", "void_fields"]
    columns += ["duration_ms", "model_ms", "sandbox_ms", "command_count", "input_tokens", "output_tokens", "cost_usd"]
    texts = {}
    if access.is_owner:
        texts = {"agent_output": _cut("output", length), "error_message": _cut("error", length)}
        columns += [] if length else ["reasons", "trajectory"]
    trials = access.run.trials.filter(where, position__lt=access.run.public_step_count)
    return trials.order_by("position", "number").values(*columns, **texts)


def _cut(column: str, length: int | None) -> Left | F:
    return Left(column, length) if length else F(column)
