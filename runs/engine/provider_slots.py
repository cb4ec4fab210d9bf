"""A credential's limit on calls. A worker's jobs share one gate, and workers share the limit through the database."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime
from uuid import UUID, uuid4

from django.conf import settings
from django.db import Error as DatabaseError
from django.db import transaction
from django.db.models.functions import Now

from catalog.models import Credential
from runs.engine.leases import lease_end
from runs.models import ProviderSlotGrant
from versalist.providers.limiter import Limiter

_REFRESH_SECONDS = 0.2
_TURN_SECONDS = 3


@dataclass(slots=True)
class ProviderSlots:
    credential_id: UUID
    limiter: Limiter = field(default_factory=Limiter)
    # For each of the worker's jobs, how many calls it could make at once.
    demands: list[Callable[[], int]] = field(default_factory=list)
    _holder: UUID = field(default_factory=uuid4)
    _granted: int = 0
    _refreshing: threading.Lock = field(default_factory=threading.Lock)
    _refreshed_at: float = 0

    def refresh(self) -> None:
        """Any job may call this at any time. It asks the database only now and then."""
        if time.monotonic() - self._refreshed_at > _REFRESH_SECONDS and self._refreshing.acquire(blocking=False):
            try:
                held = self.limiter.in_use
                self._renew()
                # The row can say less only once the gate has been told, and another worker is waiting for that.
                if self.limiter.in_use < held:
                    self._renew()
                self._refreshed_at = time.monotonic()
            finally:
                self._refreshing.release()

    def _renew(self) -> None:
        # The grant ends before the row does, so a worker that stalls does not wake up to use another's part.
        until = time.monotonic() + settings.LEASE_SECONDS
        self._granted = self._take(self.limiter.in_use)
        self.limiter.grant(self._granted, until)

    def release(self) -> None:
        # It expires by itself otherwise.
        with suppress(DatabaseError):
            ProviderSlotGrant.objects.filter(holder=self._holder).delete()

    @transaction.atomic
    def _take(self, in_use: int) -> int:
        """What no other worker holds. Its row also holds its fair part, which makes the others let go of that."""
        shares = ProviderSlotGrant.objects.filter(credential_id=self.credential_id)
        live = shares.filter(expires_at__gte=Now())
        locked = Credential.objects.select_for_update(no_key=True, skip_locked=True).filter(id=self.credential_id)
        if not (found := locked.values_list("max_concurrency", Now()).first()):
            # Whoever has the lock may have stalled. Keeping what one has needs no lock.
            return self._granted if live.filter(holder=self._holder).update(expires_at=lease_end()) else 0
        limit, now = found
        others = dict(live.values_list("holder", "slots"))
        kept = min(self._granted, others.pop(self._holder, 0))
        # Alone, it takes all, so that a job that joins need not wait for the next refresh.
        wanted = sum(demand() for demand in self.demands[:]) if others else limit
        fair = min(wanted, _fair_part(limit, self._holder, sorted([self._holder, *others]), now))
        granted = max(min(kept, fair), min(wanted, limit - sum(others.values())))
        held = {"slots": max(granted, fair, in_use), "expires_at": lease_end()}
        if not shares.filter(holder=self._holder).update(**held):
            ProviderSlotGrant.objects.create(credential_id=self.credential_id, holder=self._holder, **held)
        return granted


def _fair_part(limit: int, holder: UUID, holders: list[UUID], now: datetime) -> int:
    """With more workers than the limit has calls, they take turns."""
    place = (holders.index(holder) + int(now.timestamp() / _TURN_SECONDS)) % len(holders)
    return limit // len(holders) or int(place < limit)


_shares: dict[UUID, ProviderSlots] = {}
_changing = threading.Lock()


@contextmanager
def provider_slots(credential_id: UUID, demand: Callable[[], int]) -> Iterator[ProviderSlots]:
    with _changing:
        share = _shares.setdefault(credential_id, ProviderSlots(credential_id))
        share.demands.append(demand)
    try:
        yield share
    finally:
        with _changing:
            share.demands.remove(demand)
            if is_last := not share.demands:
                _shares.pop(credential_id, None)
        if is_last:
            share.release()


def delete_expired_slots() -> None:
    if (expired := ProviderSlotGrant.objects.filter(expires_at__lt=Now())).exists():
        expired.delete()
