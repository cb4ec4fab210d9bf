"""Turns a table's rows into cases."""

import re
from dataclasses import dataclass
from typing import Any

from versalist.challenges import CaseSpec
from versalist.errors import Invalid
from versalist.formats.casefiles import promptfoo
from versalist.formats.casefiles.columns import CONTEXT_COLUMNS, Columns, column_list
from versalist.formats.casefiles.table import Table
from versalist.utils.json_text import parse_json
from versalist.utils.text import as_text, quoted
from versalist.utils.validation import validate

_YES = {"true", "yes", "y", "1", "1.0", "x", "private", "hidden"}
_NO = {"false", "no", "n", "0", "0.0", "", "null", "public"}
_ASSERTION = re.compile(r"(?m)^[ \t]*(?:assert\b.*[(=]|self\.assert)")
_PLAIN_NUMBER = re.compile(r"(?s:.*####)?\s*-?(?:0|[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]\d\d)?\s*")


@dataclass(slots=True)
class TableCases:
    cases: list[CaseSpec]
    places: list[str]
    # The scorer inferred from the expected values. It is fixed if they were rewritten as regular expressions.
    scorer: dict[str, Any]
    scorer_is_fixed: bool


def cases_of(table: Table, columns: Columns) -> TableCases:
    if not table.rows:
        raise Invalid("The file has no cases: there are no rows below its header.")
    if not columns.inputs:
        raise Invalid(f"Say which column is the input. The columns are: {column_list(table)}.")
    if columns.expected in columns.inputs:
        raise Invalid(f"The column {quoted(columns.expected or '')} cannot be both the input and the expected value.")
    cases = [_case(row, columns, place) for row, place in zip(table.rows, table.places, strict=True)]
    if promptfoo.holds_assertions(table, columns.expected):
        scorer, values = promptfoo.translate([case.expected or "" for case in cases], table.places)
        for case, value in zip(cases, values, strict=True):
            case.expected = value
        return TableCases(cases, table.places, scorer, scorer_is_fixed=scorer["kind"] == "regex")
    if columns.expected == "ideal" and any(isinstance(row.get("ideal"), list) for row in table.rows):
        # In OpenAI's evals, a list holds all the accepted answers.
        for case, row in zip(cases, table.rows, strict=True):
            ideals = row["ideal"] if isinstance(row.get("ideal"), list) else [case.expected]
            case.expected = (
                rf"\A(?:{'|'.join(re.escape(as_text(ideal)) for ideal in ideals)})\Z" if case.expected else None
            )
        return TableCases(cases, table.places, {"kind": "regex"}, scorer_is_fixed=True)
    looks = (("numeric", _PLAIN_NUMBER.fullmatch), ("python_tests", _ASSERTION.search))
    kind = next((kind for kind, fits in looks if all(fits(case.expected or "") for case in cases)), "exact")
    return TableCases(cases, table.places, {"kind": kind}, scorer_is_fixed=False)


def _case(row: dict[str, Any], columns: Columns, place: str) -> CaseSpec:
    try:
        key = _cell(row, columns.key)
        case = {
            "key": key if key and key.strip() else None,
            "input": _input(row, columns.inputs),
            "expected": _cell(row, columns.expected),
            "private": _is_private(_cell(row, columns.private) or ""),
            "tags": split_tags(_cell(row, columns.tags) or ""),
        }
        return validate(CaseSpec, case)
    except Invalid as problem:
        raise Invalid(f"{place}: {problem.message}") from None


def _cell(row: dict[str, Any], column: str | None) -> str | None:
    value = row.get(column) if column else None
    return None if value is None else as_text(value)


def _input(row: dict[str, Any], columns: list[str]) -> str:
    cells = {
        column: cell
        for column in columns
        if (cell := _chat_text(row.get(column)) or _cell(row, column)) and cell.strip()
    }
    if not cells:
        raise Invalid(f"the input ({', '.join(columns)}) is empty or missing.")
    if len(columns) == 1:
        return cells[columns[0]]
    return "\n".join(
        f"{column}: {cell}"
        for column, cell in sorted(cells.items(), key=lambda pair: (pair[0] not in CONTEXT_COLUMNS, pair[0]))
    )


def _chat_text(value: Any) -> str | None:
    """Joins the contents of a list of chat messages. Returns None for any other value."""
    is_chat = isinstance(value, list) and all(
        isinstance(each, dict) and {"role", "content"} <= each.keys() for each in value
    )
    return "\n\n".join(as_text(message["content"]) for message in value) if is_chat else None


def _is_private(cell: str) -> bool:
    word = cell.strip().casefold()
    if word not in _YES | _NO:
        raise Invalid(f"{quoted(cell)} does not say whether the case is private. Write yes or no.")
    return word in _YES


def split_tags(cell: str) -> list[str]:
    tags = parse_json(cell) if cell.startswith(('["', "[]")) else re.split("[,;|]", cell)
    return list(dict.fromkeys(name for tag in tags if (name := as_text(tag).strip())))
