from allauth.mfa.models import Authenticator
from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_GET, require_POST

from accounts.actors import actor_of
from accounts.sign_in import sessions
from accounts.users import update_profile
from accounts.views.forms import NotificationsForm, PreferencesForm, ProfileForm
from common.web.edits import edit_of_row
from common.web.forms import posted

_SESSIONS_SHOWN = 50


@require_GET
def index(request: HttpRequest) -> HttpResponse:
    return render(request, "accounts/settings.html")


def profile(request: HttpRequest) -> HttpResponse:
    return _edit(request, ProfileForm, "accounts/profile.html")


def preferences(request: HttpRequest) -> HttpResponse:
    return _edit(request, PreferencesForm, "accounts/preferences.html")


def notifications(request: HttpRequest) -> HttpResponse:
    return _edit(request, NotificationsForm, "accounts/notifications.html")


def _edit(request: HttpRequest, form_class: type[forms.Form], template: str) -> HttpResponse:
    actor = actor_of(request)
    edit = edit_of_row(form_class, posted(request), actor.user)
    if edit.save(lambda: update_profile(actor, **edit.form.cleaned_data)):
        messages.success(request, "Saved.")
        return redirect(request.path)
    return render(request, template, {"form": edit.form})


@require_GET
def security(request: HttpRequest) -> HttpResponse:
    actor = actor_of(request)
    context = {
        "sessions": sessions.sessions_of(actor)[:_SESSIONS_SHOWN],
        "has_two_factor": Authenticator.objects.filter(user=actor.user, type=Authenticator.Type.TOTP).exists(),
    }
    if settings.SSO:
        from accounts.sign_in.sso import identities_of

        context["is_connected"] = identities_of(actor).exists()
    return render(request, "accounts/security.html", context)


@require_POST
def end_other_sessions(request: HttpRequest) -> HttpResponse:
    sessions.end_other_sessions(actor_of(request), kept_key=request.session.session_key)
    messages.success(request, "You are signed out everywhere else.")
    return redirect("security")
