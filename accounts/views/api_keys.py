from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from accounts.actors import actor_of
from accounts.api_keys import create_key, keys_of, revoke_key
from accounts.views.forms import ApiKeyForm
from common.web.forms import posted


def api_keys(request: HttpRequest) -> HttpResponse:
    actor, form, secret = actor_of(request), ApiKeyForm(posted(request)), None
    if form.is_valid():
        # Shown without a redirect, because a redirect would mean storing the key in the session.
        secret, form = create_key(actor, **form.cleaned_data), ApiKeyForm()
    return render(request, "accounts/api_keys.html", {"form": form, "secret": secret, "keys": keys_of(actor)})


@require_POST
def revoke(request: HttpRequest, key_id: UUID) -> HttpResponse:
    revoke_key(actor_of(request), key_id=key_id)
    messages.success(request, "The key is revoked.")
    return redirect("api_keys")
