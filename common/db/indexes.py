from collections.abc import Sequence

from django.db.models import Index, Q


def newest_first(name: str, leading: Sequence[str], filtered_by: Sequence[str], condition: Q | None = None) -> Index:
    """A covering index: with every filter's column in it, the database reads only the rows that match."""
    others = [column for column in filtered_by if column not in leading]
    return Index(fields=[*leading, "-created_at", "-id", *others], condition=condition, name=name)
