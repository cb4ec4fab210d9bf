import logging
from collections.abc import Callable
from typing import TypeVar

from common.db.connections import return_connection
from common.db.outages import outage_behind
from runs.engine.shutdown import giving_up

logger = logging.getLogger(__name__)

Result = TypeVar("Result")
RETRY_SECONDS = 1


class DatabaseRetry:
    """Repeats a job's work on the database for as long as that is away or full, since answers have been paid for."""

    def __init__(self, subject: object) -> None:
        self._subject = subject
        self.is_waiting = False

    def __call__(self, work: Callable[[], Result]) -> Result:
        """The work must be safe to repeat: a commit may have succeeded without our hearing of it."""
        while True:
            try:
                result = work()
            except Exception as error:
                if not (outage := outage_behind(error)) or giving_up.is_set():
                    raise
                if not self.is_waiting:
                    logger.warning("Run %s waits for the database (%s).", self._subject, outage.code)
                self.is_waiting = True
            else:
                self.is_waiting = False
                return result
            finally:
                return_connection()
            giving_up.wait(RETRY_SECONDS)
