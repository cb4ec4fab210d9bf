"""Imported only where single sign-on is configured."""

from allauth.socialaccount.providers.openid_connect import views as allauth
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.http import require_GET, require_POST

from accounts.actors import actor_of
from accounts.sign_in import sso

# The provider cannot be reached, or its documents are not JSON or lack a field. requests' errors are OSErrors.
_PROVIDER_FAULTS = (OSError, ValueError, KeyError)


@login_not_required
@require_POST
def begin(request: HttpRequest, provider_id: str) -> HttpResponse:
    """Goes to the provider by a Refresh header: the CSP's `form-action` would block a redirect after a form."""
    try:
        response = allauth.login(request, provider_id)
    except _PROVIDER_FAULTS as error:
        return sso.failure_response(request, error)
    page = render(request, "accounts/leaving.html", {"address": response["Location"]})
    page["Refresh"] = f"0; url={response['Location']}"
    return page


@login_not_required
@require_GET
def callback(request: HttpRequest, provider_id: str) -> HttpResponse:
    try:
        return allauth.callback(request, provider_id)
    except _PROVIDER_FAULTS as error:
        return sso.failure_response(request, error)


@require_POST
def disconnect(request: HttpRequest) -> HttpResponse:
    sso.disconnect(actor_of(request))
    messages.success(request, f"{settings.SSO['name']} is disconnected.")
    return redirect("security")


_PROVIDER = {"provider_id": settings.SSO.get("provider_id")}
urlpatterns = [
    path("login/", begin, _PROVIDER, name="openid_connect_login"),
    path("callback/", callback, _PROVIDER, name="openid_connect_callback"),
    path("disconnect/", disconnect, name="sso_disconnect"),
]
