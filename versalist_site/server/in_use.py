"""A file lock that stops a restore or a move from running at the same time as a server or worker."""

import fcntl
import os
from pathlib import Path

from django.conf import settings
from django.db import connection

from versalist.errors import Conflict


def mark_in_use() -> None:
    """Holds the shared lock until this process exits. Waits for a restore or a move in progress."""
    fcntl.flock(_open_lock(), fcntl.LOCK_SH)


def is_in_use_here() -> bool:
    if not _lock_file().exists():
        return False
    with _lock_file().open("r+") as lock:
        return not _try_exclusive_lock(lock.fileno())


def require_exclusive_use() -> None:
    """Holds the exclusive lock until this process exits. Raises Conflict if a server or worker is running."""
    if not _try_exclusive_lock(_open_lock()):
        raise Conflict(f"A server or a worker is running on {settings.DATA_DIR}. Stop it first.", code="IN_USE")
    if connection.vendor == "postgresql":
        from common.db.postgresql.other_processes import has_other_users

        if has_other_users():
            raise Conflict("The database has other connections. Stop every server and worker first.", code="IN_USE")


def _lock_file() -> Path:
    return settings.DATA_DIR / "in-use.lock"


def _open_lock() -> int:
    settings.DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
    return os.open(_lock_file(), os.O_RDWR | os.O_CREAT, 0o600)


def _try_exclusive_lock(lock: int) -> bool:
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
