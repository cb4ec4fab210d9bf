from typing import Any
from uuid import UUID

from django.contrib import messages
from django.db import transaction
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
from catalog.models import Challenge, Environment
from common.web.edits import Edit, locked
from common.web.forms import posted, refusals_on
from common.web.paging import page_of, row_slice
from versalist.errors import Invalid
from versalist.utils.validation import validate


def environment_list(request: HttpRequest) -> HttpResponse:
    actor, form = actor_of(request), EnvironmentForm(posted(request))
    if form.is_valid():
        with refusals_on(form):
            made = environments.create_environment(actor, spec=validate(EnvironmentSpec, form.cleaned_data))
            return redirect("environment", made.id)
    archived = request.GET.get("tab") == "archived"
    found = environments.environments_of(actor).filter(archived_at__isnull=not archived)
    page = page_of(request, range(found.count()))
    listed = found.select_related("author").annotate(version_count=Count("versions"))[row_slice(page)]
    context = {"environments": listed, "page": page, "form": form, "archived": archived}
    return render(request, "catalog/environments.html", context)


def environment_page(request: HttpRequest, environment_id: UUID) -> HttpResponse:
    actor = actor_of(request)
    environment = environments.access_environment(actor, environment_id)
    form = BlueprintForm(posted(request), initial=_latest_manifest(environment))
    edit = Edit(form, lambda: _latest_manifest(locked(environment)))
    if form.is_bound:
        environments.require_publisher(actor, environment)
    if form.is_valid():
        with refusals_on(form), transaction.atomic():
            edit.check()
            blueprint = Blueprint(**form.cleaned_data)
            version = environments.publish_version(actor, environment_id=environment_id, blueprint=blueprint)
            messages.success(request, f"Version {version.number} is published. Bind it to a challenge to use it.")
            return redirect(request.path)
    detail = environment_detail(actor, environment)
    challenges = in_workspace(actor.within(environment.workspace_id), Challenge).select_related(None)
    bound = challenges.filter(binding__version__environment=environment)
    context = {
        "environment": detail,
        "versions": [(version, SANDBOX_TYPES[version["manifest"]["sandbox_type"]]) for version in detail["versions"]],
        "form": form if is_maintainer(actor, environment) and not environment.archived_at else None,
        "may_remove": is_maintainer(actor, environment),
        "challenges": [each for each in challenges.filter(archived_at=None)[:200] if is_maintainer(actor, each)],
        "may_unbind": {each.id for each in bound if is_maintainer(actor, each)},
    }
    return render(request, "catalog/environment.html", context)


def _latest_manifest(environment: Environment) -> dict[str, Any]:
    latest = environment.versions.order_by("-number").values_list("manifest", flat=True).first()
    return latest or Blueprint(sandbox_type=environments.PYTHON_SANDBOX).model_dump()


@require_POST
def bind(request: HttpRequest, environment_id: UUID) -> HttpResponse:
    form = BindingForm(request.POST)
    if not form.is_valid():
        raise Invalid("Choose a challenge and a version.")
    environments.bind(actor_of(request), environment_id=environment_id, **form.cleaned_data)
    return redirect("environment", environment_id)
