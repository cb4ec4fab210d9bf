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

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "day"], name="one_spend_per_day")]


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
