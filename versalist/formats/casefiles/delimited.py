"""CSV and TSV as spreadsheets and people write them."""

import csv
import math
import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import islice
from typing import Any, NamedTuple

from versalist import limits
from versalist.errors import Invalid, TooLarge
from versalist.formats.casefiles.table import Table, column_name
from versalist.utils.file_text import lines_in
from versalist.utils.json_text import TOO_MANY_VALUES
from versalist.utils.text import quoted

SEPARATORS = ",;\t|"
_SAMPLED_ROWS = 50
_NAMES_IN_A_HEADER = 2
_SEPARATOR_HINT = re.compile(r'"?sep=(.)"?[,;\t]*\r?$', re.IGNORECASE | re.MULTILINE)

csv.field_size_limit(limits.TEXT_BYTES + 1)


class _BadQuoting(Invalid):
    pass


class Row(NamedTuple):
    line: int
    cells: list[str]


def read_delimited(text: str, known_names: Collection[str]) -> Table:
    """`known_names` are likely column names, used to tell the header from a title row above it."""
    if hint := _SEPARATOR_HINT.match(text):
        separator, text = hint[1], text[hint.end() :]
    else:
        separator = max(SEPARATORS, key=lambda candidate: _separator_rank(text, candidate, known_names))
    try:
        return _table(_rows(text, separator, strict=True), separator, known_names)
    except _BadQuoting:
        if separator != "\t":
            raise
    # Many tools write TSV with no quoting at all.
    return _table(_rows(text, separator, strict=True, quoting=csv.QUOTE_NONE), separator, known_names)


def _table(rows: Iterator[Row], separator: str, known_names: Collection[str]) -> Table:
    top = list(islice(rows, _SAMPLED_ROWS))
    if not top:
        raise Invalid("The file has no rows.")
    start = _header_index(top, known_names)
    header = top[start]
    table = Table(_column_names(header), [], [])
    for source in (top[start + 1 :], rows):
        for row in source:
            _add_row(table, header, row, separator)
    return table


def _rows(text: str, separator: str, *, strict: bool, quoting: Any = csv.QUOTE_MINIMAL) -> Iterator[Row]:
    """Yields the non-empty rows, without their trailing empty cells."""
    line, values, separators = 1, 0, 0

    def lines() -> Iterator[str]:
        """Limits a row's width before csv.reader builds the whole row in memory."""
        nonlocal separators
        for each in lines_in(text):
            if (separators := separators + each.count(separator)) > limits.VALUES:
                raise TooLarge(f"Line {line} has more than {limits.COLUMNS:,} columns.")
            yield each

    reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True, strict=strict, quoting=quoting)
    try:
        for written in reader:
            separators = 0
            held = written if any(written) else []
            # A value of several lines keeps its indentation.
            cells = [cell if "\n" in cell and cell.strip() else cell.strip() for cell in held]
            while cells and not cells[-1]:
                cells.pop()
            if (values := values + (len(cells) or 1)) > limits.VALUES:
                raise TooLarge(TOO_MANY_VALUES)
            if cells:
                yield Row(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        if not strict:
            return
        if "field limit" in str(error):
            raise TooLarge(f"Line {line}: a value is larger than 1 MB, or a quotation mark is never closed.") from None
        raise _BadQuoting(
            f"Line {line}: a quotation mark is not closed where its value ends. "
            'Inside a quoted value, write a quotation mark twice ("").'
        ) from None


def _separator_rank(text: str, separator: str, known_names: Collection[str]) -> tuple[float, int, int]:
    """Ranks a separator: by earliest header, then most known column names, then most rows of equal width."""
    top = list(islice(_rows(text[: 4 * limits.TEXT_BYTES], separator, strict=False), _SAMPLED_ROWS))
    widths = Counter(len(row.cells) for row in top if len(row.cells) > 1)
    known = {row.line: _known_count(row, known_names) for row in top}
    header_line = next((line for line, count in known.items() if count >= _NAMES_IN_A_HEADER), math.inf)
    return -header_line, max(known.values(), default=0), max(widths.values(), default=0)


def _known_count(row: Row, known_names: Collection[str]) -> int:
    return len({column_name(cell) for cell in row.cells[: limits.COLUMNS] if len(cell) < 100}.intersection(known_names))


def _header_index(top: list[Row], known_names: Collection[str]) -> int:
    """The first full-width row, unless a later row clearly holds the column names."""
    usual_width = Counter(len(row.cells) for row in top[len(top) // 2 :]).most_common(1)[0][0]
    spanning = [
        index
        for index, row in enumerate(top)
        if not row.cells[0].startswith("# ")
        and len(row.cells) >= usual_width
        and sum(map(bool, row.cells)) >= min(2, usual_width)
    ]
    first = spanning[0] if spanning else 0
    named = [index for index, row in enumerate(top[:10]) if _known_count(row, known_names) >= _NAMES_IN_A_HEADER]
    # Where one column holds labels such as "question" and "answer", those are data and not a header.
    if not named or (named[0] > first and len(named) > 1):
        return first
    row = top[named[0]]
    is_set_apart = row.line > top[named[0] - 1].line + 1
    return named[0] if named[0] <= first or is_set_apart or _known_count(row, known_names) == len(row.cells) else first


def _column_names(header: Row) -> list[str]:
    if len(header.cells) > limits.COLUMNS:
        raise TooLarge(f"Line {header.line} has more than {limits.COLUMNS:,} columns.")
    names = [column_name(cell) or f"column_{number}" for number, cell in enumerate(header.cells, 1)]
    if repeated := [name for name, times in Counter(names).items() if times > 1]:
        raise Invalid(f"Line {header.line}: two columns are named {quoted(repeated[0])}.")
    return names


def _add_row(table: Table, header: Row, row: Row, separator: str) -> None:
    if row.cells == header.cells:
        return  # Files that were joined end to end repeat their header.
    if len(row.cells) > len(table.columns):
        raise Invalid(
            f"Line {row.line} has {len(row.cells)} values, but the header on line {header.line} names "
            f"{len(table.columns)}. Put quotation marks around a value that holds {separator!r}, or name the column."
        )
    if len(table.rows) == limits.CHALLENGE_CASES:
        raise TooLarge(f"The file has more than {limits.CHALLENGE_CASES:,} rows.")
    table.rows.append(dict(zip(table.columns, row.cells, strict=False)))
    table.places.append(f"Line {row.line}")
