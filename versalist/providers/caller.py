"""Calls one model: waits for a slot, retries, and records a trace event for each attempt."""

import asyncio
import random
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace

from versalist.providers.calls import CallFailed, Prompt, Reply
from versalist.providers.client import ChatClient
from versalist.providers.limiter import Limiter
from versalist.providers.prices import Price
from versalist.records import Cause, EventRecord, EventType, Usage
from versalist.utils.hashing import keyed_digest

ATTEMPTS = 3
FIRST_BACKOFF_SECONDS = 0.5
# Some providers answer a bad key with 400, as for a bad case. After this many failures and no reply, probe the model.
PROBE_AFTER_FAILURES = 40


class NotStarted(Exception):
    """`may_start` returned False before a trial's first call."""


def new_span_id() -> str:
    return random.randbytes(8).hex()


@dataclass(slots=True)
class TrialTrace:
    """Collects the trace events of one trial, under one parent span."""

    span_id: str = field(default_factory=new_span_id)
    events: list[EventRecord] = field(default_factory=list)


@dataclass(slots=True)
class Caller:
    model_id: str
    client: ChatClient
    limiter: Limiter
    price: Price | None
    timeout_seconds: float
    digest_key: bytes
    owner_id: str
    # The limiter shares its slots fairly among groups.
    group: Hashable = None
    # Checked after a trial's first call gets its slot, since the wait may be long.
    may_start: Callable[[], bool] = lambda: True
    probe_after_failures: int = PROBE_AFTER_FAILURES
    spent_usd: float = 0
    _has_answered: bool = False
    _failures: int = 0
    _probe_failed: bool = False
    _probing: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def ask(self, prompt: Prompt, kind: EventType, trace: TrialTrace) -> Reply:
        attempt = 1
        while True:
            try:
                async with self.limiter.slot(self.group):
                    if not (trace.events or self.may_start()):
                        raise NotStarted
                    return await self._attempt(prompt, kind, trace, attempt)
            except CallFailed as failure:
                if not failure.retryable or attempt == ATTEMPTS:
                    failure.breaks_every_call |= await self._fails_every_call(failure, prompt.model)
                    raise
                if failure.retry_after is None:
                    await asyncio.sleep(FIRST_BACKOFF_SECONDS * 2 ** (attempt - 1) * random.uniform(0.75, 1.25))
            attempt += 1

    async def _attempt(self, prompt: Prompt, kind: EventType, trace: TrialTrace, attempt: int) -> Reply:
        event = EventRecord(kind, new_span_id(), time.time_ns() // 1000, None, parent_span_id=trace.span_id)
        event.attempt, event.model = attempt, self.model_id
        texts = [each["content"] for each in prompt.messages]
        event.input_bytes = sum(len(text.encode()) for text in [prompt.system or "", *texts])
        trace.events.append(event)
        started = time.monotonic()
        try:
            reply = await self.client.ask(prompt, seconds=self.timeout_seconds)
        except CallFailed as failure:
            event.ok, event.cause, event.http_status = False, failure.cause, failure.http_status
            event.usage = self._charge(failure.usage)
            if failure.retry_after:
                self.limiter.pause(failure.retry_after)
            if failure.cause == Cause.TIMEOUT or failure.http_status == 429:
                self.limiter.decrease(started)
            raise
        finally:
            event.latency_ms = round((time.monotonic() - started) * 1000, 3)
            # Include the owner: otherwise equal digests would show a teammate that an output matched their own.
            event.input_digest = keyed_digest(self.digest_key, [self.owner_id, prompt.system, *texts])
        self._has_answered = True
        self.limiter.increase()
        event.usage, event.output_bytes = self._charge(reply.usage), len(reply.text.encode())
        # Include the input: otherwise a known answer to one case would reveal the same output on another.
        event.output_digest = keyed_digest(self.digest_key, [event.input_digest, reply.text])
        return reply

    def _charge(self, usage: Usage) -> Usage:
        cost = self.price.cost(usage) if self.price else None
        self.spent_usd += cost or 0
        return usage if cost is None else replace(usage, cost_usd=cost)

    async def _fails_every_call(self, failure: CallFailed, model: str) -> bool:
        """Probes a model that has never replied. A 403 probes at once: it may be about the key or about one case."""
        if (
            self._has_answered
            or failure.breaks_every_call
            or failure.cause not in (Cause.PROVIDER_ERROR, Cause.TIMEOUT)
        ):
            return False
        self._failures += 1
        if self._failures < self.probe_after_failures and failure.http_status != 403:
            return False
        async with self._probing:
            if not (self._has_answered or self._probe_failed):
                async with self.limiter.slot(self.group):
                    self._probe_failed = await self.client.probe(model, seconds=self.timeout_seconds) is not None
                self._has_answered |= not self._probe_failed
        return not self._has_answered
