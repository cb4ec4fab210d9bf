from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from accounts.actors import Permission, actor_of
from catalog.access import Removable, access
from catalog.archiving import require_may_remove, set_archived
from catalog.environments import access_environment
from catalog.models import Agent, Challenge, Skill
from common.web.forms import Text, posted, refusals_on
from common.web.paging import capped_count
from versalist import limits
from versalist.errors import Conflict
from versalist.utils.text import counted
from versalist_site.removal.companies import delete_company
from versalist_site.removal.dependents import Dependents
from versalist_site.removal.subjects import delete_subject, require_confirmation


class ConfirmationForm(forms.Form):
    confirm = Text(widget=forms.TextInput({"autocomplete": "off", "autocapitalize": "off", "spellcheck": "false"}))

    def __init__(self, request: HttpRequest, name: str) -> None:
        super().__init__(posted(request))
        self._name, self.fields["confirm"].label = name, f"Type {name} to confirm"

    def clean_confirm(self) -> str:
        try:
            require_confirmation(self._name, self.cleaned_data["confirm"])
        except Conflict as refusal:
            raise forms.ValidationError(refusal.message) from None
        return self.cleaned_data["confirm"]


def challenge(request: HttpRequest, reference: str) -> HttpResponse:
    return _archive_or_delete(request, access(actor_of(request), Challenge, reference))


def skill(request: HttpRequest, reference: str) -> HttpResponse:
    return _archive_or_delete(request, access(actor_of(request), Skill, reference))


def agent(request: HttpRequest, reference: str) -> HttpResponse:
    return _archive_or_delete(request, access(actor_of(request), Agent, reference))


def environment(request: HttpRequest, environment_id: UUID) -> HttpResponse:
    return _archive_or_delete(request, access_environment(actor_of(request), environment_id))


def _archive_or_delete(request: HttpRequest, subject: Removable) -> HttpResponse:
    actor, noun = actor_of(request), str(subject._meta.verbose_name)
    require_may_remove(actor, subject)
    if (action := request.POST.get("action")) in ("archive", "restore"):
        set_archived(actor, subject, archived=action == "archive")
        return redirect(noun, subject.id)
    form = ConfirmationForm(request, subject.name)
    if form.is_valid():
        with refusals_on(form):
            delete_subject(actor, subject, confirmation=form.cleaned_data["confirm"])
            messages.success(request, f"{subject.name} is deleted.")
            return redirect(f"{noun}s")
    dependents = Dependents(actor, subject)
    obstacles = list(dependents.visible_obstacles())
    going = {} if obstacles else {"run": dependents.own_runs, **dependents.parts()}
    counts = {name: capped_count(rows) for name, rows in going.items()}
    context = {
        "subject": subject,
        "noun": noun,
        "form": form,
        "obstacles": obstacles,
        "going": [_in_words(count, name) for name, count in counts.items() if count],
    }
    return render(request, "removal/subject.html", context)


def _in_words(count: int, noun: str) -> str:
    words = counted(count, noun) if count <= limits.LISTED_TOTAL else f"Over {counted(limits.LISTED_TOTAL, noun)}"
    return f"{words} of yours" if noun in ("run", "submission") else words


def company(request: HttpRequest) -> HttpResponse:
    actor = actor_of(request)
    actor.require(Permission.ADMINISTER)
    form = ConfirmationForm(request, actor.workspace.name)
    if form.is_valid():
        with refusals_on(form):
            delete_company(actor, confirmation=form.cleaned_data["confirm"])
            messages.success(request, f"{actor.workspace.name} is deleted. You are in your personal workspace.")
            return redirect("home")
    return render(request, "removal/company.html", {"form": form})
