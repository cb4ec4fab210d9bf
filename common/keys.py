"""The server's keys. They are read anew when their file changes, so a rotation needs no restart."""

import json
import os
from functools import lru_cache
from pathlib import Path

from django.conf import settings

from common.encryption import Keyring
from versalist.errors import Refusal
from versalist.utils.private_files import write_private

SESSIONS = "VERSALIST_SECRET_KEY"
ENCRYPTION = "VERSALIST_ENCRYPTION_KEYS"
SIGNING = "VERSALIST_SIGNING_KEYS"
FILE_NAME = "secrets.json"


class KeyUnavailable(Refusal):
    status = 503
    code = "ENCRYPTION_KEY_UNAVAILABLE"


def secret(name: str) -> str:
    """From the environment, or else from the data folder. Empty where neither has it."""
    return os.environ.get(name) or in_file().get(name, "")


def missing() -> list[str]:
    """The names of the required keys that are not set."""
    return [name for name in (SESSIONS, ENCRYPTION) if not secret(name)]


def in_file() -> dict[str, str]:
    try:
        return _stored(file(), file().stat().st_mtime_ns)
    except FileNotFoundError:
        return {}


def store(secrets: dict[str, str]) -> None:
    write_private(file(), json.dumps(secrets), replace=True)


def add_key(name: str, key: str) -> None:
    """The new key goes first, and is used from now on. Older keys stay, to decrypt or verify what they made."""
    stored = json.loads(file().read_bytes())
    stored[name] = ",".join(filter(None, (key, stored.get(name))))
    store(stored)


def keyring() -> Keyring:
    if not (keys := secret(ENCRYPTION)):
        raise KeyUnavailable(f"This server has no encryption key. Restore {file()}.")
    return _keyring(keys)


def file() -> Path:
    return settings.DATA_DIR / FILE_NAME


@lru_cache(maxsize=1)
def _stored(path: Path, changed_ns: int) -> dict[str, str]:
    return json.loads(path.read_bytes())


_keyring = lru_cache(maxsize=1)(Keyring)
