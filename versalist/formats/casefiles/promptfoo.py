"""promptfoo's `__expected` column, where each cell is `type:value`."""

import re
from typing import Any

import regex

from versalist.errors import Invalid
from versalist.formats.casefiles.table import Table
from versalist.utils.text import quoted

COLUMN = "__expected"

# promptfoo's type: (our scorer, the equivalent regular expression)
_ASSERTIONS: dict[str, tuple[dict[str, Any] | None, str]] = {
    "equals": ({"kind": "exact"}, r"\A{}\Z"),
    "contains": ({"kind": "contains"}, "{}"),
    "icontains": ({"kind": "contains", "ignore_case": True}, "(?i){}"),
    "regex": ({"kind": "regex"}, "{}"),
    "starts-with": (None, r"\A{}"),
    "not-equals": (None, r"\A(?!{}\Z)"),
    "not-contains": (None, r"(?s)\A(?!.*{})"),
    "not-icontains": (None, r"(?is)\A(?!.*{})"),
}
_TYPED = re.compile(r"([a-z][a-z0-9-]*)(?:\([\d.]+\))?(?::(.*))?", re.DOTALL)
_OTHER_TYPES = re.compile(
    r"(not-)?(is-|i?contains-|llm-|model-graded|answer-relevance|context-|rouge|perplexity|select-best|g-eval"
    r"|(javascript|python|fn|eval|file|grade|similar|factuality|levenshtein|webhook|latency|cost|bleu|classifier"
    r"|moderation|regex|starts-with)$)"
)


def holds_assertions(table: Table, column: str | None) -> bool:
    """True for `__expected`, and for a column that was renamed but is still written that way."""
    if column is None or column == COLUMN:
        return column == COLUMN
    prefixes = tuple(f"{kind}:" for kind in _ASSERTIONS)
    return bool(table.rows) and all(str(row.get(column)).startswith(prefixes) for row in table.rows)


def translate(cells: list[str], places: list[str]) -> tuple[dict[str, Any], list[str]]:
    """Returns one scorer and the equivalent expected values. Mixed assertion types become regular expressions."""
    assertions = [_assertion(cell, place) for cell, place in zip(cells, places, strict=True)]
    kinds = {kind for kind, _ in assertions}
    if len(kinds) == 1 and (scorer := _ASSERTIONS[kinds.pop()][0]):
        return scorer, [value for _, value in assertions]
    return {"kind": "regex"}, [
        value if kind == "regex" or not value else _ASSERTIONS[kind][1].format(regex.escape(value, literal_spaces=True))
        for kind, value in assertions
    ]


def _assertion(cell: str, place: str) -> tuple[str, str]:
    typed = _TYPED.fullmatch(cell)
    if typed and typed[1] in _ASSERTIONS and typed[2] is not None:
        return typed[1], typed[2].strip()
    if typed and _OTHER_TYPES.match(typed[1]) and (typed[2] is not None or "-" in typed[1]):
        raise Invalid(f"{place}: promptfoo's {quoted(typed[1])} is not read. These are: {', '.join(_ASSERTIONS)}.")
    return "equals", cell
