from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.http import require_GET, require_POST

from accounts.actors import Actor, Permission, actor_of
from catalog.access import maintains
from common.web.diffs import folded, line_diff
from common.web.forms import refusals_on
from common.web.paging import page_of
from common.web.replies import json_download
from governance import access, amendments, shapes
from governance.attempts import attempts_at
from governance.deciding import decisions, reviews
from governance.models import Amendment, AmendmentState
from governance.releasing.packages import amendment_package
from governance.views.file_diffs import file_diffs
from governance.views.forms import ReviewForm
from governance.views.next_step import headline_of, next_step_context
from versalist.errors import Conflict


@require_GET
def amendment_list(request: HttpRequest) -> HttpResponse:
    actor = actor_of(request)
    found = access.workspace_amendments(actor).filter(is_superseded=False)
    page = page_of(request, found, 25)
    views = shapes.amendment_views(actor, list(page))
    return render(request, "governance/amendments.html", {"amendments": views, "page": page})


def _context(actor: Actor, amendment: Amendment) -> dict[str, Any]:
    (view,), decision = shapes.amendment_views(actor, [amendment]), decisions.latest_decision(amendment)
    named = access.workspace_findings(actor.within(amendment.workspace_id)).filter(
        amendments=amendment, is_dismissed=False
    )
    attempts = [shapes.comparison_view(actor, each) for each in attempts_at(amendment)]
    base, proposed = amendment.base_version.content, amendment.proposed_version.content
    return {
        "amendment": view,
        "attempts": attempts,
        "attempts_elsewhere": sum(each["amendment_id"] != amendment.id for each in attempts),
        "decided": next((each for each in view["comparisons"] if each["decision"]), None),
        "lines": [] if base == proposed else folded(line_diff(base, proposed)),
        "files": file_diffs(amendment),
        "findings": [(shapes.finding_view(actor, each), decisions.finding_passes(decision, each)) for each in named],
    }


def _page(request: HttpRequest, amendment_id: UUID, form: ReviewForm) -> HttpResponse:
    actor = actor_of(request)
    amendment = access.access_amendment(actor, amendment_id)
    is_open = amendment.state == AmendmentState.OPEN
    context = _context(actor, amendment)
    context |= next_step_context(actor, amendment, context["amendment"], form)
    context["may_withdraw"] = is_open and maintains(actor, amendment.workspace_id, amendment.author_id)
    return render(request, "governance/amendment.html", context)


@require_GET
def amendment_page(request: HttpRequest, amendment_id: UUID) -> HttpResponse:
    return _page(request, amendment_id, ReviewForm())


@require_POST
def review(request: HttpRequest, decision_id: UUID) -> HttpResponse:
    actor, form = actor_of(request), ReviewForm(request.POST)
    amendment = access.access_decision(actor, decision_id).comparison.amendment
    actor.require(Permission.ADMINISTER, amendment.workspace_id)
    if form.is_valid():
        wanted = reviews.ReviewRequest(approve="approve" in request.POST, reason=form.cleaned_data["reason"])
        with refusals_on(form):
            settled = reviews.record_review(actor, decision_id=decision_id, request=wanted)
            approval = "Overruled." if settled.decision.outcome == "reject" else "Approved."
            messages.success(request, approval if wanted.approve else "Declined.")
            return redirect("amendment", amendment.id)
    return _page(request, amendment.id, form)


@require_POST
def withdraw(request: HttpRequest, amendment_id: UUID) -> HttpResponse:
    try:
        amendments.withdraw(actor_of(request), amendment_id=amendment_id)
    except Conflict as refusal:
        messages.error(request, refusal.message)
    return redirect("amendment", amendment_id)


@require_GET
def brief(request: HttpRequest, amendment_id: UUID) -> HttpResponse:
    actor = actor_of(request)
    context = _context(actor, access.access_amendment(actor, amendment_id))
    runs = context["decided"]["decision"]["runs"] if context["decided"] else None
    sides = [runs["baseline"], runs["candidate"]] if runs else []
    own_releases = access.releases(actor).filter(decision__comparison__amendment=amendment_id)
    context |= {"sides": sides, "now": timezone.now(), "releases": [shapes.release_view(each) for each in own_releases]}
    return render(request, "governance/brief.html", context | {"headline": headline_of(context["amendment"])})


@require_GET
def export(request: HttpRequest, amendment_id: UUID) -> HttpResponse:
    amendment = access.access_amendment(actor_of(request), amendment_id)
    return json_download(
        amendment_package(amendment), f"{amendment.skill.slug}-v{amendment.proposed_version.number}-lineage.json"
    )
