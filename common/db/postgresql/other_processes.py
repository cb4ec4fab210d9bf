"""What the processes on one PostgreSQL database learn of each other, from its list of sessions."""

import contextlib
import logging
import threading
import time
from typing import Any

import psycopg
from django.conf import settings
from django.db import connection
from django.utils.crypto import salted_hmac

from common import keys
from common.db.postgresql.base import APPLICATION
from versalist.errors import Refusal

logger = logging.getLogger(__name__)

_WATCH_SECONDS = 2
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


def require_same_keys() -> None:
    """A process that made keys of its own would fail the others' runs, and store secrets that they cannot read."""
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT application_name {_OURS} AND starts_with(application_name, %s)", [_WATCHER])
        names = [name for (name,) in cursor.fetchall()]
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
    while True:
        parameters |= {"application_name": " ".join([_WATCHER, *_key_digests()[:2]]), "autocommit": True}
        with contextlib.suppress(psycopg.Error), psycopg.connect(**parameters) as database:
            while True:
                for pid, _ in database.execute(_END_STALLED, [application, settings.LEASE_SECONDS]):
                    logger.warning("Database session %d stalled while it held a lock, and was ended.", pid)
                time.sleep(_WATCH_SECONDS)
        time.sleep(_WATCH_SECONDS)


def _key_digests() -> list[str]:
    """Of the secret key, then of each encryption key. A watcher shows them to others in its `application_name`."""
    written = ["", *keys.secret(keys.ENCRYPTION).split(",")]
    return [salted_hmac(_SALT, each.strip(), algorithm="sha256").hexdigest()[:12] for each in written]
