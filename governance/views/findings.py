from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_GET, require_POST

from accounts.actors import actor_of
from accounts.workspaces import lock_workspace
from catalog.forms.case import as_typed
from common.web.edits import Edit, Part, locked
from common.web.forms import posted, refusals_on
from common.web.paging import page_of
from governance import findings
from governance.access import FINDING_STATUSES, finding_for_editor, workspace_findings
from governance.models import Finding
from governance.shapes import finding_view
from governance.views.forms import FindingForm
from versalist.utils.validation import validate


@require_GET
def finding_list(request: HttpRequest) -> HttpResponse:
    actor = actor_of(request)
    status = request.GET.get("status") if request.GET.get("status") in FINDING_STATUSES else "open"
    found = workspace_findings(actor, status)
    page = page_of(request, found)
    views = [finding_view(actor, each) for each in page]
    return render(
        request,
        "governance/findings.html",
        {"findings": views, "page": page, "status": status, "statuses": FINDING_STATUSES},
    )


def new_finding(request: HttpRequest, run_id: UUID) -> HttpResponse:
    actor = actor_of(request)
    source = {"episode_id": run_id, "gold_item_id": request.GET.get("case"), "trace_event_id": request.GET.get("event")}
    failure = findings.failure_at(actor, validate(findings.FindingSource, source))
    form = FindingForm(posted(request), case=failure.case or {})
    if form.is_valid():
        with refusals_on(form):
            saved = findings.save_finding(actor, request=validate(findings.FindingRequest, source | form.text()))
            messages.success(request, "Saved as a test case.")
            return redirect("finding", saved.id)
    context = {"form": form, "challenge": failure.challenge, "must_paste": failure.case is None}
    return render(request, "governance/finding_form.html", context)


def edit_finding(request: HttpRequest, finding_id: UUID) -> HttpResponse:
    actor = actor_of(request)
    finding = finding_for_editor(actor, finding_id)
    form = FindingForm(posted(request), case=finding.case, **_beside_the_case(finding))

    def stored() -> dict[str, Any]:
        lock_workspace(finding.workspace_id)
        now = locked(finding)
        return as_typed(now.case) | _beside_the_case(now)

    def save() -> None:
        findings.edit_finding(actor, finding_id=finding_id, text=validate(findings.FindingText, form.text()))

    if Edit(form, stored).save(save):
        messages.success(request, "Saved.")
        return redirect(request.path)
    context = {"form": form, "challenge": finding.challenge, "finding": finding_view(actor, finding)}
    context["contradicting"] = [] if finding.is_dismissed else findings.contradicting_ids(actor, finding)
    return render(request, "governance/finding_form.html", context)


def _beside_the_case(finding: Finding) -> dict[str, Any]:
    """Saving restores a dismissed finding, so a dismissal is a change like any other."""
    status = Part("The finding", "dismissed" if finding.is_dismissed else "restored")
    return {"note": finding.note, "status": status}


@require_POST
def dismiss(request: HttpRequest, finding_id: UUID) -> HttpResponse:
    findings.dismiss_finding(actor_of(request), finding_id=finding_id)
    messages.success(request, "Dismissed. New comparisons leave it out.")
    return redirect("findings")
