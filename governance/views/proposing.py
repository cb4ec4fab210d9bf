"""The amendment editor."""

from typing import Any

from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_GET, require_POST

from accounts.actors import Actor, Permission, actor_of
from catalog.access import access, in_use
from catalog.models import Skill
from common.web.diffs import folded, line_diff
from common.web.edits import Edit, Part, locked
from common.web.forms import posted, refusals_on
from common.web.parameters import as_uuid
from governance import amendments
from governance.access import access_amendment, workspace_findings
from governance.views.proposal_form import AmendmentForm
from runs.access.runs import workspace_runs
from runs.views.menus import MENU_LENGTH


@require_GET
def choose_skill(request: HttpRequest) -> HttpResponse:
    """Skips the choice if the query names a run, or a finding from a run, that used a skill."""
    actor = actor_of(request)
    actor.require(Permission.AUTHOR)
    skills = in_use(actor, Skill).defer("current_version__content")
    source = workspace_findings(actor).filter(id__in=[as_uuid(request.GET.get("finding"))]).values("run_id")
    run_id = as_uuid(request.GET.get("run"))
    runs = workspace_runs(actor).filter(id__in=[run_id] if run_id else source)
    if skill := skills.filter(id__in=runs.values("skill_id")).first():
        return redirect(reverse("skill_propose", args=[skill.id], query=request.GET))
    return render(request, "governance/choose_skill.html", {"skills": skills[:MENU_LENGTH]})


def _skill(request: HttpRequest, reference: str) -> tuple[Actor, Skill]:
    skill = access(actor_of(request), Skill, reference)
    actor = actor_of(request).within(skill.workspace_id)
    actor.require(Permission.AUTHOR)
    return actor, skill


def propose(request: HttpRequest, reference: str) -> HttpResponse:
    actor, skill = _skill(request, reference)
    initial: dict[str, Any] = {
        "base_version_id": skill.current.id,
        "proposed_content": skill.current.content,
        "finding_ids": request.GET.getlist("finding"),
        "base": _instructions(skill.current.content),
    }
    earlier_id = as_uuid(request.GET.get("from"))
    if earlier := access_amendment(actor, earlier_id) if earlier_id else None:
        initial |= {
            "proposed_content": earlier.proposed_version.content,
            "rationale": earlier.rationale,
            "finding_ids": [finding.id for finding in earlier.findings.all()],
        }
    form = AmendmentForm(actor, skill, posted(request), request.FILES, initial, earlier)
    edit = Edit(
        form,
        lambda: {"base": _instructions(locked(skill).current.content)},
        {"base": _instructions(request.POST.get("proposed_content", ""))},
    )
    if form.is_valid():
        with refusals_on(form), transaction.atomic():
            edit.check()
            return redirect("amendment", amendments.propose(actor, request=form.request()).id)
    context = {"form": form, "skill": skill, **_diff(skill, form["proposed_content"].value() or "")}
    return render(request, "governance/amendment_form.html", context)


def _instructions(text: str) -> Part:
    return Part("The skill's text", "\n".join(text.splitlines()), inputs={"proposed_content": [text]})


@require_POST
def live_diff(request: HttpRequest, reference: str) -> HttpResponse:
    _, skill = _skill(request, reference)
    return render(
        request, "governance/amendment_form.html#diff", _diff(skill, request.POST.get("proposed_content", ""))
    )


def _diff(skill: Skill, proposed: str) -> dict[str, Any]:
    lines = line_diff(skill.current.content, proposed)
    return {"lines": folded(lines), "is_changed": any(line.change != "same" for line in lines)}
