"""Django's backend, made to fail quickly while the server is away and to recover as soon as it is back."""

import threading
import time
from typing import Any

import psycopg
from django.db.backends.postgresql import base
from psycopg_pool import PoolTimeout

APPLICATION = "versalist"
_BUSY_POOL_SECONDS = 30
# A machine that vanishes closes no connection. `DATABASE_URL` may set each of these otherwise.
_CONNECTION = {
    "application_name": APPLICATION,
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 25_000,
}
_looking = threading.Lock()


class DatabaseWrapper(base.DatabaseWrapper):
    # Set around the queries of `common.db.prepared`.
    keeps_plans = False

    def get_connection_params(self) -> dict[str, Any]:
        # The threshold affects only cursors that bind on the server, which Django's usual ones do not.
        return _CONNECTION | super().get_connection_params() | {"prepare_threshold": 0}

    def create_cursor(self, name: str | None = None) -> Any:
        if self.keeps_plans:
            return base.ServerBindingCursor(self.connection)  # type: ignore[attr-defined]
        return super().create_cursor(name)

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        deadline = time.monotonic() + _BUSY_POOL_SECONDS
        while True:
            try:
                return super().get_new_connection(conn_params)
            except PoolTimeout:
                if time.monotonic() > deadline:
                    raise
            # One thread at a time, so that a busy process does not use up the server's connections.
            with _looking:
                psycopg.connect(**conn_params).close()
            # After a restart the pool holds dead connections, and would pause between finding each.
            self.pool.check()  # type: ignore[attr-defined]
