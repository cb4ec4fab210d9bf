from dataclasses import dataclass
from typing import Any


@dataclass(slots=True)
class Table:
    """Rows by column name. `places` has each row's location in the file, such as "Line 7"."""

    columns: list[str]
    rows: list[dict[str, Any]]
    places: list[str]


def column_name(written: str) -> str:
    """Normalizes case, spacing and trailing punctuation, as in "Private?"."""
    return "_".join(written.casefold().strip().rstrip("?:*").split())
