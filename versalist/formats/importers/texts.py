"""Truncates imported text to the sizes that a run may hold, and masks credentials in it."""

import sys

from versalist import limits
from versalist.redaction.configuration import mask_configuration
from versalist.utils.hashing import content_hash
from versalist.utils.text import shorten

CUT_MARK = "\n[… cut at 1 MB]"
NAME_LENGTH = 200
_ERROR_LENGTH = 4_000


def clipped(text: str) -> str:
    if len(text) * 4 <= limits.TEXT_BYTES or len(encoded := text.encode()) <= limits.TEXT_BYTES:
        return text
    return encoded[: limits.TEXT_BYTES - len(CUT_MARK.encode())].decode(errors="ignore") + CUT_MARK


def without_credentials(text: str, length: int = _ERROR_LENGTH) -> str:
    """For text that may quote a configuration. Masks before truncating, since a partial token may not match."""
    # Interned, because names and reasons repeat on every row.
    return sys.intern(shorten(mask_configuration(text[: length + _ERROR_LENGTH]), length))


def display_name(text: str, length: int = NAME_LENGTH) -> str:
    return sys.intern(" ".join(without_credentials(text, length).split()))


def fingerprint(value: object) -> str:
    return content_hash(value)[:10]


def case_key(name: str) -> str:
    """Normalizes and truncates a name. If that changes it, a hash of the original keeps the key unique."""
    tidy = " ".join(name.split())
    if tidy == name and 0 < len(name) <= NAME_LENGTH:
        return name
    return f"{shorten(tidy, NAME_LENGTH - 12)} #{fingerprint(name)}".lstrip()
