import asyncio
from collections.abc import Sequence


class Alternation:
    """Makes a comparison's two runs start trials alternately, so that a slow provider delays both equally."""

    def __init__(self, jobs: Sequence[object]) -> None:
        self._own = {job: asyncio.Semaphore(index == 0) for index, job in enumerate(jobs)}
        self._next = dict(zip(jobs, [*jobs[1:], *jobs[:1]], strict=True))

    async def take(self, job: object) -> None:
        await self._own[job].acquire()
        self._own[self._next[job]].release()

    def end(self) -> None:
        """Call it when one job has no more trials to start, so that the other stops waiting for it."""
        self._next = {job: job for job in self._next}
        for turn in self._own.values():
            turn.release()
