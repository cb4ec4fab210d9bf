"""Reads a file as a whole challenge, or as a bare table of cases."""

import re
from collections.abc import Collection, Iterable
from pathlib import PurePath
from typing import Any

from versalist import limits
from versalist.errors import Invalid, TooLarge
from versalist.formats.casefiles.delimited import read_delimited
from versalist.formats.casefiles.table import Table, column_name
from versalist.formats.casefiles.yaml_data import parse_yaml
from versalist.utils.file_text import check_file_size, decode
from versalist.utils.json_text import is_json_lines, json_lines, parse_json
from versalist.utils.text import quoted, storable

_WORKBOOKS = {".xlsx", ".xls", ".ods", ".numbers"}
_OPENING_FENCE = re.compile(r"\s*```\w*[ \t]*(?=[\r\n])")


def read_case_file(name: str, data: bytes, known_names: Collection[str]) -> dict[str, Any] | Table:
    suffix = PurePath(name).suffix.lower()
    if suffix in _WORKBOOKS:
        raise Invalid("Workbooks are not read. Save the sheet as “CSV UTF-8”.")
    check_file_size(len(data))
    text = _without_fence(decode(data))
    if not text.strip():
        raise Invalid("The file is empty.")
    if suffix in (".yaml", ".yml"):
        return _document(parse_yaml(text))
    opening = text.lstrip()[0]
    if suffix in (".csv", ".tsv") or (suffix not in (".json", ".jsonl", ".ndjson") and opening not in "{["):
        return read_delimited(storable(text), known_names)
    if (suffix in (".jsonl", ".ndjson") and opening != "[") or is_json_lines(text):
        return _table(json_lines(text))
    return _document(parse_json(text))


def _without_fence(text: str) -> str:
    """Strips the code fence around text copied from a chat, keeping the line numbers."""
    opening = _OPENING_FENCE.match(text)
    return text[opening.end() :].rstrip().removesuffix("```") if opening else text


def _document(data: Any) -> dict[str, Any] | Table:
    if isinstance(data, dict) and "dimensions" in data:
        return data
    if isinstance(data, dict):
        lists = [value for value in data.values() if isinstance(value, list) and value and isinstance(value[0], dict)]
        data = lists[0] if len(lists) == 1 else None
    if not isinstance(data, list):
        raise Invalid("The file is neither a challenge, which has `dimensions` and `cases`, nor a list of cases.")
    return _table((f"Case {number}", record) for number, record in enumerate(data, 1))


def _table(records: Iterable[tuple[str, Any]]) -> Table:
    rows: list[dict[str, Any]] = []
    places = []
    columns: dict[str, Any] = {}
    for place, record in records:
        if not isinstance(record, dict):
            raise Invalid(f"{place} is not an object with named fields.")
        row = {column_name(name): value for name, value in record.items()}
        if len(row) < len(record):
            raise Invalid(f"{place} has two fields with the same name, among {quoted(', '.join(record))}.")
        if len(rows) == limits.CHALLENGE_CASES:
            raise TooLarge(f"The file has more than {limits.CHALLENGE_CASES:,} cases.")
        columns.update(row)
        rows.append(row)
        places.append(place)
    return Table(list(columns), rows, places)
