"""Sign-in pages beyond allauth's: the first account, one-time links, and password resets with or without mail."""

from allauth.account import views as allauth
from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_GET

from accounts.sign_in.entry_links import check_setup_link, create_first_account, user_of_link
from accounts.sign_in.sessions import start_session
from accounts.views.forms import FirstAccountForm
from common.web.forms import posted, refusals_on
from versalist.errors import NotFound


@login_not_required
@require_GET
def sign_in(request: HttpRequest) -> HttpResponse:
    path = reverse("account_signup" if request.GET.get("mode") == "signup" else "account_login")
    query = request.GET.urlencode()
    return redirect(f"{path}?{query}" if query else path)


@login_not_required
def set_up(request: HttpRequest, token: str) -> HttpResponse:
    check_setup_link(token)
    form = FirstAccountForm(posted(request))
    if form.is_valid():
        with refusals_on(form):
            start_session(request, create_first_account(token=token, **form.cleaned_data))
            return redirect(settings.LOGIN_REDIRECT_URL)
    return render(request, "accounts/set_up.html", {"form": form})


@login_not_required
@require_GET
def enter(request: HttpRequest, token: str) -> HttpResponse:
    start_session(request, user_of_link(token))
    return redirect(settings.LOGIN_REDIRECT_URL)


@login_not_required
def forgotten_password(request: HttpRequest) -> HttpResponse:
    if settings.SENDS_MAIL:
        return allauth.password_reset(request)
    return render(request, "accounts/forgotten_password.html")


@login_not_required
def new_password(request: HttpRequest, uidb36: str, key: str) -> HttpResponse:
    if not settings.SENDS_MAIL:
        raise NotFound("This server sends no mail, so it has no such links.")
    return allauth.password_reset_from_key(request, uidb36=uidb36, key=key)
