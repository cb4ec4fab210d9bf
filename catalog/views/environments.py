from uuid import UUID

from django.contrib import messages
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from accounts.actors import actor_of
from catalog import environments
from catalog.access import in_workspace, is_maintainer
from catalog.api.environments import environment_detail
from catalog.environments import Blueprint, EnvironmentSpec
from catalog.forms.environment import SANDBOX_TYPES, BindingForm, BlueprintForm, EnvironmentForm
from catalog.models import Challenge
from common.web.forms import posted, refusals_on
from common.web.paging import page_of, row_slice
from versalist.errors import Invalid


def environment_list(request: HttpRequest) -> HttpResponse:
    actor, form = actor_of(request), EnvironmentForm(posted(request))
    if form.is_valid():
        with refusals_on(form):
            made = environments.create_environment(actor, spec=EnvironmentSpec(**form.cleaned_data))
            return redirect("environment", made.id)
    found = environments.environments_of(actor)
    page = page_of(request, range(found.count()))
    listed = found.select_related("author").annotate(version_count=Count("versions"))[row_slice(page)]
    return render(request, "catalog/environments.html", {"environments": listed, "page": page, "form": form})


def environment_page(request: HttpRequest, environment_id: UUID) -> HttpResponse:
    actor, form = actor_of(request), BlueprintForm(posted(request))
    environment = environments.access_environment(actor, environment_id)
    if form.is_valid():
        version = environments.publish_version(
            actor, environment_id=environment_id, blueprint=Blueprint(**form.cleaned_data)
        )
        messages.success(request, f"Version {version.number} is published. Bind it to a challenge to use it.")
        return redirect(request.path)
    detail = environment_detail(actor, environment)
    challenges = in_workspace(actor.within(environment.workspace_id), Challenge).select_related(None)[:200]
    context = {
        "environment": detail,
        "versions": [(version, SANDBOX_TYPES[version["manifest"]["sandbox_type"]]) for version in detail["versions"]],
        "form": form if is_maintainer(actor, environment) else None,
        "challenges": [challenge for challenge in challenges if is_maintainer(actor, challenge)],
    }
    return render(request, "catalog/environment.html", context)


@require_POST
def bind(request: HttpRequest, environment_id: UUID) -> HttpResponse:
    form = BindingForm(request.POST)
    if not form.is_valid():
        raise Invalid("Choose a challenge and a version.")
    environments.bind(actor_of(request), environment_id=environment_id, **form.cleaned_data)
    return redirect("environment", environment_id)
