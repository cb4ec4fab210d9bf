from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from allauth.usersessions.models import UserSession
from django.core.validators import MaxLengthValidator
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from accounts.audit import audit
from accounts.invites import hold_remembered_invite
from accounts.mail.notices import queue_password_reset
from accounts.models import User
from accounts.users import store_new_user

_LONGEST_ADDRESS = 254


class AccountAdapter(DefaultAccountAdapter):
    @transaction.atomic
    def save_user(self, request: HttpRequest, user: User, form: Any, commit: bool = True) -> User:
        super().save_user(request, user, form, commit=False)
        store_new_user(user)
        hold_remembered_invite(request, user)
        return user

    @transaction.atomic
    def set_password(self, user: User, password: str) -> None:
        super().set_password(user, password)
        # A new password ends every other session. allauth records the current one again.
        UserSession.objects.filter(user=user).delete()
        audit("account.password_changed", user.email, by=user, workspace_id=None)

    def respond_user_inactive(self, request: HttpRequest, user: User) -> HttpResponse:
        if user.disabled_at:
            return render(request, "account/account_disabled.html", status=403)
        return super().respond_user_inactive(request, user)

    def clean_email(self, email: str) -> str:
        # allauth would truncate a longer address.
        MaxLengthValidator(_LONGEST_ADDRESS)(email)
        return email

    def is_safe_url(self, url: str) -> bool:
        try:
            return super().is_safe_url(url)
        except ValueError:
            return False

    def get_password_change_redirect_url(self, request: HttpRequest) -> str:
        return "/profile/security"

    def is_reauthentication_required(self, *, app: str, **kwargs: Any) -> bool:
        """Required before a sign-in method changes, unless the account has only single sign-on."""
        return bool(self.get_reauthentication_methods(self.request.user))

    def send_password_reset_mail(self, user: User, email: str, context: dict[str, Any]) -> None:
        queue_password_reset(user)

    def send_mail(self, template_prefix: str, email: str, context: dict[str, Any]) -> None:
        """Drops allauth's other mails: a visitor could have them sent to any address."""

    def add_message(self, request: HttpRequest, level: int, message_template: str = "", *args: Any, **kw: Any) -> None:
        # The sidebar already says who is signed in.
        if message_template != "account/messages/logged_in.txt":
            super().add_message(request, level, message_template, *args, **kw)
