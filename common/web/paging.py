from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, TypeVar
from uuid import UUID

from django.db.models import Q, QuerySet
from django.http import HttpRequest
from ninja import Query

from versalist import limits

Rows = TypeVar("Rows", bound=QuerySet[Any, Any])

# The query parameters of a list in the API.
LIMIT, OFFSET = Query(20, ge=1, le=100), Query(0, ge=0, le=1_000_000)
_COUNTED_AHEAD = 1_000


def whole_number(written: str | None, digits: int = 9) -> int | None:
    return int(written) if written and written.isascii() and written.isdigit() and len(written) <= digits else None


def as_uuid(written: str | UUID | None) -> UUID | None:
    try:
        return UUID(str(written))
    except ValueError:
        return None


def older_than(rows: Rows, created_at: datetime, row_id: Any) -> Rows:
    """The next page of newest-first rows. It costs the same however deep it lies, and stays put as rows arrive."""
    return rows.filter(Q(created_at__lt=created_at) | Q(id__lt=row_id), created_at__lte=created_at)


def after_row(rows: Rows, row_id: UUID | None) -> Rows:
    """`older_than`, for the id that a link names."""
    created_at = row_id and rows.filter(id=row_id).values_list("created_at", flat=True).first()
    return older_than(rows, created_at, row_id) if created_at else rows


def capped_count(rows: QuerySet[Any, Any], cap: int | None = None) -> int:
    """Counting stops just past the cap, so that a long history costs no more than a short one."""
    return countable(rows, cap or limits.LISTED_TOTAL).count()


def countable(rows: QuerySet[Any, Any], cap: int) -> QuerySet[Any, Any]:
    return rows.order_by().values("pk")[: cap + 1]


@dataclass(frozen=True, slots=True)
class Page:
    """A page of a known number of rows."""

    number: int
    size: int
    total: int
    # There are more rows than the total says.
    is_capped: bool = False

    @classmethod
    def requested(cls, request: HttpRequest, total: int, size: int = 50, parameter: str = "page") -> "Page":
        last = max(1, -(-total // size))
        return cls(min(whole_number(request.GET.get(parameter)) or 1, last), size, total)

    @classmethod
    def of_many(cls, request: HttpRequest, rows: QuerySet[Any, Any], size: int = 50, parameter: str = "page") -> "Page":
        """Counts only to the next thousand."""
        reached = (whole_number(request.GET.get(parameter)) or 1) * size
        cap = (reached // _COUNTED_AHEAD + 1) * _COUNTED_AHEAD
        total = capped_count(rows, cap)
        page = cls.requested(request, min(total, cap), size, parameter)
        return replace(page, is_capped=total > page.total)

    @property
    def start(self) -> int:
        return (self.number - 1) * self.size

    @property
    def stop(self) -> int:
        return min(self.start + self.size, self.total)

    @property
    def rows(self) -> slice:
        return slice(self.start, self.stop)

    @property
    def previous(self) -> int | None:
        return self.number - 1 or None

    @property
    def next(self) -> int | None:
        return self.number + 1 if self.stop < self.total else None
