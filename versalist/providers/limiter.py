import asyncio
import threading
import time
from collections import Counter, deque
from collections.abc import AsyncIterator, Hashable
from concurrent.futures import Future
from contextlib import asynccontextmanager


class Limiter:
    """Limits concurrency across threads and event loops, and lowers the limit when a provider is overloaded.

    A free slot goes to the group that holds the fewest, so that a sweep's many runs share evenly with a single run.
    """

    def __init__(self, slots: int = 0) -> None:
        self._lock = threading.Lock()
        self._granted = slots
        self._ceiling = self._granted_until = float("inf")
        self._paused_until = self._decreased_at = 0.0
        self._holding: Counter[Hashable] = Counter()
        self._waiting: dict[Hashable, deque[Future[None]]] = {}

    @property
    def in_use(self) -> int:
        """The slots granted, or those still held if that is more. This many cannot be released yet."""
        with self._lock:
            return max(self._granted, self._holding.total())

    def grant(self, slots: int, until: float) -> None:
        with self._lock:
            self._granted, self._granted_until = slots, until
            self._admit()

    @asynccontextmanager
    async def slot(self, group: Hashable = None) -> AsyncIterator[None]:
        waiter: Future[None] = Future()
        with self._lock:
            self._waiting.setdefault(group, deque()).append(waiter)
            self._admit()
        try:
            if not waiter.done():
                await asyncio.wrap_future(waiter)
            while (pause := self._paused_until - time.monotonic()) > 0:
                await asyncio.sleep(pause)
            yield
        finally:
            with self._lock:
                # cancel() fails only if the slot was granted, and then it must be released.
                if not waiter.cancel():
                    self._holding -= Counter([group])
                    self._admit()

    def pause(self, seconds: float) -> None:
        """Retry-After applies to the API key, so it delays every call."""
        self._paused_until = max(self._paused_until, time.monotonic() + seconds)

    def decrease(self, call_started: float) -> None:
        """Halves the concurrency. Calls that started before the last halving do not halve it again."""
        if call_started >= self._decreased_at:
            self._ceiling = max(1, min(self._ceiling, self._granted) / 2)
            self._decreased_at = time.monotonic()

    def increase(self) -> None:
        self._ceiling += 1 / self._ceiling

    def _admit(self) -> None:
        if time.monotonic() > self._granted_until:
            return
        while self._waiting and self._holding.total() + 1 <= min(self._granted, self._ceiling):
            group = min(self._waiting, key=self._holding.__getitem__)
            # Re-insert the group at the end, so that ties are served round-robin.
            queue = self._waiting.pop(group)
            waiter = queue.popleft()
            if queue:
                self._waiting[group] = queue
            if waiter.set_running_or_notify_cancel():
                self._holding[group] += 1
                waiter.set_result(None)
