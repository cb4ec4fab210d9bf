"""Reads a file as a whole challenge, or as a bare table of cases."""

import re
from collections.abc import Iterable
from pathlib import PurePath
from typing import Any

from versalist import limits
from versalist.errors import Invalid, TooLarge
from versalist.formats.casefiles.data_sets import flattened, squad_questions
from versalist.formats.casefiles.delimited import read_delimited, read_pasted
from versalist.formats.casefiles.options import Options
from versalist.formats.casefiles.table import Table, column_name
from versalist.formats.casefiles.workbooks.reading import read_workbook
from versalist.formats.casefiles.yaml_data import parse_yaml
from versalist.utils.file_text import check_file_size, decode
from versalist.utils.json_text import is_json_lines, json_lines, parse_json
from versalist.utils.text import quoted, storable

_WORKBOOKS = {".xlsx", ".xlsm", ".ods"}
_OTHER_WORKBOOKS = {".xls", ".xlsb", ".numbers"}
_FIELDS_OF_A_CASE = ("input", "question", "messages", "vars", "expected")
_OPENING_FENCE = re.compile(r"\s*```\w*[ \t]*(?=[\r\n])")
# A pasted cell may start with a bracket, as "[urgent] No signal" does.
_JSON_OPENING = re.compile(r'\s*(?:\[\s*[{\]]|\{(?![^\n]*\} *\t)\s*["}])')


def read_case_file(name: str, data: bytes, options: Options) -> dict[str, Any] | Table:
    suffix = PurePath(name).suffix.lower()
    check_file_size(len(data))
    if suffix in _OTHER_WORKBOOKS:
        raise Invalid(f"A {suffix} workbook is not read. Save it as .xlsx, .ods or “CSV UTF-8”.")
    if suffix in _WORKBOOKS or data.startswith(b"PK\x03\x04"):
        return read_workbook(data, options)
    text = _content(decode(data))
    if suffix in (".yaml", ".yml"):
        return _document(parse_yaml(text))
    opening = text.lstrip()[0]
    if suffix in (".csv", ".tsv") or (suffix not in (".json", ".jsonl", ".ndjson") and opening not in "{["):
        return read_delimited(storable(text), options)
    return _json(text, is_lines=suffix in (".jsonl", ".ndjson") and opening != "[")


def read_pasted_cases(pasted: str, options: Options) -> dict[str, Any] | Table:
    text = _content(storable(pasted).removeprefix("\ufeff"))
    return _json(text, is_lines=False) if _JSON_OPENING.match(text) else read_pasted(text, options)


def _content(text: str) -> str:
    text = _without_fence(text)
    if not text.strip():
        raise Invalid("The file is empty.")
    return text


def _json(text: str, *, is_lines: bool) -> dict[str, Any] | Table:
    return _table(json_lines(text)) if is_lines or is_json_lines(text) else _document(parse_json(text))


def _without_fence(text: str) -> str:
    """Strips the code fence around text copied from a chat, keeping the line numbers."""
    opening = _OPENING_FENCE.match(text)
    return text[opening.end() :].rstrip().removesuffix("```") if opening else text


def _document(data: Any) -> dict[str, Any] | Table:
    if isinstance(data, dict) and "dimensions" in data:
        return data
    if isinstance(data, dict):
        lists = [value for value in data.values() if isinstance(value, list) and value and isinstance(value[0], dict)]
        if "prompts" in data and "tests" in data:
            raise Invalid("This is a whole promptfoo config. Push a file of its `tests` alone, with its prompt.")
        # One object alone is what a file of one JSON line looks like.
        is_a_case = any(column_name(name) in _FIELDS_OF_A_CASE for name in data)
        data = [data] if is_a_case else lists[0] if len(lists) == 1 else None
    if not isinstance(data, list):
        raise Invalid("The file is neither a challenge, which has `dimensions` and `cases`, nor a list of cases.")
    return _table((f"Case {number}", record) for number, record in enumerate(squad_questions(data) or data, 1))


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
        row = flattened(row)
        columns.update(row)
        if len(columns) > limits.COLUMNS:
            raise TooLarge(f"{place}: the file has more than {limits.COLUMNS:,} columns.")
        rows.append(row)
        places.append(place)
    return Table(list(columns), rows, places)
