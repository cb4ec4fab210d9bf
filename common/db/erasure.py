"""Makes sure that deleted text leaves SQLite's write-ahead log too."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress

from django.conf import settings
from django.db import connection, transaction


def erase_on_commit() -> None:
    """SQLite overwrites deleted rows, but the write-ahead log keeps the old pages until it is truncated."""
    if connection.vendor == "sqlite":
        transaction.on_commit(_empty_journal, robust=True)


@contextmanager
def long_read() -> Iterator[None]:
    """Defers truncating the log until this read ends, since it would block every writer while it waits for readers."""
    try:
        with _journal_lock(fcntl.LOCK_EX) if connection.vendor == "sqlite" else nullcontext():
            yield
    finally:
        erase_on_commit()


def _empty_journal() -> None:
    with suppress(BlockingIOError), _journal_lock(fcntl.LOCK_SH | fcntl.LOCK_NB), connection.cursor() as cursor:
        cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")


@contextmanager
def _journal_lock(mode: int) -> Iterator[None]:
    with (settings.DATA_DIR / "journal.lock").open("a+") as lock:
        fcntl.flock(lock, mode)
        yield
