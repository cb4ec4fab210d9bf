"""Makes sure that deleted text leaves SQLite's write-ahead log too."""

import time
from pathlib import Path

from django.conf import settings
from django.db import connection, transaction

_TRIES, _PAUSE_MS = 4, 25


def erase_on_commit() -> None:
    """SQLite overwrites deleted rows, but the write-ahead log keeps the old pages until it is truncated."""
    if connection.vendor == "sqlite":
        transaction.on_commit(_erase, robust=True)


def finish_erasing() -> None:
    """Does what had to wait for a reader, such as a backup or another program."""
    if connection.vendor == "sqlite" and _reminder().exists():
        _erase()


def _erase() -> None:
    # Removed first, so that one left meanwhile for a later deletion stays.
    _reminder().unlink(missing_ok=True)
    is_done = False
    try:
        is_done = any(_empty_journal() for _ in range(_TRIES))
    finally:
        if not is_done:
            _reminder().touch()


def _empty_journal() -> bool:
    """Truncating blocks every writer while it waits for readers, so a passive checkpoint looks for them first."""
    with connection.cursor() as cursor:
        is_busy, pages, copied = cursor.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
        if is_busy or copied < pages:
            time.sleep(_PAUSE_MS / 1000)
            return False
        (usual_wait,) = cursor.execute("PRAGMA busy_timeout").fetchone()
        cursor.execute(f"PRAGMA busy_timeout = {_PAUSE_MS}")
        try:
            is_busy, *_ = cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        finally:
            cursor.execute(f"PRAGMA busy_timeout = {usual_wait}")
    return not is_busy


def _reminder() -> Path:
    return settings.DATA_DIR / "erasure.due"
