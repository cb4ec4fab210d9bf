from django.db import models
from django.db.models import Q

from accounts.models import Workspace

COUNTED_BY = (
    *("workspace_id", "measure", "period", "private_to"),
    *("failure_class", "challenge", "model_id", "environment_version", "batch"),
)


class RunCount(models.Model):
    """Kept by `runs.recording.counts`. Ids are hex text with "" for none, since NULLs never match in a unique key."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, db_index=False)
    measure = models.CharField(max_length=20)
    period = models.IntegerField()
    # The owner's id, for private runs.
    private_to = models.CharField(max_length=32)
    failure_class = models.CharField(max_length=20)
    challenge = models.CharField(max_length=32)
    model_id = models.CharField(max_length=300)
    environment_version = models.CharField(max_length=32)
    # Random for a new row, so that it conflicts with none. 0 once it is merged into the totals.
    batch = models.BigIntegerField()
    runs = models.BigIntegerField()
    steps = models.BigIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=COUNTED_BY, name="one_count_per_batch")]
        indexes = [models.Index(fields=["batch"], condition=Q(batch__gt=0), name="counts_unmerged")]
