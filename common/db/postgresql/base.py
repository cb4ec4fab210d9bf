"""Django's backend, made to fail quickly while the server is down and to recover as soon as it is back."""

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


class DatabaseWrapper(base.DatabaseWrapper):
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
