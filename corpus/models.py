import uuid

from django.db import models
from django.db.models import Q
from django.utils import timezone

from accounts.models import Membership, User, Workspace
from catalog.models import Visibility
from common.db.indexes import newest_first
from runs.models import Run

_FILTERED_BY = ("private_to", "failure_class", "challenge_id", "model_id", "environment_version_id")


class Mode(models.TextChoices):
    """From the strictest to the loosest."""

    METADATA_ONLY = "metadata_only"
    REDACTED = "redacted"
    ENCRYPTED_RAW = "encrypted_raw"


class PayloadPolicy(models.Model):
    membership = models.OneToOneField(Membership, models.CASCADE, related_name="payload_policy")
    mode = models.CharField(max_length=15, choices=Mode, default=Mode.METADATA_ONLY)
    retention_days = models.PositiveSmallIntegerField(default=7)


class Payload(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    run = models.OneToOneField(Run, models.CASCADE, related_name="payload")
    # The policy that consented to this payload. Set to null, permanently, when consent ends.
    policy = models.ForeignKey(PayloadPolicy, models.SET_NULL, null=True, related_name="payloads")
    mode = models.CharField(max_length=15, choices=Mode)
    retention_days = models.PositiveSmallIntegerField()
    expires_at = models.DateTimeField()
    ciphertext = models.TextField(null=True)

    class Meta:
        indexes = [models.Index(fields=["expires_at"], condition=Q(ciphertext__isnull=False), name="payloads_kept")]

    @property
    def binding(self) -> str:
        return f"payload:{self.id}:{self.run_id}:{self.mode}"


class Failure(models.Model):
    """How many of a run's public steps failed in one class. The run's fields are denormalized for filtering."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="failures")
    workspace = models.ForeignKey(Workspace, models.CASCADE, db_index=False)
    # The owner's id if the run is private.
    private_to = models.UUIDField(null=True)
    failure_class = models.CharField(max_length=20)
    step_count = models.PositiveIntegerField()
    challenge_id = models.UUIDField()
    model_id = models.CharField(max_length=300)
    environment_version_id = models.UUIDField(null=True)
    created_at = models.DateTimeField()

    class Meta:
        indexes = [
            newest_first("failures_by_time", ["workspace"], _FILTERED_BY),
            newest_first("failures_by_class", ["workspace", "failure_class"], _FILTERED_BY),
            newest_first("failures_by_challenge", ["workspace", "challenge_id"], _FILTERED_BY),
            newest_first("failures_by_model", ["workspace", "model_id"], _FILTERED_BY),
            newest_first("failures_by_environment", ["workspace", "environment_version_id"], _FILTERED_BY),
        ]


class Sweep(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    workspace = models.ForeignKey(Workspace, models.CASCADE, db_index=False)
    owner = models.ForeignKey(User, models.PROTECT)
    visibility = models.CharField(max_length=10, choices=Visibility)
    idempotency_key = models.UUIDField()
    request_hash = models.CharField(max_length=64)
    target_count = models.PositiveSmallIntegerField()
    # Each model's id and snapshot date.
    snapshots = models.JSONField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["owner", "idempotency_key"], name="one_sweep_per_key")]
        indexes = [models.Index(fields=["workspace", "-created_at"], name="sweeps_by_time")]


class SweepJob(models.Model):
    sweep = models.ForeignKey(Sweep, models.CASCADE, related_name="jobs")
    run = models.OneToOneField(Run, models.SET_NULL, null=True, related_name="sweep_job")
    # How its run had ended, kept when the run is deleted so that the sweep's status stays what it was.
    had_stopped_early = models.BooleanField(db_default=False, default=False)
    was_cancelled = models.BooleanField(db_default=False, default=False)
    target_index = models.PositiveSmallIntegerField()
    model_index = models.PositiveSmallIntegerField()
