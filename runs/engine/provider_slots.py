"""Divides a credential's limit on concurrent calls among workers.

Each worker records in a `ProviderSlotGrant` row how many slots it holds, and its jobs share one `Limiter` of that size.
"""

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
        """Any job may call this at any time. It queries the database at most every `_REFRESH_SECONDS`."""
        if time.monotonic() - self._refreshed_at > _REFRESH_SECONDS and self._refreshing.acquire(blocking=False):
            try:
                held = self.limiter.in_use
                self._renew()
                # Calls ended meanwhile. Another worker may be waiting for their slots, so record that now.
                if self.limiter.in_use < held:
                    self._renew()
                self._refreshed_at = time.monotonic()
            finally:
                self._refreshing.release()

    def _renew(self) -> None:
        # The limiter's grant expires before the row does, so a stalled worker cannot use slots that another took.
        until = time.monotonic() + settings.LEASE_SECONDS
        self._granted = self._take(self.limiter.in_use)
        self.limiter.grant(self._granted, until)

    def release(self) -> None:
        # If the delete fails, the row expires anyway.
        with suppress(DatabaseError):
            ProviderSlotGrant.objects.filter(holder=self._holder).delete()

    @transaction.atomic
    def _take(self, in_use: int) -> int:
        """Returns how many slots this worker may use now, which never includes those that others hold.

        The row records at least the worker's fair share. The others see that claim, and shrink to their own shares.
        """
        grants = ProviderSlotGrant.objects.filter(credential_id=self.credential_id)
        live = grants.filter(expires_at__gte=Now())
        locked = Credential.objects.select_for_update(no_key=True, skip_locked=True).filter(id=self.credential_id)
        if not (found := locked.values_list("max_concurrency", Now()).first()):
            # Another worker has the lock, and may have stalled. Renewing the present grant needs no lock.
            return self._granted if live.filter(holder=self._holder).update(expires_at=lease_end()) else 0
        limit, now = found
        others = dict(live.values_list("holder", "slots"))
        kept = min(self._granted, others.pop(self._holder, 0))
        # A lone worker takes every slot, so that its next job need not wait for a refresh.
        wanted = sum(demand() for demand in self.demands[:]) if others else limit
        fair = min(wanted, _fair_share(limit, self._holder, sorted([self._holder, *others]), now))
        granted = max(min(kept, fair), min(wanted, limit - sum(others.values())))
        held = {"slots": max(granted, fair, in_use), "expires_at": lease_end()}
        if not grants.filter(holder=self._holder).update(**held):
            ProviderSlotGrant.objects.create(credential_id=self.credential_id, holder=self._holder, **held)
        return granted


def _fair_share(limit: int, holder: UUID, holders: list[UUID], now: datetime) -> int:
    """With more workers than slots, the workers take turns."""
    place = (holders.index(holder) + int(now.timestamp() / _TURN_SECONDS)) % len(holders)
    return limit // len(holders) or int(place < limit)


_by_credential: dict[UUID, ProviderSlots] = {}
_changing = threading.Lock()


@contextmanager
def provider_slots(credential_id: UUID, demand: Callable[[], int]) -> Iterator[ProviderSlots]:
    with _changing:
        slots = _by_credential.setdefault(credential_id, ProviderSlots(credential_id))
        slots.demands.append(demand)
    try:
        yield slots
    finally:
        with _changing:
            slots.demands.remove(demand)
            if is_last := not slots.demands:
                _by_credential.pop(credential_id, None)
        if is_last:
            slots.release()


def delete_expired_slots() -> None:
    if (expired := ProviderSlotGrant.objects.filter(expires_at__lt=Now())).exists():
        expired.delete()
