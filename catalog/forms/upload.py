"""Parses the challenge form's case file. The browser resends it with each request, so the server stores no draft."""

import re
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any

from django.http import HttpRequest
from django.utils.text import capfirst

from versalist.challenges import CaseSpec, ChallengeSpec
from versalist.errors import Refusal
from versalist.formats.casefiles.cases import TableCases, cases_of
from versalist.formats.casefiles.columns import KNOWN_NAMES, NO_COLUMN, Columns, choose_columns
from versalist.formats.casefiles.reading import read_case_file
from versalist.formats.casefiles.table import Table
from versalist.utils.hashing import content_hash
from versalist.utils.text import as_text, storable
from versalist.utils.validation import validate

_ROLES = {"expected": "Expected value", "key": "Key", "private": "Private", "tags": "Tags"}


@dataclass
class Upload:
    name: str
    title: str = ""
    problem: str | None = None
    # Either the file is a whole challenge, or it is a table.
    whole: ChallengeSpec | None = None
    table: Table | None = None
    columns: Columns | None = None
    read: TableCases | None = None
    is_guessed: bool = False
    # The locations in the file of rows that lack an input or an expected value.
    unfinished: list[str] = field(default_factory=list)
    leaves_unfinished_out: bool = False

    @property
    def cases(self) -> list[CaseSpec]:
        source = self.whole or self.read
        return source.cases if source else []

    @property
    def is_unreadable(self) -> bool:
        return not (self.table or self.whole)

    @property
    def private_count(self) -> int:
        return sum(case.private for case in self.cases)

    @property
    def spellings(self) -> list[str]:
        """Two expected values that differ only in letter case, which an exact match tells apart."""
        first_seen: dict[str, str] = {}
        if self.read and self.read.scorer == {"kind": "exact"}:
            for expected in (as_text(case.expected).strip() for case in self.cases if case.expected):
                if (first := first_seen.setdefault(expected.casefold(), expected)) != expected:
                    return [first, expected]
        return []

    @property
    def signature(self) -> str:
        """A hash of the column names, so that choices made for one file are not applied to a different one."""
        return content_hash(self.table.columns if self.table else [])

    @property
    def roles(self) -> list[tuple[str, str, str | None]]:
        return [(role, label, getattr(self.columns, role)) for role, label in _ROLES.items()]

    @property
    def first_rows(self) -> list[list[Any]]:
        table = self.table
        return [[row.get(column, "") for column in table.columns] for row in table.rows[:5]] if table else []


def read_upload(request: HttpRequest, *, may_guess: bool = False) -> Upload | None:
    """Only a preview may guess columns from their order, so nothing is saved on a guess that nobody saw."""
    upload = None
    if file := request.FILES.get("file"):
        name = storable(file.name or "")
        title = capfirst(re.sub(r"[_-]+", " ", PurePath(name).stem).strip())[:200]
        upload = _parse_into(Upload(name, title), file.read(), request, may_guess)
    # A file input is hard to clear in a browser, so pasted rows replace a file that cannot be read.
    if (pasted := request.POST.get("pasted", "")).strip() and (upload is None or upload.is_unreadable):
        return _parse_into(Upload("Pasted rows", upload.title if upload else ""), pasted.encode(), request, may_guess)
    return upload


def _parse_into(upload: Upload, data: bytes, request: HttpRequest, may_guess: bool) -> Upload:
    try:
        content = read_case_file(upload.name, data, KNOWN_NAMES)
        if isinstance(content, dict):
            upload.whole = validate(ChallengeSpec, {"slug": "unnamed", **content})
        else:
            upload.table = content
            upload.columns = choose_columns(content, _chosen_columns(request, upload))
            if may_guess and request.POST.get("columns_of") != upload.signature:
                upload.is_guessed = _guess_by_order(content, upload.columns)
            finished, upload.unfinished = _without_unfinished_rows(content, upload.columns)
            upload.leaves_unfinished_out = request.POST.get("leave_out") == upload.signature
            upload.read = cases_of(finished if upload.leaves_unfinished_out else content, upload.columns)
    except Refusal as refusal:
        upload.problem = refusal.message
    return upload


def _chosen_columns(request: HttpRequest, upload: Upload) -> Columns:
    if request.POST.get("columns_of") != upload.signature:
        return Columns()
    chosen = {role: request.POST.get(f"column_{role}") or NO_COLUMN for role in _ROLES}
    return Columns(request.POST.getlist("column_input"), **chosen)


def _without_unfinished_rows(table: Table, columns: Columns) -> tuple[Table, list[str]]:
    """Also returns the dropped rows' locations. If no row is finished, the columns are wrong and none is dropped."""

    def has(row: dict[str, Any], column: str) -> bool:
        return row.get(column) is not None and bool(str(row[column]).strip())

    finished, unfinished = Table(table.columns, [], []), []
    for row, place in zip(table.rows, table.places, strict=True):
        if any(has(row, name) for name in columns.inputs) and (not columns.expected or has(row, columns.expected)):
            finished.rows.append(row)
            finished.places.append(place)
        else:
            unfinished.append(place)
    return (finished, unfinished) if finished.rows else (table, [])


def _guess_by_order(table: Table, columns: Columns) -> bool:
    """Guesses that the first free non-numeric column is the input, and the next the expected value. True if it did."""
    free = [name for name in table.columns if name not in columns.names()]
    named = len(columns.names())
    if not columns.inputs:
        columns.inputs = [name for name in free if not all(str(row.get(name)).isdigit() for row in table.rows)][:1]
    if columns.inputs and not columns.expected:
        later = table.columns[table.columns.index(columns.inputs[-1]) + 1 :]
        columns.expected = next((name for name in later if name in free), None)
    return len(columns.names()) > named
