"""A workspace's audit log, for its admins."""

from collections.abc import Iterator
from uuid import UUID

from django.db.models import Q, QuerySet

from accounts.actors import Actor, Permission
from accounts.models import AuditEvent, display_name
from common.db.time_spans import TimeSpan
from common.web import csv_export
from common.web.paging import older_than
from common.web.replies import to_json
from governance.audit_names import subjects_of

_BATCH_SIZE = 1_000


def events_of(actor: Actor, *, kind: str, person: UUID | None, span: TimeSpan) -> QuerySet[AuditEvent]:
    actor.require(Permission.ADMINISTER)
    of_kind, by_person = Q(kind=kind) if kind else Q(), Q(actor_id=person) if person else Q()
    events = AuditEvent.objects.filter(of_kind, by_person, span.created_within, workspace=actor.workspace)
    return events.order_by("-created_at", "-id")


def csv_chunks(actor: Actor, events: QuerySet[AuditEvent]) -> Iterator[str]:
    return csv_export.csv_chunks(_rows(actor, events))


def _rows(actor: Actor, events: QuerySet[AuditEvent]) -> Iterator[tuple[str | None, ...]]:
    yield "time", "person", "action", "subject", "details", "subject_name", "subject_path"
    columns = "id", "created_at", "actor__email", "actor__name", "actor__is_service", "action", "subject", "details"
    rows = events.values_list(*columns, named=True)
    batch = list(rows[:_BATCH_SIZE])
    while batch:
        subjects = subjects_of(actor, batch)
        for row in batch:
            person = display_name(row.actor__name, row.actor__email) if row.actor__is_service else row.actor__email
            stored = person, row.action, row.subject, to_json(row.details).decode()
            yield row.created_at.isoformat(), *stored, *subjects.get(row.id, ("", ""))
        batch = list(older_than(rows, batch[-1].created_at, batch[-1].id)[:_BATCH_SIZE])
