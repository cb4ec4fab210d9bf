"""Which columns of a table are the input, the expected value and so on."""

from dataclasses import dataclass, field

from versalist.errors import Invalid
from versalist.formats.casefiles import promptfoo
from versalist.formats.casefiles.table import Table, column_name
from versalist.utils.text import quoted, shorten

# Each role's usual names. One in an earlier group wins; two in the same group are ambiguous.
_USUAL_NAMES = {
    "input": [["input"], ["question", "prompt", "query", "problem", "instruction"], ["text", "message", "body"]],
    "expected": [
        ["expected", promptfoo.COLUMN, "expected_output", "expected_answer"],
        ["answer", "target", "ideal", "reference", "ground_truth", "gold"],
        ["label", "output"],
        ["category", "intent", "class", "test", "tests"],
    ],
    "key": [["key"], ["case_id", "task_id"], ["id"]],
    "private": [["private", "is_private"], ["hidden", "holdout"]],
    "tags": [["tags"], ["tag"]],
}
KNOWN_NAMES = frozenset(name for groups in _USUAL_NAMES.values() for group in groups for name in group)
# These columns are added to a guessed input column, ahead of it.
CONTEXT_COLUMNS = ("instruction", "context", "passage")
# Passed as a column's name, this turns off guessing for that role.
NO_COLUMN = "none"


@dataclass(slots=True)
class Columns:
    inputs: list[str] = field(default_factory=list)
    expected: str | None = None
    key: str | None = None
    private: str | None = None
    tags: str | None = None

    def names(self) -> list[str]:
        return [column_name(name) for name in (*self.inputs, self.expected, self.key, self.private, self.tags) if name]


def choose_columns(table: Table, given: Columns) -> Columns:
    """Checks the given columns against the table, and guesses the rest by name. `inputs` may stay empty."""
    free = [name for name in table.columns if name not in given.names()]

    def column(role: str, asked: str | None) -> str | None:
        if not asked:
            return _guess_column(role, free)
        if column_name(asked) in table.columns:
            return column_name(asked)
        if asked == NO_COLUMN:
            return None
        raise Invalid(f"There is no column {quoted(asked)}. The columns are: {column_list(table)}.")

    chosen = Columns(
        [name for asked in given.inputs if (name := column("input", asked))],
        column("expected", given.expected),
        column("key", given.key),
        column("private", given.private),
        column("tags", given.tags),
    )
    if not chosen.inputs and promptfoo.holds_assertions(table, chosen.expected):
        # In promptfoo's format, every other column is a variable of the prompt.
        chosen.inputs = [name for name in free if not name.startswith("__") and name not in chosen.names()]
    elif not chosen.inputs and (usual := _guess_column("input", free)):
        chosen.inputs = [name for name in CONTEXT_COLUMNS if name in free and name != usual] + [usual]
    if not (given.private or chosen.private) and _visibility_says_private(table):
        chosen.private = "visibility"
    return chosen


def _visibility_says_private(table: Table) -> bool:
    return any(str(row.get("visibility")).strip().casefold() in ("private", "hidden") for row in table.rows)


def column_list(table: Table) -> str:
    return shorten(", ".join(table.columns), 300)


def _guess_column(role: str, free: list[str]) -> str | None:
    for group in _USUAL_NAMES[role]:
        if found := [name for name in group if name in free]:
            return found[0] if len(found) == 1 or role == "private" else None
    return None
