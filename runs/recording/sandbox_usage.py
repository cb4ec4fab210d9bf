"""Counts of sandbox attempts. How a program ended and whether its sandbox was cleaned up are separate facts."""

from collections import Counter
from datetime import timedelta
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import F, Sum
from django.utils import timezone

from accounts.actors import Actor
from runs.models import SandboxUsage

DAYS_SHOWN = 30
CANCELLED = "cancelled"


class SandboxUse(NamedTuple):
    outcome: str
    # Both are None for an attempt that was cancelled.
    cleaned_up: bool | None
    milliseconds: float | None


def add_usage(workspace_id: UUID, uses: list[SandboxUse]) -> None:
    counts, times = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    for use in uses:
        kind = use.outcome, {True: "confirmed", False: "unconfirmed", None: "unmeasured"}[use.cleaned_up]
        counts[kind] += 1
        times[kind] += round(use.milliseconds or 0)
    for (outcome, clean_up), attempts in sorted(counts.items()):
        row, _ = SandboxUsage.objects.get_or_create(
            workspace_id=workspace_id, day=timezone.now().date(), outcome=outcome, clean_up=clean_up
        )
        added = {"attempts": F("attempts") + attempts, "milliseconds": F("milliseconds") + times[outcome, clean_up]}
        SandboxUsage.objects.filter(id=row.id).update(**added)


def usage_by(actor: Actor, column: str) -> dict[str, Any]:
    since = timezone.now().date() - timedelta(days=DAYS_SHOWN - 1)
    rows = SandboxUsage.objects.filter(workspace=actor.workspace, day__gte=since).values_list(column)
    return {row[0]: row[1:] for row in rows.annotate(Sum("attempts"), Sum("milliseconds"))}
