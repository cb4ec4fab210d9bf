from django.db import models
from django.db.models import Q

from runs.models.run import Run


class TraceEvent(models.Model):
    """Metadata only. Calls made for private cases add to the run's totals and leave no row."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="events", db_index=False)
    trace_id = models.CharField(max_length=32, null=True)
    span_id = models.CharField(max_length=16)
    parent_span_id = models.CharField(max_length=16, null=True)
    position = models.PositiveIntegerField(null=True)
    trial = models.PositiveSmallIntegerField(null=True)
    type = models.CharField(max_length=20)
    ok = models.BooleanField()
    cause = models.CharField(max_length=20, null=True)
    http_status = models.PositiveSmallIntegerField(null=True)
    attempt = models.PositiveSmallIntegerField(null=True)
    model = models.CharField(max_length=300, null=True)
    name = models.CharField(max_length=100, null=True)
    started_us = models.BigIntegerField()
    latency_ms = models.FloatField(null=True)
    input_tokens = models.BigIntegerField(null=True)
    output_tokens = models.BigIntegerField(null=True)
    cached_tokens = models.BigIntegerField(null=True)
    reasoning_tokens = models.BigIntegerField(null=True)
    cost_usd = models.FloatField(null=True)
    assumed_cost_usd = models.FloatField(null=True)
    input_bytes = models.BigIntegerField(null=True)
    output_bytes = models.BigIntegerField(null=True)
    stderr_bytes = models.BigIntegerField(null=True)
    exit_code = models.SmallIntegerField(null=True)
    input_digest = models.CharField(max_length=64, null=True)
    output_digest = models.CharField(max_length=64, null=True)
    # Of the run's id and the provider's id for the response. With `run` in the query, a planner may scan the whole run.
    response_digest = models.CharField(max_length=16, null=True)

    class Meta:
        indexes = [
            models.Index(fields=["run", "started_us", "id"], name="events_in_order"),
            models.Index(fields=["run", "position", "trial", "id"], name="events_by_trial"),
            models.Index(
                fields=["run", "trace_id", "parent_span_id"],
                condition=Q(trace_id__isnull=False),
                name="spans_by_parent",
            ),
            models.Index(
                fields=["response_digest"], condition=Q(response_digest__isnull=False), name="spans_by_response"
            ),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["run", "trace_id", "span_id"], condition=Q(trace_id__isnull=False), name="one_event_per_span"
            )
        ]
