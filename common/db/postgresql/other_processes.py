"""What the processes on one PostgreSQL database learn of each other, from its list of sessions."""

import contextlib
import logging
import threading
import time
from collections.abc import Iterator
from typing import Any

import psycopg
from django.conf import settings
from django.db import connection
from django.utils.crypto import salted_hmac

from common import keys
from common.db.postgresql.base import APPLICATION, is_behind_pooler
from versalist.errors import Refusal

logger = logging.getLogger(__name__)

_WATCH_SECONDS = 2
# Behind a pooler, a process is in the list only while it runs a statement. So its watcher shows itself for a moment
# at short intervals, and a process that looks for others keeps looking for longer than one interval.
_SHOWN_SECONDS, _HIDDEN_SECONDS, _LOOKING_SECONDS = 0.1, 0.4, 0.8
# If this changed, a process of another release would seem to have other keys.
_SALT = "versalist.web.postgresql.peers"
_WATCHER = f"{APPLICATION} watcher"
_OURS = "FROM pg_stat_activity WHERE datname = current_database() AND usename = current_user"
# idle_in_transaction_session_timeout would miss a process that stalls within a COPY, and end one that harms nobody.
_END_STALLED = f"""
    SELECT pid, pg_terminate_backend(pid) {_OURS} AND application_name = %s AND wait_event_type = 'Client'
    AND xact_start IS NOT NULL AND state_change < now() - make_interval(secs => %s)
    AND pid IN (SELECT unnest(pg_blocking_pids(pid)) {_OURS} AND wait_event_type = 'Lock')
"""


@contextlib.contextmanager
def advisory_lock(key: int) -> Iterator[None]:
    """Held by a transaction, since a pooler would pass a session's lock on to other clients."""
    # Not from the pool, which would wait out its timeout and hide why it cannot connect.
    parameters: dict[str, Any] = connection.get_connection_params() | {"prepare_threshold": None}
    with connection.wrap_database_errors, psycopg.connect(**parameters) as holder:
        # To wait in the database would take up a pooler's sessions, and make the holder look stalled.
        while holder.execute(f"SELECT pg_try_advisory_xact_lock({key})").fetchone() != (True,):
            holder.rollback()
            time.sleep(0.1)
        holder.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
        yield


def has_other_users() -> bool:
    # A server that has just stopped is listed for a moment longer.
    deadline = time.monotonic() + 1
    while (others := _other_applications()) and time.monotonic() < deadline:
        time.sleep(0.1)
    return bool(others)


def _other_applications() -> set[str]:
    others = f"SELECT application_name {_OURS} AND backend_type = 'client backend' AND pid <> pg_backend_pid()"
    with connection.cursor() as cursor:
        if not is_behind_pooler(connection.connection):
            return {name for (name,) in cursor.execute(others)}
        names, deadline = set[str](), time.monotonic() + _LOOKING_SECONDS
        while time.monotonic() < deadline:
            # An idle session is the pooler's own, and still has the name of its last client.
            names.update(name for (name,) in cursor.execute(f"{others} AND state <> 'idle'"))
            time.sleep(_SHOWN_SECONDS / 4)
        return names


def require_same_keys() -> None:
    """A process that made keys of its own would fail the others' runs, and store secrets that they cannot read."""
    names = [name for name in _other_applications() if name.startswith(_WATCHER)]
    secret_digest, *key_digests = _key_digests()
    for their_secret, their_key in (name.split()[-2:] for name in names):
        if their_secret != secret_digest or their_key not in key_digests:
            raise Refusal(
                "Another Versalist process uses this database with other keys. "
                f"Give all of them the same {keys.SESSIONS}, {keys.ENCRYPTION} and {keys.SIGNING}.",
                code="KEYS_DIFFER",
            )


def watch_in_background() -> None:
    """Ends the transaction of a process that has been silent for a whole lease while others wait for its locks."""
    # Not from the pool, whose connections may all be among those that wait.
    threading.Thread(target=_watch, args=(connection.get_connection_params(),), name="watcher", daemon=True).start()


def _watch(parameters: dict[str, Any]) -> None:
    application = parameters["application_name"]
    parameters |= {"autocommit": True, "prepare_threshold": None}
    while True:
        parameters["application_name"] = " ".join([_WATCHER, *_key_digests()[:2]])
        with contextlib.suppress(psycopg.Error), psycopg.connect(**parameters) as database:
            must_show_itself = is_behind_pooler(database)
            while True:
                for pid, _ in database.execute(_END_STALLED, [application, settings.LEASE_SECONDS]):
                    logger.warning("Database session %d stalled while it held a lock, and was ended.", pid)
                if must_show_itself:
                    database.execute("SELECT pg_sleep(%s)", [_SHOWN_SECONDS])
                time.sleep(_HIDDEN_SECONDS if must_show_itself else _WATCH_SECONDS)
        time.sleep(_WATCH_SECONDS)


def _key_digests() -> list[str]:
    """Of the secret key, then of each encryption key. A watcher shows them to others in its `application_name`."""
    written = ["", *keys.secret(keys.ENCRYPTION).split(",")]
    return [salted_hmac(_SALT, each.strip(), algorithm="sha256").hexdigest()[:12] for each in written]
