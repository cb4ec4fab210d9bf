import re
from dataclasses import dataclass, field
from datetime import date
from typing import Any, NamedTuple

from versalist.errors import Question
from versalist.formats.casefiles.data_sets import VARIABLE
from versalist.utils.text import as_text, shorten


class Row(NamedTuple):
    """A row of a sheet or of delimited text. `cells` ends at the last one that is filled; `width` counts them all."""

    line: int
    cells: list[str]
    width: int


class BrokenCell(str):
    """A workbook's cell that has no usable value. Its text says why, and it is refused only if its column is used."""

    __slots__ = ()


class DateCell(str):
    """A workbook's date. Its text is what the sheet shows, which may be as unclear as 07/04/69."""

    day: date


class Unnamed(Question):
    """No column has a usual name for a role."""


@dataclass(slots=True)
class Table:
    """Rows by column name. `places` has each row's location in the file, such as "Line 7"."""

    columns: list[str]
    rows: list[dict[str, Any]]
    places: list[str]
    # For delimited text and sheets: the header's line, and each column's name by its position, with empty ones too.
    header: int | None = None
    # Whether the header is written unlike the cells below it, and so is no case.
    header_stands_out: bool = False
    positions: list[str] = field(default_factory=list)
    separator: str | None = None
    # For a workbook: the sheet that was read, and all that hold anything.
    sheet: str | None = None
    sheets: list[str] = field(default_factory=list)
    # What was left out, to tell the user.
    notes: list[str] = field(default_factory=list)

    def filled(self, column: str) -> list[Any]:
        return [value for row in self.rows if is_filled(value := row.get(column))]

    def texts(self, column: str) -> list[str]:
        return [as_text(value).strip() for value in self.filled(column)]

    def distinct(self, columns: list[str]) -> list[str]:
        """Leaves out each column that repeats an earlier one in its first rows and its last."""
        rows = self.rows[:200] + self.rows[200:][-200:]
        first_with: dict[tuple[str, ...], str] = {}
        for name in columns:
            first_with.setdefault(tuple(as_text(row.get(name, "")).strip() for row in rows), name)
        return list(first_with.values())

    def find(self, reference: str, *, by_position: bool = True) -> str | None:
        """The column with this name, or else with this number or spreadsheet letter."""
        name = column_name(reference)
        if found := next((each for each in (VARIABLE + reference, reference, name) if each in self.columns), None):
            return found
        if not by_position:
            return None
        number = 0
        if re.fullmatch("[0-9]{1,4}", name):
            number = int(name)
        elif re.fullmatch("[a-z]{1,2}", name):
            number = column_number(name)
        positions = self.positions or self.columns
        return positions[number - 1] if 0 < number <= len(positions) else None

    def column_list(self) -> str:
        return shorten(", ".join(self.columns), 300)


def is_filled(value: Any) -> bool:
    return bool(value.strip()) if isinstance(value, str) else value not in (None, [], {})


def column_name(written: str) -> str:
    """Normalizes case, spacing and trailing punctuation, as in "Private?"."""
    return "_".join(written.casefold().strip().rstrip("?:*").split())


def column_number(letters: str) -> int:
    """1 for a spreadsheet's column A, and 27 for AA."""
    return sum((ord(letter) - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters.upper())))
