"""Reads a workbook's sheet as a table."""

import io
import json
import subprocess
import sys
import zipfile
from datetime import date
from typing import Any

from versalist import limits
from versalist.errors import Invalid, Question, Refusal, TooLarge
from versalist.extras import require_extra
from versalist.formats.casefiles.header import SAMPLED_ROWS, known_count, likely_names, table_of
from versalist.formats.casefiles.options import Options
from versalist.formats.casefiles.table import BrokenCell, DateCell, Row, Table
from versalist.utils.text import quoted, shorten, storable

NOT_A_WORKBOOK = "This is not an .xlsx or .ods workbook, or it is damaged or has a password."


def read_workbook(data: bytes, options: Options) -> Table:
    _check_unpacked_size(data)
    require_extra("workbooks")
    read = _in_subprocess(data, options.sheet)
    sheets = {
        name: [Row(line, list(map(_cell, cells)), width) for line, cells, width in rows]
        for name, rows in read["sheets"].items()
    }
    name = _chosen_sheet(sheets, options)
    try:
        table = table_of(iter(sheets[name]), options)
    except Question as question:
        question.message = f"Sheet {quoted(name)}: {question.message}" if len(sheets) > 1 else question.message
        raise
    table.sheet, table.sheets = name, read["names"]
    if others := [each for each in sheets if each != name]:
        table.notes.append(f"Read the sheet {quoted(name)}, and not {_listed(others)}.")
    return table


def _check_unpacked_size(data: bytes) -> None:
    try:
        size = sum(entry.file_size for entry in zipfile.ZipFile(io.BytesIO(data)).infolist())
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise Invalid(NOT_A_WORKBOOK) from None
    if size > limits.WORKBOOK_BYTES:
        raise TooLarge(f"The workbook unpacks to more than {limits.WORKBOOK_BYTES // limits.MB} MB.")


def _in_subprocess(data: bytes, sheet: str | None) -> dict[str, Any]:
    """A small workbook can describe a vast sheet, and calamine aborts its process when memory runs out."""
    command = [
        sys.executable,
        "-P",
        "-m",
        "versalist.formats.casefiles.workbooks.sheets",
        json.dumps(sheet and sheet[:200]),
    ]
    done = subprocess.run(command, input=data, capture_output=True, check=False)
    if done.returncode < 0 or b"MemoryError" in done.stderr or b"limit exceeded" in done.stderr:
        raise TooLarge(
            f"The workbook takes more than {limits.WORKBOOK_MEMORY_BYTES // limits.MB:,} MB of memory or "
            f"{limits.WORKBOOK_SECONDS} s to read. Delete stray cells far from the table, or save it as “CSV UTF-8”."
        )
    if done.returncode:
        raise Invalid(NOT_A_WORKBOOK)
    read: dict[str, Any] = json.loads(done.stdout)
    if "too_large" in read:
        raise TooLarge(read["too_large"])
    if not read["sheets"]:
        if sheet:
            raise _sheet_question(f"No sheet named {quoted(sheet)} holds anything.", read["names"])
        raise Invalid("The workbook is empty.")
    return read


def _cell(sent: str | dict[str, str]) -> str:
    if isinstance(sent, str):
        return storable(sent)
    if "problem" in sent:
        return BrokenCell(sent["problem"])
    cell = DateCell(storable(sent["text"]))
    cell.day = date.fromisoformat(sent["day"])
    return cell


def _chosen_sheet(sheets: dict[str, list[Row]], options: Options) -> str:
    """Passes over sheets of notes, which have one column, and then over those with no usual column name."""
    known = likely_names(options)
    tops = {name: rows[:SAMPLED_ROWS] for name, rows in sheets.items()}
    tables = [name for name, top in tops.items() if sum(sum(map(bool, row.cells)) > 1 for row in top) > 1]
    named = [name for name in tables if any(known_count(row, known) for row in tops[name])]
    likely = named or tables or list(sheets)
    if len(likely) > 1:
        raise _sheet_question("Which sheet holds the cases?", likely)
    return likely[0]


def _sheet_question(message: str, names: list[str]) -> Refusal:
    return Question(f"{message} There are {_listed(names)}.", setting="sheet", answers=names)


def _listed(names: list[str]) -> str:
    return shorten(", ".join(map(quoted, names)), 300)
