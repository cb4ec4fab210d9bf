"""Everything that is stored encrypted."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from django.db.models import QuerySet

from accounts.sign_in import two_factor
from catalog.models import Credential
from common.encryption import CannotDecrypt, Keyring
from corpus.models import Payload
from versalist.utils.text import counted


def columns() -> dict[str, tuple[QuerySet[Any], str]]:
    """Selects only the fields needed, because a backup may run on a database that is not yet migrated."""
    return {
        "provider key": (Credential.objects.exclude(encrypted_key="").only("encrypted_key"), "encrypted_key"),
        "payload": (Payload.objects.filter(ciphertext__isnull=False).only("run", "mode", "ciphertext"), "ciphertext"),
    }


def unreadable(keyring: Keyring) -> str:
    """Describes the values that the keyring cannot decrypt. Empty if it decrypts them all."""
    lost: Counter[str] = Counter()
    cause = ""
    for kind, ciphertext, binding in _values():
        try:
            keyring.decrypt(ciphertext, bound_to=binding)
        except CannotDecrypt as error:
            lost[kind] += 1
            cause = str(error)
    return cause and f"{cause}, for {' and '.join(counted(count, kind) for kind, count in lost.items())}"


def _values() -> Iterator[tuple[str, str, str]]:
    for ciphertext, binding in two_factor.encrypted_secrets():
        yield "two-factor secret", ciphertext, binding
    for kind, (rows, column) in columns().items():
        for row in rows.iterator(chunk_size=10):
            yield kind, getattr(row, column), row.binding
