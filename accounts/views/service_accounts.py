from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from accounts import service_accounts
from accounts.actors import Permission, actor_of
from accounts.service_accounts import TRUST_WARNING, IssuedKey
from accounts.views.forms import ServiceAccountForm
from common.web.forms import posted, refusals_on


def index(request: HttpRequest) -> HttpResponse:
    actor, form = actor_of(request), ServiceAccountForm(posted(request))
    actor.require(Permission.ADMINISTER)
    if form.is_valid():
        with refusals_on(form):
            return _page(request, issued=service_accounts.create_service_account(actor, **form.cleaned_data))
    return _page(request, form)


def _page(
    request: HttpRequest, form: ServiceAccountForm | None = None, *, issued: IssuedKey | None = None
) -> HttpResponse:
    """A new key is shown without a redirect, because a redirect would mean storing it in the session."""
    keys = service_accounts.service_keys(actor_of(request))
    context = {"form": form or ServiceAccountForm(), "issued": issued, "keys": keys, "warning": TRUST_WARNING}
    return render(request, "accounts/service_accounts.html", context)


@require_POST
def set_trust(request: HttpRequest, account_id: UUID) -> HttpResponse:
    is_trusted = "trust" in request.POST
    key = service_accounts.set_trust(actor_of(request), account_id=account_id, trusted_runner=is_trusted)
    now = f"is a trusted runner. {TRUST_WARNING}" if is_trusted else "gets public cases only."
    messages.success(request, f"{key.membership.user.name} {now}")
    return redirect("service_accounts")


@require_POST
def replace_key(request: HttpRequest, account_id: UUID) -> HttpResponse:
    return _page(request, issued=service_accounts.replace_key(actor_of(request), account_id=account_id))


@require_POST
def remove(request: HttpRequest, account_id: UUID) -> HttpResponse:
    user = service_accounts.remove_service_account(actor_of(request), account_id=account_id)
    messages.success(request, f"{user.name} is removed, and its key has ended. Its runs stay.")
    return redirect("service_accounts")
