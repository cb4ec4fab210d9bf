from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_GET, require_POST

from accounts.actors import Actor, Permission, actor_of
from catalog.access import POLICY_BLOCKED
from catalog.forms.credential import inline_approval_form
from common.web.forms import posted, refusals_on
from common.web.parameters import whole_number
from governance.access import access_amendment, access_comparison
from governance.amendments import require_a_skill, require_open_and_current
from governance.attempts import attempts_elsewhere, unsettled_at
from governance.deciding import comparisons, decisions
from governance.models import Amendment, AmendmentState, Comparison, ComparisonStatus
from governance.releasing.gates import check_gates
from governance.shapes import amendment_views, comparison_view
from governance.views.comparison_form import ComparisonForm
from governance.views.forms import ReviewForm
from governance.views.next_step import next_step_context
from runs.access.comparison import Compared
from runs.access.detail import detail_of
from runs.access.runs import access_run
from runs.models import RunStatus
from runs.views.compare import comparison_context


def _amendment(request: HttpRequest, amendment_id: UUID) -> tuple[Actor, Amendment]:
    amendment = access_amendment(actor_of(request), amendment_id)
    actor = actor_of(request).within(amendment.workspace_id)
    actor.require(Permission.RUN, code=POLICY_BLOCKED)
    require_a_skill(amendment)
    require_open_and_current(amendment)
    return actor, amendment


def register(request: HttpRequest, amendment_id: UUID) -> HttpResponse:
    actor, amendment = _amendment(request, amendment_id)
    form = ComparisonForm(actor, amendment, posted(request), trials=whole_number(request.GET.get("trials")))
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
        "unsettled_attempts": unsettled_at(amendment).count(),
        "captures_traces": actor.workspace.captures_traces,
    }
    return render(request, "governance/comparison_form.html", context)


@require_POST
def estimate(request: HttpRequest, amendment_id: UUID) -> HttpResponse:
    actor, amendment = _amendment(request, amendment_id)
    form = ComparisonForm(actor, amendment, request.POST)
    context: dict[str, Any] = {"form": form}
    if form.is_valid():
        with refusals_on(form):
            context["plan"] = comparisons.plan_comparison(actor, amendment, form.request())
    return render(request, "governance/comparison_estimate.html", context)


@require_GET
def comparison_page(request: HttpRequest, comparison_id: UUID) -> HttpResponse:
    actor = actor_of(request)
    comparison = access_comparison(actor, comparison_id)
    is_running, is_polled = comparison.status == ComparisonStatus.RUNNING, request.headers.get("HX-Request")
    if is_polled and not is_running:
        return HttpResponse(headers={"HX-Refresh": "true"})
    context: dict[str, Any] = {"attempt": comparison_view(actor, comparison)}
    if is_polled:
        return render(request, "governance/progress.html", context)
    context["change"] = comparison.amendment
    if is_running:
        context["may_cancel"] = comparisons.may_cancel(actor, comparison)
    else:
        context |= _ended(request, actor, comparison)
    return render(request, "governance/comparison.html", context)


def _ended(request: HttpRequest, actor: Actor, comparison: Comparison) -> dict[str, Any]:
    decision, amendment = decisions.decision_of(comparison), access_amendment(actor, comparison.amendment_id)
    sides = [access_run(actor, run_id) for run_id in (comparison.baseline_id, comparison.candidate_id) if run_id]
    may_run = actor.can(Permission.RUN, amendment.workspace_id)
    context: dict[str, Any] = {
        "gates": check_gates(decision) if decision else [],
        "stopped_runs": [
            detail_of(side) for side in sides if side.run.status == RunStatus.FAILED or side.run.stopped_early
        ],
        "may_decide": may_run and len(sides) == 2 and decisions.may_be_decided(comparison),
        "may_compare": may_run and amendment.state == AmendmentState.OPEN and not amendment.is_stale,
    }
    if decision and decision == decisions.latest_decision(amendment) and not decisions.is_comparing(amendment):
        (view,) = amendment_views(actor, [amendment])
        context |= next_step_context(actor, amendment, view, ReviewForm())
        context |= {"amendment": view, "attempts_elsewhere": attempts_elsewhere(amendment)}
    if len(sides) == 2:
        context |= comparison_context(request, Compared(*sides))
    return context


@require_POST
def decide(request: HttpRequest, comparison_id: UUID) -> HttpResponse:
    decisions.decide(actor_of(request), comparison_id=comparison_id)
    return redirect("comparison", comparison_id)


@require_POST
def cancel(request: HttpRequest, comparison_id: UUID) -> HttpResponse:
    comparisons.cancel_comparison(actor_of(request), comparison_id=comparison_id)
    return redirect("comparison", comparison_id)
