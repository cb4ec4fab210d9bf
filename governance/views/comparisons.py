from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_GET, require_POST

from accounts.actors import Actor, Permission, actor_of
from catalog.access import POLICY_BLOCKED
from catalog.forms.credential import inline_approval_form
from common.web.forms import posted, refusals_on
from governance.access import access_amendment, access_comparison
from governance.amendments import require_open_and_current
from governance.deciding import comparisons, decisions
from governance.models import Amendment, ComparisonStatus
from governance.releasing.gates import check_gates
from governance.shapes import comparison_view
from governance.views.forms import ComparisonForm
from runs.access.comparison import Compared
from runs.access.detail import detail_of
from runs.access.runs import access_run
from runs.views.compare import comparison_context
from versalist.errors import Refusal


def _amendment(request: HttpRequest, amendment_id: UUID) -> tuple[Actor, Amendment]:
    amendment = access_amendment(actor_of(request), amendment_id)
    actor = actor_of(request).within(amendment.workspace_id)
    actor.require(Permission.RUN, code=POLICY_BLOCKED)
    require_open_and_current(amendment)
    return actor, amendment


def register(request: HttpRequest, amendment_id: UUID) -> HttpResponse:
    actor, amendment = _amendment(request, amendment_id)
    form = ComparisonForm(actor, amendment, posted(request))
    if form.is_valid():
        with refusals_on(form):
            return redirect("comparison", comparisons.register_comparison(actor, request=form.request()).id)
    # The approval form saves to the active workspace, so it is offered only if the amendment is in that one.
    in_active_workspace = actor.workspace == actor_of(request).workspace
    context = {
        "form": form,
        "amendment_id": amendment.id,
        "skill": amendment.skill,
        "approval": inline_approval_form(actor, request.path) if in_active_workspace and not form.models else None,
        "captures_traces": actor.workspace.captures_traces,
    }
    return render(request, "governance/comparison_form.html", context)


@require_POST
def estimate(request: HttpRequest, amendment_id: UUID) -> HttpResponse:
    actor, amendment = _amendment(request, amendment_id)
    form = ComparisonForm(actor, amendment, request.POST)
    context: dict[str, Any] = {}
    try:
        context["plan"] = comparisons.plan_comparison(actor, amendment, form.request()) if form.is_valid() else None
    except Refusal as refusal:
        context["problem"] = refusal.message
    return render(request, "governance/comparison_form.html#estimate", context)


@require_GET
def comparison_page(request: HttpRequest, comparison_id: UUID) -> HttpResponse:
    actor = actor_of(request)
    comparison = access_comparison(actor, comparison_id)
    decision = decisions.decision_of(comparison)
    sides = [access_run(actor, run_id) for run_id in (comparison.baseline_id, comparison.candidate_id) if run_id]
    is_running = comparison.status == ComparisonStatus.RUNNING
    if request.headers.get("HX-Request") and not is_running:
        return HttpResponse(headers={"HX-Refresh": "true"})
    context = {
        "attempt": comparison_view(actor, comparison),
        "gates": check_gates(decision) if decision else [],
        "progress": [detail_of(side) for side in sides] if decision is None else [],
        "may_cancel": is_running and comparisons.may_cancel(actor, comparison),
        "may_decide": not (is_running or decision)
        and len(sides) == 2
        and actor.can(Permission.RUN, comparison.amendment.workspace_id),
    }
    if len(sides) == 2 and not is_running:
        context |= comparison_context(request, Compared(*sides))
    return render(request, "governance/comparison.html", context)


@require_POST
def decide(request: HttpRequest, comparison_id: UUID) -> HttpResponse:
    decisions.decide(actor_of(request), comparison_id=comparison_id)
    return redirect("comparison", comparison_id)


@require_POST
def cancel(request: HttpRequest, comparison_id: UUID) -> HttpResponse:
    comparisons.cancel_comparison(actor_of(request), comparison_id=comparison_id)
    return redirect("comparison", comparison_id)
