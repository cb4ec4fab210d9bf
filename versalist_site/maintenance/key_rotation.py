import os
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from accounts.audit import audit
from accounts.sign_in import two_factor
from common import keys
from common.db.erasure import erase_on_commit
from common.encryption import new_key
from versalist_site.maintenance import encrypted_fields


def rotate_encryption_keys() -> int:
    """Returns the number of rows re-encrypted. If the keys come from the environment, the first is the new key."""
    if lost := encrypted_fields.unreadable(keys.keyring()):
        raise keys.KeyUnavailable(f"Nothing was changed, because {lost}. Restore it first.")
    if not os.environ.get(keys.ENCRYPTION):
        keys.add_key(keys.ENCRYPTION, new_key())
    count = two_factor.reencrypt_secrets() + sum(
        _reencrypt(rows, row_id, column)
        for rows, column in encrypted_fields.columns().values()
        for row_id in list(rows.values_list("id", flat=True))
    )
    audit("encryption_keys.rotated", "server", by=None, workspace_id=None, count=count)
    erase_on_commit()
    return count


@transaction.atomic
def _reencrypt(rows: QuerySet[Any], row_id: Any, column: str) -> bool:
    row, keyring = rows.select_for_update().filter(id=row_id).first(), keys.keyring()
    if row:
        text = keyring.decrypt(getattr(row, column), bound_to=row.binding)
        rows.filter(id=row_id).update(**{column: keyring.encrypt(text, bound_to=row.binding)})
    return row is not None
