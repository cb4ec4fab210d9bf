import logging
from collections.abc import Callable
from typing import TypeVar
from uuid import UUID

from common.db.connections import return_connection
from common.db.outages import outage_behind
from runs.engine.shutdown import giving_up

logger = logging.getLogger(__name__)

Result = TypeVar("Result")
RETRY_SECONDS = 1


class DatabaseRetry:
    """Retries a job's database work while the database is down or full, so that paid answers are not lost."""

    def __init__(self, run_id: UUID) -> None:
        self._run_id = run_id
        self.is_waiting = False

    def __call__(self, work: Callable[[], Result]) -> Result:
        """The work must be safe to repeat: a commit can succeed and its reply be lost."""
        while True:
            try:
                result = work()
            except Exception as error:
                if not (outage := outage_behind(error)) or giving_up.is_set():
                    raise
                if not self.is_waiting:
                    logger.warning("Run %s waits for the database (%s).", self._run_id, outage.code)
                self.is_waiting = True
            else:
                self.is_waiting = False
                return result
            finally:
                return_connection()
            giving_up.wait(RETRY_SECONDS)
