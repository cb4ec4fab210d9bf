from dataclasses import dataclass
from typing import Any


@dataclass(slots=True)
class Table:
    """Rows by column name. `places` says where each row stands in its file, such as "Line 7"."""

    columns: list[str]
    rows: list[dict[str, Any]]
    places: list[str]


def column_name(written: str) -> str:
    """Letter case, spacing and a closing mark, as in "Private?", do not tell columns apart."""
    return "_".join(written.casefold().strip().rstrip("?:*").split())
