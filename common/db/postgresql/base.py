"""Django's backend, made to recover as soon as a server that was down is back, and to work through a pooler."""

import threading
import time
from typing import Any

import psycopg
from django.db.backends.postgresql import base
from psycopg_pool import PoolTimeout

APPLICATION = "versalist"
_BUSY_POOL_SECONDS = 30
# Keepalives detect a server that vanished without closing the connection. `DATABASE_URL` can override these.
_CONNECTION = {
    "application_name": APPLICATION,
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 25_000,
}
_probe_lock = threading.Lock()


def is_behind_pooler(database: psycopg.Connection[Any]) -> bool:
    """A pooler such as PgBouncer may give each transaction another session. It greets a client with a made-up pid."""
    return database.execute("SELECT pg_backend_pid()").fetchone() != (database.info.backend_pid,)


class DatabaseWrapper(base.DatabaseWrapper):
    # Shared by every thread's wrapper, and known once there is a connection.
    behind_pooler = False

    def _configure_connection(self, connection: psycopg.Connection[Any]) -> bool:
        DatabaseWrapper.behind_pooler = is_behind_pooler(connection)
        if self.behind_pooler:
            connection.prepare_threshold = None
        return super()._configure_connection(connection)  # type: ignore[misc]

    def chunked_cursor(self) -> Any:
        """A cursor on the server belongs to a session, which behind a pooler is ours only within a transaction."""
        self.ensure_connection()
        return self.cursor() if self.behind_pooler and not self.in_atomic_block else super().chunked_cursor()

    def get_connection_params(self) -> dict[str, Any]:
        return _CONNECTION | super().get_connection_params()

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        deadline = time.monotonic() + _BUSY_POOL_SECONDS
        while True:
            try:
                return super().get_new_connection(conn_params)
            except PoolTimeout:
                if time.monotonic() > deadline:
                    raise
            # A direct connection raises if the server is down. One thread probes at a time, to spare connections.
            with _probe_lock:
                psycopg.connect(**conn_params).close()
            # After a restart the pool holds dead connections, and would pause between finding each.
            self.pool.check()  # type: ignore[attr-defined]
