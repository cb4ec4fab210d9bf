"""What a workspace uses: concurrent calls, money and sandbox time."""

from django.db import models

from accounts.models import Workspace
from catalog.models import Credential


class ProviderSlotGrant(models.Model):
    """How many of a credential's calls one worker may have in flight."""

    credential = models.ForeignKey(Credential, models.CASCADE, db_index=False)
    holder = models.UUIDField(db_index=True)
    slots = models.PositiveIntegerField()
    expires_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["credential", "holder"], name="one_share_per_worker")]


class DailySpend(models.Model):
    """Kept apart from runs, so that cancelling or deleting one refunds nothing."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, db_index=False)
    day = models.DateField()
    usd = models.FloatField(default=0)
    # The part of it that no provider's token counts back up.
    assumed_usd = models.FloatField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "day"], name="one_spend_per_day")]


class Reservation(models.Model):
    """The block of a workspace's money that one job may spend. It outlives a job that dies, and its run."""

    workspace = models.ForeignKey(Workspace, models.CASCADE)
    holder = models.UUIDField(unique=True)
    reserved_usd = models.FloatField(default=0)
    wanted_usd = models.FloatField(default=0)
    # What counts as spent on `day` if the job never renews it.
    at_risk_usd = models.FloatField(default=0)
    # The job's totals, as far as they have been added to `DailySpend`.
    settled_usd = models.FloatField(default=0)
    assumed_usd = models.FloatField(default=0)
    day = models.DateField()
    expires_at = models.DateTimeField()


class SandboxUsage(models.Model):
    workspace = models.ForeignKey(Workspace, models.CASCADE, db_index=False)
    day = models.DateField()
    outcome = models.CharField(max_length=20)
    clean_up = models.CharField(max_length=12)
    attempts = models.BigIntegerField(default=0)
    milliseconds = models.BigIntegerField(default=0)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["workspace", "day", "outcome", "clean_up"], name="one_usage_row")
        ]
