"""Lets a few requests work at once, however many threads are waiting for their clients."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from queue import SimpleQueue

from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.db.backends.base.base import BaseDatabaseWrapper


class Turns:
    """Each turn comes with a database connection, so threads need none of their own. They go in order of asking."""

    def __init__(self, count: int) -> None:
        self._free = [connections.create_connection(DEFAULT_DB_ALIAS) for _ in range(count)]
        for database in self._free:
            database.inc_thread_sharing()
        self._waiting: deque[SimpleQueue[BaseDatabaseWrapper]] = deque()
        self._lock = threading.Lock()

    @contextmanager
    def taken(self) -> Iterator[None]:
        self._take()
        try:
            yield
        finally:
            self._give()

    @contextmanager
    def given_up(self) -> Iterator[None]:
        """For a wait. The request may go on with another connection, so it must have no cursor open."""
        if connection.in_atomic_block:
            raise RuntimeError("A transaction may not wait for a client.")
        self._give()
        try:
            yield
        finally:
            self._take()

    def _take(self) -> None:
        handed: SimpleQueue[BaseDatabaseWrapper] = SimpleQueue()
        with self._lock:
            if self._free:
                # The one used last has the warmest cache.
                handed.put(self._free.pop())
            else:
                self._waiting.append(handed)
        connections[DEFAULT_DB_ALIAS] = handed.get()

    def _give(self) -> None:
        database = connections[DEFAULT_DB_ALIAS]
        del connections[DEFAULT_DB_ALIAS]
        with self._lock:
            if self._waiting:
                self._waiting.popleft().put(database)
            else:
                self._free.append(database)
