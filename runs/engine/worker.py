"""The worker's process: one thread takes tasks, each job gets a thread, and another does the housekeeping.

huey's own consumer would keep a polling thread for each job that might run, and does periodic work once a minute.
"""

import logging
import os
import signal
import threading
import time
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import connection

from common.db.connections import return_connection
from runs import hooks
from runs.engine.provider_slots import delete_expired_slots
from runs.engine.queue import Due, requeue_due_runs, take_task
from runs.engine.shutdown import draining, giving_up
from runs.recording.spending import delete_old_reservations

logger = logging.getLogger(__name__)

POLL_SECONDS = 0.05
# After taking a run, a worker pauses this long per running job, so that a less busy worker takes the next one.
YIELD_SECONDS = 0.003
HOUSEKEEPING_SECONDS = 2
# Together they are within the 10 s that Docker gives a container to stop.
CALLS_GRACE_SECONDS, STORING_GRACE_SECONDS = 5, 4


def work_until_stopped() -> None:
    """Runs jobs until SIGTERM or SIGINT, then stores finished trials and releases the leases."""
    signalled: list[int] = []
    for number in (signal.SIGTERM, signal.SIGINT):
        # Not an Event: setting one takes a lock, which the thread that the handler interrupts may hold.
        signal.signal(number, lambda number, _: signalled.append(number))
    jobs = _Jobs()
    for work in (jobs.take_until_stopped, _do_housekeeping):
        threading.Thread(target=work, daemon=True).start()
    while not signalled:
        time.sleep(0.1)
    draining.set()
    jobs.wait(CALLS_GRACE_SECONDS)
    giving_up.set()
    if not jobs.wait(STORING_GRACE_SECONDS):
        logger.warning("Some runs could not be handed back. They resume when their leases end.")
        # Python would wait for their threads.
        os._exit(1)


class _Jobs:
    def __init__(self) -> None:
        self._running: dict[UUID, Due] = {}
        self._changed = threading.Condition()

    def take_until_stopped(self) -> None:
        pause, is_failing = 0.0, False
        while not draining.wait(pause):
            try:
                pause = YIELD_SECONDS * len(self._running) if self._take_one() else POLL_SECONDS
                is_failing = False
            except Exception as error:
                if not is_failing:
                    logger.warning("Looking for runs failed with %s, and is tried again.", type(error).__name__)
                pause, is_failing = 1, True

    def _take_one(self) -> bool:
        for is_background in (False, True):
            with self._changed:
                held = sum(job.is_background == is_background for job in self._running.values())
            if held < settings.CONCURRENT_RUNS and (task := take_task(is_background)):
                self._start(task)
                return True
        return False

    def _start(self, task: Any) -> None:
        due = Due(*task.args)
        with self._changed:
            # After an outage, a run may be queued again while this worker's job for it is still storing its answers.
            if due.job_id not in self._running and not draining.is_set():
                threading.Thread(target=self._execute, args=(task, due), daemon=True).start()
                self._running[due.job_id] = due

    def _execute(self, task: Any, due: Due) -> None:
        try:
            task.execute()
        except Exception as error:
            logger.warning(
                "Run %s was left with %s, and resumes when its lease ends.", due.run_id, type(error).__name__
            )
        finally:
            with self._changed:
                del self._running[due.job_id]
                self._changed.notify_all()
            connection.close()

    def wait(self, seconds: float) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: not self._running, seconds)


def _do_housekeeping() -> None:
    """Every worker runs these tasks, so each must be safe to run in several processes at once."""
    while not draining.is_set():
        for task in (requeue_due_runs, delete_expired_slots, delete_old_reservations, *hooks.housekeeping):
            try:
                task()
            except Exception as error:
                logger.warning("%s failed with %s, and is tried again.", task.__name__, type(error).__name__)
        return_connection()
        draining.wait(HOUSEKEEPING_SECONDS)
