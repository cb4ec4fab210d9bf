"""Columns that say yes or no of each case: whether it is private, and whether it is critical."""

from functools import lru_cache
from typing import Any

from versalist.errors import Invalid, Question
from versalist.formats.casefiles.names import words_of
from versalist.formats.casefiles.table import Table
from versalist.utils.text import as_text, quoted

_YES = {"true", "yes", "y", "1", "1.0", "x", "✓", "✔", "☑"}
_NO = {"false", "no", "n", "0", "0.0", "", "null", "☐"}
_NAMING_WORDS = {
    "private": {"private", "hidden", "hide", "holdout", "heldout", "held", "secret", "confidential", "public"},
    "critical": {"critical", "must"},
}
_FILLING_WORDS = {
    "is",
    "case",
    "test",
    "row",
    "flag",
    "keep",
    "set",
    "out",
    "back",
    "pass",
    "not",
    "y",
    "n",
    "yes",
    "no",
}
# Values that say it themselves, whatever their column is called.
_OWN_WORDS = {
    "private": {"private": True, "hidden": True, "holdout": True, "held out": True, "public": False},
    "critical": {"critical": True},
}


def flag_column(table: Table, role: str, free: list[str]) -> str | None:
    found = [name for name in free if _may_be(table, role, name)]
    if len(found) == 1 and (_is_named_for(role, found[0]) or not words_of(found[0]) & _NAMING_WORDS[role]):
        return found[0]
    if found:
        which = f"Does {quoted(found[0])} say" if len(found) == 1 else f"Which of {quoted(', '.join(found))} says"
        raise Question(f"{which} whether a case is {role}?", setting=role, answers=[*found, "none"])
    return None


def _is_named_for(role: str, name: str) -> bool:
    return words_of(name) - _FILLING_WORDS <= _NAMING_WORDS[role]


def _may_be(table: Table, role: str, name: str) -> bool:
    is_named = words_of(name) & _NAMING_WORDS[role]
    if not is_named and role != "private":
        return False
    words = [_word(value) for row in table.rows if isinstance(value := row.get(name), str | int | float)]
    if is_named:
        readable = sum(word in _YES or word in _NO or word in _OWN_WORDS[role] for word in words if word)
        # "Hidden test" may be a column of tests.
        return (_is_named_for(role, name) and "test" not in name) or 2 * readable > sum(map(bool, words))
    if not any(_OWN_WORDS[role].get(word) for word in words):
        return False
    return name in ("visibility", "split") or all(not word or word in _OWN_WORDS[role] for word in words)


def flag_of(row: dict[str, Any], role: str, column: str) -> bool:
    word = _word(row.get(column))
    if word in _OWN_WORDS[role]:
        return _OWN_WORDS[role][word]
    if column == "split" and word not in _YES:
        return False
    if word not in _YES and word not in _NO:
        raise Invalid(f"{quoted(word)} does not say whether the case is {role}. Write yes or no.")
    return (word in _YES) != _is_opposite(column)


@lru_cache(maxsize=16)
def _is_opposite(column: str) -> bool:
    """Under "Public" or "Not private", it is a no that holds a case back."""
    words = words_of(column)
    return ("not" in words) != ("public" in words and "private" not in words)


def _word(value: Any) -> str:
    return "" if value is None else as_text(value)[:100].strip().casefold()
