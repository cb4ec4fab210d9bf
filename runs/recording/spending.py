"""The daily cap on a workspace's estimated cost. Days are UTC."""

from uuid import UUID

from django.db.models import F
from django.utils import timezone

from accounts.models import Workspace
from common.web.template_tags import dollars
from runs.models import DailySpend
from versalist.errors import Refusal

CAP_REACHED = "The workspace reached its daily spending cap. An admin can raise it in the workspace's settings."


def spent_today(workspace_id: UUID) -> float:
    today = DailySpend.objects.filter(workspace_id=workspace_id, day=timezone.now().date())
    return today.values_list("usd", flat=True).first() or 0


def add_spend(workspace_id: UUID, usd: float) -> None:
    if usd:
        spend, _ = DailySpend.objects.get_or_create(workspace_id=workspace_id, day=timezone.now().date())
        DailySpend.objects.filter(id=spend.id).update(usd=F("usd") + usd)


def left_today(workspace_id: UUID) -> float:
    cap = Workspace.objects.values_list("daily_cap_usd", flat=True).get(id=workspace_id)
    return max(0.0, cap - spent_today(workspace_id))


def require_budget(workspace: Workspace, estimate_usd: float | None) -> None:
    left = left_today(workspace.id)
    if estimate_usd and estimate_usd > left:
        raise Refusal(
            f"This run would cost about {dollars(estimate_usd)}, and {dollars(left)} is left of the workspace's "
            f"daily cap of {dollars(workspace.daily_cap_usd)}. An admin can raise it in the settings.",
            code="EVALUATION_BUDGET_EXCEEDED",
            status=429,
        )
