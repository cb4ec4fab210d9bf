"""Tells a database that is away or out of space, which passes, from a fault of our own, which does not."""

import errno
import sqlite3

from django.db import InterfaceError, OperationalError

from versalist.errors import Refusal

_NO_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_POSTGRESQL_FULL = "53100"
# Connection, deadlock, resources, shutdown, input and output, a lock or transaction that timed out, a standby.
_POSTGRESQL_AWAY = ("08", "40", "53", "57", "58", "55P03", "25P03", "25006")
_SQLITE_FULL = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)
_SQLITE_AWAY = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY)


def outage_behind(error: BaseException | None) -> Refusal | None:
    """Looks at what led to the error too: a rollback that fails hides the reason for it."""
    is_away = False
    while error:
        sqlstate, sqlite_code = getattr(error, "sqlstate", None) or "", getattr(error, "sqlite_errorcode", 0) & 0xFF
        if sqlstate == _POSTGRESQL_FULL or sqlite_code in _SQLITE_FULL or getattr(error, "errno", 0) in _NO_SPACE:
            message = "The server's disk is full or cannot be written to. Try again once its operator has made room."
            return Refusal(message, code="STORAGE_FULL", status=503)
        is_away |= sqlstate.startswith(_POSTGRESQL_AWAY) or sqlite_code in _SQLITE_AWAY or _is_lost_connection(error)
        error = error.__cause__ or error.__context__
    message = "The server cannot use its database just now. Try again in a moment."
    return Refusal(message, code="DATABASE_UNAVAILABLE", status=503) if is_away else None


def _is_lost_connection(error: BaseException) -> bool:
    """psycopg's own errors have no state, since no server sent them."""
    return isinstance(error, OperationalError | InterfaceError) and getattr(error.__cause__, "sqlstate", "") is None
