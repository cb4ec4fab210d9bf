"""Where maintainers read and change single cases, private ones included."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_GET

from accounts.actors import Actor
from catalog.access import cases_for_editor
from catalog.challenges.editing import editable_cases, spec_with
from catalog.challenges.private_cases import CONFIRMATION_REQUIRED
from catalog.challenges.versions import save_challenge
from catalog.forms.case import CaseForm
from catalog.models import Challenge
from catalog.views.challenge_editor import maintained_challenge
from common.web.forms import posted, refusals_on
from common.web.paging import page_of, row_slice
from versalist.errors import NotFound


@require_GET
def case_list(request: HttpRequest, reference: str) -> HttpResponse:
    actor, challenge = maintained_challenge(request, reference)
    page = page_of(request, range(challenge.current.case_count))
    context = {
        "challenge": challenge,
        "page": page,
        "version": challenge.current,
        "cases": list(cases_for_editor(actor, challenge, row_slice(page))),
    }
    return render(request, "catalog/case_editor.html", context)


def edit_case(request: HttpRequest, reference: str, position: int | None = None) -> HttpResponse:
    actor, challenge = maintained_challenge(request, reference)
    case = {}
    if position is not None:
        if position >= challenge.current.case_count:
            raise NotFound("There is no such case.")
        case = next(cases_for_editor(actor, challenge, slice(position, position + 1))).row.as_written()
    form = CaseForm(posted(request), case=case, base_version=challenge.current.number)
    if form.is_valid():
        with refusals_on(form):
            saved = _save(actor, challenge, form, position, delete="delete" in request.POST)
            messages.success(request, f"Saved as version {saved.current.number}.")
            return redirect("cases", challenge.id)
    context = {
        "challenge": challenge,
        "form": form,
        "position": position,
        "needs_confirmation": form.has_error("__all__", CONFIRMATION_REQUIRED),
    }
    return render(request, "catalog/case_form.html", context)


def _save(actor: Actor, challenge: Challenge, form: CaseForm, position: int | None, *, delete: bool) -> Challenge:
    typed, cases = form.cleaned_data, editable_cases(actor, challenge)
    at = len(cases) if position is None else position
    cases[at : at + 1] = [] if delete else [form.case()]
    spec = spec_with(challenge, dimensions=challenge.current.dimensions, cases=cases)
    return save_challenge(actor, spec=spec, confirmed=typed["confirm"], base_version=typed["base_version"])[0]
