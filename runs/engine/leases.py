"""A lease gives one job the right to execute a run. It uses the database's clock, as workers' clocks may differ."""

import time
from dataclasses import dataclass, field
from datetime import timedelta
from uuid import UUID, uuid4

from django.conf import settings
from django.db.models import Expression, F, Q, QuerySet
from django.db.models.functions import Coalesce, Now

from runs.models import ACTIVE, Run, RunStatus
from runs.recording.results import lock_run

_RENEWALS_PER_LEASE = 5


class LeaseLost(Exception):
    """The run was cancelled, or given to another worker."""


def lease_end() -> Expression:
    return Now() + timedelta(seconds=settings.LEASE_SECONDS)


@dataclass(slots=True)
class Lease:
    """Covers one run, or both runs of a registered comparison."""

    token: UUID = field(default_factory=uuid4)
    run_ids: list[UUID] = field(default_factory=list)
    _renewed_at: float = 0

    def claim(self, run_id: UUID) -> None:
        """Leaves `run_ids` empty if another job has the run."""
        pair = Run.objects.filter(id=run_id, is_paired=True).values_list("group_id", flat=True).first()
        wanted = Run.objects.filter(Q(group_id=pair, lease_expires_at__isnull=False) if pair else Q(id=run_id))
        self._renewed_at = time.monotonic()
        wanted.filter(
            Q(lease_token=None) | Q(lease_expires_at__lt=Now()), status__in=ACTIVE, awaits_results=False
        ).update(
            status=RunStatus.RUNNING,
            lease_token=self.token,
            lease_expires_at=lease_end(),
            started_at=Coalesce("started_at", Now()),
            claim_count=F("claim_count") + 1,
            claims_without_progress=F("claims_without_progress") + 1,
        )
        self.run_ids = list(wanted.filter(lease_token=self.token).order_by("created_at").values_list("id", flat=True))

    @property
    def _held(self) -> QuerySet[Run]:
        return Run.objects.filter(id__in=self.run_ids, lease_token=self.token)

    def renew_if_due(self) -> None:
        if (now := time.monotonic()) - self._renewed_at > settings.LEASE_SECONDS / _RENEWALS_PER_LEASE:
            self._held.update(lease_expires_at=lease_end())
            self._renewed_at = now

    def holds(self, run_id: UUID) -> bool:
        return Run.objects.filter(id=run_id, lease_token=self.token).exists()

    def lock(self, run_id: UUID) -> Run | None:
        """Results are written only through this, so a job that lost its lease stores none."""
        run = lock_run(run_id)
        return run if run and run.lease_token == self.token else None

    def release(self) -> None:
        self._held.update(lease_token=None, lease_expires_at=Now(), claims_without_progress=0)
