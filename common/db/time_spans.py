from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from django.db.models import Q
from django.utils import timezone


@dataclass(frozen=True, slots=True)
class TimeSpan:
    """From `since` up to, but without, `before`. Either end may be open."""

    since: datetime | None = None
    before: datetime | None = None

    @classmethod
    def of_days(cls, first: date | None, last: date | None) -> "TimeSpan":
        """Whole days in the reader's zone."""
        return cls(_midnight(first) if first else None, _midnight(last + timedelta(days=1)) if last else None)

    @property
    def created_within(self) -> Q:
        ends = {"created_at__gte": self.since, "created_at__lt": self.before}
        return Q(**{lookup: moment for lookup, moment in ends.items() if moment})


def _midnight(day: date) -> datetime:
    return datetime.combine(day, time.min, timezone.get_current_timezone())
