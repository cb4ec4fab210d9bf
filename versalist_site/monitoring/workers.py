"""Worker heartbeats. Each is an entry in the database's cache table that expires after one lease period."""

import contextlib
import logging
import time
import uuid
from collections.abc import Iterator

from django.conf import settings
from django.core.cache import cache
from django.db import Error as DatabaseError
from django.db import connection, transaction
from django.utils import timezone

from runs import hooks
from runs.models import Run
from versalist_site.monitoring.logs import log_uncaught_errors

logger = logging.getLogger(__name__)

_PREFIX = "worker:"


@contextlib.contextmanager
def monitored_worker() -> Iterator[None]:
    """Sends heartbeats while the block runs, and logs the worker's start, its stop and each finished run."""
    key, due = _PREFIX + uuid.uuid4().hex, 0.0

    def heartbeat() -> None:
        nonlocal due
        if time.monotonic() >= due:
            # One second more, because the cache table rounds expiry times down.
            cache.set(key, True, settings.LEASE_SECONDS + 1)
            due = time.monotonic() + settings.LEASE_SECONDS / 4

    log_uncaught_errors()
    hooks.housekeeping.insert(0, heartbeat)
    hooks.run_finished.append(_log_end)
    logger.info("worker started")
    yield
    with contextlib.suppress(DatabaseError):
        cache.delete(key)
    logger.info("worker stopped")


def live_workers() -> int:
    """Raw SQL: Django's cache cannot list keys, and its reads delete expired entries."""
    table, now = settings.CACHES["default"]["LOCATION"], connection.ops.adapt_datetimefield_value(timezone.now())
    with connection.cursor() as cursor:
        query = f"SELECT count(*) FROM {table} WHERE expires > %s AND cache_key LIKE %s"
        cursor.execute(query, [now, cache.make_key(f"{_PREFIX}%")])
        return cursor.fetchone()[0]


def _log_end(run: Run) -> None:
    fields = {"run_id": run.id, "status": run.status, "steps": run.step_count, "scored_steps": run.scored_step_count}
    transaction.on_commit(lambda: logger.info("run ended", extra={"fields": fields}))
