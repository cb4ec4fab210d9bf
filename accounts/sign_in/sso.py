"""Single sign-on through one OpenID Connect provider. Imported only where one is configured."""

import logging
import re
from typing import Any, NoReturn

from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialAccount, SocialLogin
from allauth.socialaccount.providers.base import AuthError, AuthProcess
from allauth.socialaccount.signals import social_account_added
from django.conf import settings
from django.contrib import messages
from django.db import transaction
from django.db.models import QuerySet
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from accounts.actors import Actor
from accounts.audit import audit
from accounts.invites import hold_remembered_invite
from accounts.models import User
from accounts.users import store_new_user
from versalist.errors import Conflict, NotFound
from versalist.utils.text import storable

logger = logging.getLogger(__name__)


class SingleSignOnAdapter(DefaultSocialAccountAdapter):
    def populate_user(self, request: HttpRequest, sociallogin: SocialLogin, data: dict[str, Any]) -> User:
        user = super().populate_user(request, sociallogin, data)
        user.email, user.name = user.email.lower(), storable(str(data.get("name") or ""))[:100]
        return user

    def pre_social_login(self, request: HttpRequest, sociallogin: SocialLogin) -> None:
        """Never links to an existing account by email, even one that the provider verified: ours are unverified."""
        if sociallogin.is_existing or sociallogin.state.get("process") == AuthProcess.CONNECT:
            return
        name, email = settings.SSO["name"], sociallogin.user.email
        if not email:
            _abort(request, f"{name} gave no email address, which a new account needs.")
        if User.objects.filter(email=email).exists():
            _abort(
                request, f"{email} already has an account. Sign in to it, then connect {name} in Settings, Security."
            )

    @transaction.atomic
    def save_user(self, request: HttpRequest, sociallogin: SocialLogin, form: Any = None) -> User:
        user = sociallogin.user
        user.set_unusable_password()
        store_new_user(user)
        sociallogin.save(request)
        hold_remembered_invite(request, user)
        return user

    def get_connect_redirect_url(self, request: HttpRequest, socialaccount: SocialAccount) -> str:
        return "/profile/security"

    def on_authentication_error(
        self, request: HttpRequest, provider: Any, error: Any = None, exception: Any = None, extra_context: Any = None
    ) -> None:
        if error == AuthError.CANCELLED:
            _abort(request, f"{settings.SSO['name']} did not sign you in.")
        # Anyone can write this parameter, so only what looks like one of OAuth's codes is logged.
        code = re.fullmatch(r"[a-z]+(_[a-z]+){1,3}", request.GET.get("error", "")[:40])
        cause = exception or (code and code[0]) or "the answer belongs to no sign-in that this browser began"
        raise ImmediateHttpResponse(failure_response(request, cause))


def failure_response(request: HttpRequest, cause: object) -> HttpResponse:
    logger.warning("Single sign-on failed: %.300r", cause)
    message = f"Signing in with {settings.SSO['name']} failed. Try again. The server's log has the cause."
    return _redirect_with_error(request, message)


def _abort(request: HttpRequest, message: str) -> NoReturn:
    raise ImmediateHttpResponse(_redirect_with_error(request, message))


def _redirect_with_error(request: HttpRequest, message: str) -> HttpResponse:
    messages.error(request, message)
    return redirect("/profile/security" if request.user.is_authenticated else settings.LOGIN_URL)


def identities_of(actor: Actor) -> QuerySet[SocialAccount]:
    return SocialAccount.objects.filter(user=actor.user, provider=settings.SSO["provider_id"])


@transaction.atomic
def disconnect(actor: Actor) -> None:
    if not actor.user.has_usable_password():
        raise Conflict("Set a password first, or you could not sign in.")
    if not identities_of(actor).delete()[0]:
        raise NotFound(f"{settings.SSO['name']} is not connected.")
    audit("account.sso_disconnected", actor.user.email, by=actor.user, workspace_id=None)


@receiver(social_account_added)
def _audit_connected(sociallogin: SocialLogin, **_: Any) -> None:
    audit("account.sso_connected", sociallogin.user.email, by=sociallogin.user, workspace_id=None)
