"""Finds the header among the rows of a sheet or of delimited text, and makes them a table."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import chain, islice, zip_longest

from versalist import limits
from versalist.errors import Invalid, Question, TooLarge
from versalist.formats.casefiles import names
from versalist.formats.casefiles.data_sets import flattened
from versalist.formats.casefiles.options import NO_HEADER, NONE, Options
from versalist.formats.casefiles.table import Row, Table, column_name
from versalist.utils.placeholders import names_in
from versalist.utils.text import counted, quoted

SAMPLED_ROWS = 50
NAMES_IN_A_HEADER = 2
_SEARCHED_ROWS = 10
_LONGEST_NAME = 60
_REMARK = re.compile(
    r"(?i)(?:exported|generated|created|updated|printed|date|author|source|version|title|report)\b.{0,12}"
)
_TOTAL = re.compile(r"(?i)(?:grand )?totals?:?")
_NUMBER = re.compile(r"[-+$€£]?\d[\d.,/:%-]*")


def likely_names(options: Options) -> frozenset[str]:
    """The usual column names and those that the user gave, but for numbers and letters, which any cell could hold."""
    given = [*options.input, options.expected or "", *names_in(options.prompt)]
    return names.KNOWN | {
        name for name in map(column_name, given) if not re.fullmatch(rf"\d*|[a-z]|column_\d+|{NONE}", name)
    }


def known_count(row: Row, known: Collection[str]) -> int:
    return len({column_name(cell) for cell in row.cells[: limits.COLUMNS] if len(cell) < 200}.intersection(known))


def table_of(rows: Iterator[Row], options: Options, *, separator: str | None = None) -> Table:
    """With no separator, the rows are a sheet's."""
    unit = "Line" if separator else "Row"
    top = list(islice(rows, SAMPLED_ROWS))
    if not top:
        raise Invalid("The file has no rows.")
    table = Table([], [], [], header=NO_HEADER, separator=separator)
    if options.header == NO_HEADER:
        header = Row(top[0].line, [], max(row.width for row in top) if separator in (None, "\t") else top[0].width)
    else:
        start = _given_header(top, options.header, unit) if options.header else _found_header(top, options, unit)
        header, above, top = top[start], top[:start], top[start + 1 :]
        table.header, table.header_stands_out = header.line, bool(options.header) or _stands_out(header, top)
        if above:
            table.notes.append(
                f"Left out {counted(len(above), 'row')} above the header, from {quoted(' '.join(above[0].cells))}."
            )
        if top and (narrowest := min(len(row.cells) for row in top)) > header.width and len(top) > 1:
            if not options.header:
                raise _header_question(
                    f"{unit} {top[0].line} has {len(top[0].cells)} values, as if the header on {unit.lower()} "
                    f"{header.line} lacked a name. Is that the header, with the last column unnamed?",
                    header,
                )
            header = header._replace(width=narrowest)
    table.positions = _column_names(header, unit)
    for row in chain(top, rows):
        _add_row(table, header, row, unit)
    _drop_totals(table)
    unnamed = {name for name, cell in zip_longest(table.positions, header.cells) if not cell}
    used = {name for row in table.rows for name in unnamed.intersection(row) if row[name]} if unnamed else ()
    table.columns = [name for name in table.positions if name not in unnamed or name in used]
    if "vars" in table.columns:
        table.columns = list(dict.fromkeys(chain(table.columns, *map(flattened, table.rows))))
        if len(table.columns) > limits.COLUMNS:
            raise TooLarge(f"With its variables, the file has more than {limits.COLUMNS:,} columns.")
    return table


def _given_header(top: list[Row], line: int, unit: str) -> int:
    for index, row in enumerate(top):
        if row.line == line:
            return index
    raise Question(f"{unit} {line} is empty, or too far down to be the header.", setting="header")


def _found_header(top: list[Row], options: Options, unit: str) -> int:
    """The first row that is no title or remark, unless another clearly holds the column names."""
    known = likely_names(options)
    usual_width = Counter(len(row.cells) for row in top[len(top) // 2 :]).most_common(1)[0][0]
    is_one_column = all(_filled(row) == 1 for row in top[len(top) // 2 :])
    plain = [
        index
        for index, row in enumerate(top[:_SEARCHED_ROWS])
        if known_count(row, known) >= min(_filled(row), NAMES_IN_A_HEADER) or not _is_remark(row, is_one_column)
    ]
    first = plain[0] if plain else 0
    enough = 1 if is_one_column and _filled(top[first]) == 1 else NAMES_IN_A_HEADER
    named = [index for index in plain if known_count(top[index], known) >= enough]
    if named and named[0] == first:
        return first
    # Where a column holds labels such as "question" and "answer", those are data and not a header.
    if len(named) == 1:
        row, previous = top[named[0]], top[named[0] - 1]
        if row.line > previous.line + 1 or all(_filled(each) < _filled(row) for each in top[: named[0]]):
            return named[0]
        if known_count(row, known) == _filled(row):
            raise _header_question(
                f"{unit} {row.line} looks like the header, but the rows above it look like cases and would be lost.",
                row,
                top[first],
            )
    header = top[first]
    if cell := _cell_like_data(header, top[first + 1 :], known):
        raise _header_question(
            f"The header seems to be missing: {unit.lower()} {header.line} looks like a case, with {quoted(cell)}.",
            header,
        )
    if not known_count(header, known) and len(header.cells) < usual_width and first + 1 < len(top):
        raise _header_question(
            f"{unit} {header.line} has {counted(len(header.cells), 'name')}, over rows of {usual_width} values. "
            f"Which {unit.lower()} is the header?",
            header,
            top[first + 1],
        )
    return first


def _filled(row: Row) -> int:
    return len(row.cells) - row.cells.count("")


def _is_remark(row: Row, is_one_column: bool) -> bool:
    opening = next(cell for cell in row.cells if cell)
    if opening.startswith("# ") or (_filled(row) == 1 and not is_one_column):
        return True
    # "Source, Target" is a header, and "Source, export 7" is not.
    is_dated = _REMARK.fullmatch(opening) and re.search(r"\d", row.cells[-1])
    return _filled(row) == 2 and bool(is_dated or (opening.endswith(":") and not row.cells[-1].endswith(":")))


def _cell_like_data(header: Row, below: list[Row], known: Collection[str]) -> str | None:
    count = known_count(header, known)
    if count == _filled(header):
        return None
    for position, cell in enumerate(header.cells):
        recurs = any(row.cells[position : position + 1] == [cell] for row in below if row.cells != header.cells)
        if cell and recurs and (not count or column_name(cell) in known):
            return cell
        is_sentence = len(cell.split(maxsplit=5)) > (2 if cell.endswith(("?", ".", "!")) else 5) or ", " in cell
        if not count and (is_sentence or len(cell) > _LONGEST_NAME or _NUMBER.fullmatch(cell)):
            return cell
    return None


def _stands_out(header: Row, below: list[Row]) -> bool:
    """Whether some name is a word over numbers, or in lower case over capitals."""
    for position, name in enumerate(header.cells[: limits.COLUMNS]):
        cells = [cell for row in below for cell in row.cells[position : position + 1] if cell]
        unlike = (_NUMBER.fullmatch(cell) or (name.islower() and cell[0].isupper()) for cell in cells)
        if name.isidentifier() and len(cells) > 1 and all(unlike):
            return True
    return False


def _header_question(message: str, *rows: Row) -> Question:
    return Question(message, setting="header", answers=[NONE, *(str(row.line) for row in rows)])


def _column_names(header: Row, unit: str) -> list[str]:
    if len(header.cells) > limits.COLUMNS:
        raise TooLarge(f"{unit} {header.line} has more than {limits.COLUMNS:,} columns.")
    cells = header.cells + [""] * (min(header.width, limits.COLUMNS) - len(header.cells))
    found = [column_name(cell) or f"column_{number}" for number, cell in enumerate(cells, 1)]
    if repeated := [name for name, times in Counter(found).items() if times > 1]:
        raise Question(f"{unit} {header.line}: two columns are named {quoted(repeated[0])}.", setting="header")
    return found


def _add_row(table: Table, header: Row, row: Row, unit: str) -> None:
    if row.cells == header.cells:
        return  # Files that were joined end to end repeat their header.
    if len(row.cells) > limits.COLUMNS:
        raise TooLarge(f"{unit} {row.line} has more than {limits.COLUMNS:,} columns.")
    if row.width > header.width and len(row.cells) > (len(header.cells) or header.width):
        first = f"the header on line {header.line} names {len(header.cells)}"
        raise Invalid(
            f"Line {row.line} has {len(row.cells)} values, but "
            f"{first if header.cells else f'line {header.line} has {header.width}'}. "
            f"Put quotation marks around a value that holds {table.separator!r}, or name the column."
        )
    if len(table.rows) == limits.CHALLENGE_CASES:
        raise TooLarge(f"The file has more than {limits.CHALLENGE_CASES:,} rows.")
    table.rows.append(dict(zip(table.positions, row.cells, strict=False)))
    table.places.append(f"{unit} {row.line}")


def _drop_totals(table: Table) -> None:
    """A last row that says "Total" beside numbers is the sheet's sum, unless those are labels that other rows have."""
    if len(table.rows) < 2:
        return
    *above, last = table.rows
    label, *figures = [name for name, cell in last.items() if cell]
    are_sums = all(_NUMBER.fullmatch(last[name]) for name in figures)
    if (
        _TOTAL.fullmatch(last[label])
        and are_sums
        and not any(row.get(name) == last[name] for name in figures for row in above)
    ):
        table.rows.pop()
        table.notes.append(f"Left out {table.places.pop().lower()}, which is a total.")
