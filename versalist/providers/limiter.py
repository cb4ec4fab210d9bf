import asyncio
import threading
import time
from collections import Counter, deque
from collections.abc import AsyncIterator, Hashable
from concurrent.futures import Future
from contextlib import asynccontextmanager


class Limiter:
    """Limits how much goes on at once, over any threads' event loops, and eases off when a provider is overloaded.

    A free slot goes to the group that holds the fewest, so that a sweep's many runs count as one beside a single run.
    """

    def __init__(self, slots: int = 0) -> None:
        self._lock = threading.Lock()
        self._granted = slots
        self._ceiling = self._granted_until = float("inf")
        self._paused_until = self._eased_at = 0.0
        self._holding: Counter[Hashable] = Counter()
        self._waiting: dict[Hashable, deque[Future[None]]] = {}

    @property
    def in_use(self) -> int:
        """What may still be in use, and so cannot yet be given back."""
        with self._lock:
            return max(self._granted, self._holding.total())

    def grant(self, slots: int, until: float) -> None:
        with self._lock:
            self._granted, self._granted_until = slots, until
            self._admit()

    @asynccontextmanager
    async def slot(self, group: Hashable = None) -> AsyncIterator[None]:
        turn: Future[None] = Future()
        with self._lock:
            self._waiting.setdefault(group, deque()).append(turn)
            self._admit()
        try:
            if not turn.done():
                await asyncio.wrap_future(turn)
            while (pause := self._paused_until - time.monotonic()) > 0:
                await asyncio.sleep(pause)
            yield
        finally:
            with self._lock:
                # A turn that can still be cancelled was never given.
                if not turn.cancel():
                    self._holding -= Counter([group])
                    self._admit()

    def pause(self, seconds: float) -> None:
        """Retry-After speaks for the key, so no call goes out before it has passed."""
        self._paused_until = max(self._paused_until, time.monotonic() + seconds)

    def ease_off(self, call_started: float) -> None:
        """Halves the calls at once. Calls that were already under way then do not halve it again."""
        if call_started >= self._eased_at:
            self._ceiling = max(1, min(self._ceiling, self._granted) / 2)
            self._eased_at = time.monotonic()

    def speed_up(self) -> None:
        self._ceiling += 1 / self._ceiling

    def _admit(self) -> None:
        if time.monotonic() > self._granted_until:
            return
        while self._waiting and self._holding.total() + 1 <= min(self._granted, self._ceiling):
            group = min(self._waiting, key=self._holding.__getitem__)
            # Taken out and put back, so that among equals it goes last.
            queue = self._waiting.pop(group)
            turn = queue.popleft()
            if queue:
                self._waiting[group] = queue
            if turn.set_running_or_notify_cancel():
                self._holding[group] += 1
                turn.set_result(None)
