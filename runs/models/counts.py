from django.db import models
from django.db.models import Q

from accounts.models import Workspace
from runs.models.run import WRITTEN_IN_BULK

COUNTED_BY = (
    *("workspace_id", "measure", "period", "private_to"),
    *("failure_class", "challenge", "model_id", "environment_version", "batch"),
)


class RunCount(models.Model):
    """Kept by `runs.recording.counts`. Ids are hex text, so that "none" is a value that the unique key can compare."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, **WRITTEN_IN_BULK)
    measure = models.CharField(max_length=20)
    period = models.IntegerField()
    # Set where only this person may see the runs.
    private_to = models.CharField(max_length=32)
    failure_class = models.CharField(max_length=20)
    challenge = models.CharField(max_length=32)
    model_id = models.CharField(max_length=300)
    environment_version = models.CharField(max_length=32)
    # 0 once it is merged.
    batch = models.BigIntegerField()
    runs = models.BigIntegerField()
    steps = models.BigIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=COUNTED_BY, name="one_count_per_batch")]
        indexes = [models.Index(fields=["batch"], condition=Q(batch__gt=0), name="counts_unmerged")]
