"""Additions to allauth's two-factor sign-in: encrypted secrets, audit events, and removal after a lost device."""

from collections.abc import Iterator
from typing import Any

from allauth.mfa.adapter import DefaultMFAAdapter
from allauth.mfa.models import Authenticator
from django.db import transaction

from accounts.audit import audit
from accounts.models import User
from common.encryption import CannotDecrypt
from common.keys import KeyUnavailable, keyring
from versalist.errors import NotFound

_BINDING = "authenticator"
# Keys of `Authenticator.data`: the TOTP secret, and the seed of the recovery codes.
_ENCRYPTED = ("secret", "seed")


class TwoFactorAdapter(DefaultMFAAdapter):
    def encrypt(self, text: str) -> str:
        return keyring().encrypt(text, bound_to=_BINDING)

    def decrypt(self, encrypted_text: str) -> str:
        try:
            return keyring().decrypt(encrypted_text, bound_to=_BINDING)
        except CannotDecrypt as error:
            message = f"Two-factor codes cannot be checked, because {error}. The server's operator must restore it."
            raise KeyUnavailable(message) from None


def encrypted_secrets() -> Iterator[tuple[str, str]]:
    """Yields each ciphertext with its `bound_to` value."""
    for data in Authenticator.objects.values_list("data", flat=True):
        for name in data.keys() & _ENCRYPTED:
            yield data[name], _BINDING


@transaction.atomic
def reencrypt_secrets() -> int:
    adapter, authenticators = TwoFactorAdapter(), list(Authenticator.objects.select_for_update())
    for each in authenticators:
        each.data |= {name: adapter.encrypt(adapter.decrypt(each.data[name])) for name in each.data.keys() & _ENCRYPTED}
        each.save(update_fields=["data"])
    return len(authenticators)


@transaction.atomic
def remove_two_factor(*, email: str) -> User:
    """For the operator's command line, so it checks no permission."""
    user = User.objects.filter(email=email.strip().lower()).first()
    if user is None or not Authenticator.objects.filter(user=user).delete()[0]:
        raise NotFound(f"There is no account for {email} that uses two-factor.")
    audit("account.two_factor_removed", user.email, by=None, workspace_id=None)
    return user


def audit_added(user: User, authenticator: Authenticator, **_: Any) -> None:
    if authenticator.type == Authenticator.Type.TOTP:
        audit("account.two_factor_added", user.email, by=user, workspace_id=None)


def audit_removed(user: User, authenticator: Authenticator, **_: Any) -> None:
    if authenticator.type == Authenticator.Type.TOTP:
        audit("account.two_factor_removed", user.email, by=user, workspace_id=None)
