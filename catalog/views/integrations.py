from urllib.parse import urlsplit
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_GET, require_POST

from accounts.actors import Actor, Permission, actor_of
from catalog.forms.credential import CredentialForm, initial_for_credential, initial_for_provider
from catalog.models import Credential
from catalog.providers import credentials
from catalog.providers.departures import left_behind
from catalog.providers.endpoints import test_connection
from common.web.edits import Edit, Part, locked
from common.web.forms import posted, refusals_on
from versalist.errors import Forbidden
from versalist.providers.directory import PROVIDERS


@require_GET
def integrations(request: HttpRequest) -> HttpResponse:
    actor = actor_of(request)
    ownerless = set(left_behind(actor.workspace.id).values_list("id", flat=True))
    rows = [
        {
            "credential": each,
            "provider": PROVIDERS[each.provider],
            "editable": credentials.can_edit(actor, each),
            "can_change_sharing": credentials.can_change_sharing(actor, each),
            "owner_has_left": each.id in ownerless,
        }
        for each in credentials.listed_credentials(actor)
    ]
    return render(request, "catalog/integrations.html", {"rows": rows, "providers": PROVIDERS.values()})


def edit_integration(request: HttpRequest, credential_id: UUID | None = None) -> HttpResponse:
    actor = actor_of(request)
    credential = credentials.access_credential(actor, credential_id) if credential_id else None
    actor.require(Permission.AUTHOR)
    check = None
    if credential is None:
        provider = PROVIDERS.get(request.GET.get("provider", ""), PROVIDERS["custom"])
        form = CredentialForm(provider, posted(request), initial_for_provider(provider))
    elif credentials.can_edit(actor, credential):
        provider = PROVIDERS[credential.provider]
        form = CredentialForm(provider, posted(request), initial_for_credential(credential))
        form.fields["name"].disabled = form.fields["shared"].disabled = True
        form.fields["api_key"].help_text = "Left empty, the stored key stays."
        typed_key = {"stored_key": Part("API key", "the one you typed")} if request.POST.get("api_key") else {}
        check = Edit(form, lambda: initial_for_credential(locked(credential)), typed_key).check
    else:
        raise Forbidden("Only its owner can change this provider, or an admin if it is shared.")
    if form.is_valid():
        with refusals_on(form):
            saved = credentials.save_credential(actor, spec=form.spec(), must_be_new=credential is None, check=check)
            if "test" in request.POST:
                return _test_and_redirect(request, actor, saved)
            messages.success(request, f"{saved.name} is saved. Test the connection before you run.")
            return redirect("providers")
    context = {"form": form, "credential": credential, "provider": provider}
    return render(request, "catalog/integration_form.html", context)


def _test_and_redirect(request: HttpRequest, actor: Actor, saved: Credential) -> HttpResponse:
    ok, words = _connection_result(actor, saved)
    if ok:
        messages.success(request, f"{saved.name} is saved, and {words}")
        return redirect("providers")
    messages.error(request, f"{saved.name} is saved, but its test failed. {words}")
    return redirect("provider", saved.id)


def _connection_result(actor: Actor, credential: Credential) -> tuple[bool, str]:
    ok, words = test_connection(actor, credential)
    if not ok and "(HTTP 404)" in words and not urlsplit(credential.base_url).path:
        words = f"{words.rstrip('.')}. Most servers need /v1 at the end of the address."
    return ok, words


@require_POST
def test(request: HttpRequest, credential_id: UUID) -> HttpResponse:
    actor = actor_of(request)
    ok, message = _connection_result(actor, credentials.access_credential(actor, credential_id))
    return render(request, "catalog/integrations.html#test_result", {"ok": ok, "message": message})


@require_POST
def approve(request: HttpRequest, credential_id: UUID) -> HttpResponse:
    credentials.set_approval(actor_of(request), credential_id=credential_id, address=request.POST.get("address"))
    return redirect("providers")


@require_POST
def share(request: HttpRequest, credential_id: UUID) -> HttpResponse:
    shared = request.POST.get("shared") == "yes"
    credential = credentials.set_sharing(actor_of(request), credential_id=credential_id, shared=shared)
    messages.success(request, f"{credential.name} is {'shared with the workspace' if shared else 'yours alone'}.")
    return redirect("providers")


@require_POST
def delete(request: HttpRequest, credential_id: UUID) -> HttpResponse:
    credentials.delete_credential(actor_of(request), credential_id=credential_id)
    messages.success(request, "The provider is removed.")
    return redirect("providers")
