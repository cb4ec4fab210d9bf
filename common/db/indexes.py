from collections.abc import Sequence

from django.db.models import Index, Q


def newest_first(name: str, leading: Sequence[str], filtered_by: Sequence[str], condition: Q | None = None) -> Index:
    """It holds every column that a list filters by, so that no mix of filters has to read the rows that it rejects."""
    others = [column for column in filtered_by if column not in leading]
    return Index(fields=[*leading, "-created_at", "-id", *others], condition=condition, name=name)
