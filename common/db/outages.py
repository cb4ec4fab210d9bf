"""Recognizes errors that a retry can mend: the database is down, busy or out of space."""

import errno
import sqlite3

from django.db import InterfaceError, OperationalError

from versalist.errors import Refusal

_NO_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_POSTGRESQL_FULL = "53100"
# Connection, deadlock, resources, shutdown, input and output, a lock or transaction that timed out, a standby.
_POSTGRESQL_UNAVAILABLE = ("08", "40", "53", "57", "58", "55P03", "25P03", "25006")
_SQLITE_FULL = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)
_SQLITE_UNAVAILABLE = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY)


def outage_behind(error: BaseException | None) -> Refusal | None:
    """Follows the chain of causes, since a failed rollback hides the first error."""
    is_unavailable = False
    while error:
        sqlstate, sqlite_code = getattr(error, "sqlstate", None) or "", getattr(error, "sqlite_errorcode", 0) & 0xFF
        if sqlstate == _POSTGRESQL_FULL or sqlite_code in _SQLITE_FULL or getattr(error, "errno", 0) in _NO_SPACE:
            message = "The server's disk is full or cannot be written to. Try again once its operator has made room."
            return Refusal(message, code="STORAGE_FULL", status=503)
        is_unavailable |= (
            sqlstate.startswith(_POSTGRESQL_UNAVAILABLE)
            or sqlite_code in _SQLITE_UNAVAILABLE
            or _is_lost_connection(error)
        )
        error = error.__cause__ or error.__context__
    message = "The server cannot use its database just now. Try again in a moment."
    return Refusal(message, code="DATABASE_UNAVAILABLE", status=503) if is_unavailable else None


def _is_lost_connection(error: BaseException) -> bool:
    """An error that psycopg raised itself, and no server sent, has no SQLSTATE."""
    return isinstance(error, OperationalError | InterfaceError) and getattr(error.__cause__, "sqlstate", "") is None
