"""Those of allauth's pages that this site uses, under /accounts/."""

from collections.abc import Callable

from allauth.account import views
from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern, URLResolver, include, path, register_converter
from django.urls.converters import StringConverter
from django.utils.module_loading import import_string

from accounts.views import entry


class _LettersAndDigits(StringConverter):
    regex = "[0-9A-Za-z]+"


register_converter(_LettersAndDigits, "alnum")


def _two_factor(view: str) -> Callable[[HttpRequest], HttpResponse]:
    """Imported on first use, since these views bring a WebAuthn library that would slow every start."""
    return lambda request: import_string(f"allauth.mfa.{view}")(request)


urlpatterns: list[URLPattern | URLResolver] = [
    path("login/", views.login, name="account_login"),
    path("logout/", login_not_required(views.logout), name="account_logout"),
    path("signup/", views.signup, name="account_signup"),
    path("inactive/", views.account_inactive, name="account_inactive"),
    path("reauthenticate/", views.reauthenticate, name="account_reauthenticate"),
    path("password/change/", views.password_change, name="account_change_password"),
    path("password/set/", views.password_set, name="account_set_password"),
    path("password/reset/", entry.forgotten_password, name="account_reset_password"),
    path("password/reset/done/", login_not_required(views.password_reset_done), name="account_reset_password_done"),
    path(
        "password/reset/key/done/",
        login_not_required(views.password_reset_from_key_done),
        name="account_reset_password_from_key_done",
    ),
    path("password/reset/key/<alnum:uidb36>-<str:key>/", entry.new_password, name="account_reset_password_from_key"),
    path("2fa/authenticate/", login_not_required(_two_factor("base.views.authenticate")), name="mfa_authenticate"),
    path("2fa/reauthenticate/", _two_factor("base.views.reauthenticate"), name="mfa_reauthenticate"),
    path("2fa/activate/", _two_factor("totp.views.activate_totp"), name="mfa_activate_totp"),
    path("2fa/deactivate/", _two_factor("totp.views.deactivate_totp"), name="mfa_deactivate_totp"),
    path("2fa/codes/", _two_factor("recovery_codes.views.view_recovery_codes"), name="mfa_view_recovery_codes"),
    path(
        "2fa/codes/new/",
        _two_factor("recovery_codes.views.generate_recovery_codes"),
        name="mfa_generate_recovery_codes",
    ),
]
if settings.SSO:
    urlpatterns.append(path("sso/", include("accounts.views.sso")))
