"""Turns a workbook's cells into the text that a spreadsheet shows. It runs as a script, under limits."""

import contextlib
import io
import json
import sys
import zipfile
from collections.abc import Sequence
from datetime import date
from typing import Any

from python_calamine import CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from versalist import limits
from versalist.errors import TooLarge
from versalist.formats.casefiles.workbooks.appearance import Appearance, OdsAppearances, XlsxAppearances
from versalist.formats.casefiles.workbooks.number_formats import UnknownFormat, shown

# A cell's text. A date is {"text", "day"}, and a cell with no usable value {"problem"}.
Cell = str | dict[str, str]


def read_sheets(data: bytes, wanted: str | None) -> dict[str, Any]:
    archive = zipfile.ZipFile(io.BytesIO(data))
    appearances = OdsAppearances(archive) if "content.xml" in archive.namelist() else XlsxAppearances(archive)
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
    worksheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in worksheets if sheet.visible == SheetVisibleEnum.Visible]
    chosen = [sheet.name for sheet in worksheets if sheet.name.casefold() == wanted.casefold()] if wanted else names
    sheets, values, size = {}, 0, 0
    for name in chosen:
        appearance = appearances.of(name)
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
        if sheet.end and sheet.end[1] >= limits.COLUMNS:
            raise TooLarge(f"The sheet “{name}” has more than {limits.COLUMNS:,} columns.")
        if sheet.end and (values := values + (sheet.end[0] + 1) * (sheet.end[1] + 1)) > limits.VALUES:
            raise TooLarge(f"With “{name}”, the sheets span more than {limits.VALUES:,} cells.")
        if rows := _rows(sheet, appearance):
            sheets[name] = rows
        if (size := size + sum(len(str(cell)) for _, cells, _ in rows for cell in cells)) > limits.UPLOAD_BYTES:
            raise TooLarge(f"The workbook's cells hold more than {limits.UPLOAD_BYTES // limits.MB} MB.")
    return {"names": names if wanted else list(sheets), "sheets": sheets}


def _rows(sheet: CalamineSheet, appearance: Appearance) -> list[tuple[int, list[Cell], int]]:
    grid: dict[int, dict[int, Cell]] = {}
    read: Sequence[Sequence[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    for row, values in enumerate(read):
        for column, value in enumerate(values):
            if value != "" and (cell := _cell(value, (row, column), appearance)):
                grid.setdefault(row, {})[column] = cell
    for (row, column), problem in appearance.problems.items():
        if column < limits.COLUMNS:
            grid.setdefault(row, {})[column] = {"problem": problem}
    # A cell that is merged downwards is seen beside each of its rows.
    for (row, column), last_row in appearance.merged_down.items():
        for below in range(row + 1, min(last_row, (sheet.end or (0, 0))[0]) + 1):
            if below in grid and column in grid.get(row, ()):
                grid[below][column] = grid[row][column]
    width = max((max(cells) + 1 for cells in grid.values()), default=0)
    return [
        (row + 1, [cells.get(column, "") for column in range(max(cells) + 1)], width)
        for row, cells in sorted(grid.items())
    ]


def _cell(value: Any, position: tuple[int, int], appearance: Appearance) -> Cell:
    if isinstance(value, CellError):
        return {"problem": f"holds the error {value.value}"}
    if isinstance(value, str):
        # A value of several lines keeps its indentation.
        return value if "\n" in value and value.strip() else value.strip()
    if isinstance(value, bool):
        return str(value).upper()
    try:
        text = appearance.texts.get(position) or shown(value, appearance.formats.get(position, "General"))
    except UnknownFormat as unknown:
        return {"problem": f"has a number format that is not read ({unknown}). Format it as text"}
    day, _, time = str(value).partition(" ")
    return {"text": text, "day": day} if text and isinstance(value, date) and not time.strip("0:") else text


if __name__ == "__main__":
    # Windows has no such limits.
    with contextlib.suppress(ImportError):
        import resource

        for kind, most in (
            (resource.RLIMIT_CORE, 0),
            (resource.RLIMIT_CPU, limits.WORKBOOK_SECONDS),
            (resource.RLIMIT_DATA, limits.WORKBOOK_MEMORY_BYTES),
        ):
            with contextlib.suppress(ValueError, OSError):
                resource.setrlimit(kind, (most, most))
    try:
        print(json.dumps(read_sheets(sys.stdin.buffer.read(), json.loads(sys.argv[1]))))
    except TooLarge as refusal:
        print(json.dumps({"too_large": refusal.message}))
