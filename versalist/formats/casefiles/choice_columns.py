"""Finds a table's options: a list in one column, or a column for each."""

import re
from collections import defaultdict
from itertools import takewhile

from versalist.choices import LETTERS, meanings
from versalist.errors import Question
from versalist.formats.casefiles import names
from versalist.formats.casefiles.data_sets import labelled_options, structure_in
from versalist.formats.casefiles.options import NO_HEADER, NONE
from versalist.formats.casefiles.table import Table
from versalist.utils.text import as_text, quoted

_NUMBERED = re.compile(r"(option|opt|op|choice|answer|mc_answer|ans|ending|sol|)[_.-]?\(?([a-z]|\d{1,2})[.)]?")
_WRONG_ANSWER = re.compile(r"(?:(?:incorrect|wrong)_answer|distractor)_?\d")


def choice_columns(table: Table, free: list[str]) -> list[str]:
    for name in names.CHOICES:
        if name in free and (cells := table.filled(name)):
            if labelled_options(structure_in(cells[0])):
                return [name]
            if isinstance(cells[0], str):
                raise Question(
                    f'{quoted(name)} looks like options, and is no list. Write each as ["one", "two"], give each '
                    "option a column, or join it to the input.",
                    setting="choices",
                    answers=[NONE],
                )
    if table.header == NO_HEADER and len(table.columns) > 3 and set(between := table.columns[1:-1]) <= set(free):
        return between if set(table.texts(table.columns[-1])) <= set(LETTERS[: len(between)]) else []
    return next((run for run in _numbered_runs(free) if _are_options(table, run, free)), [])


def with_wrong_answers(expected: str, free: list[str]) -> list[str]:
    """GPQA and its like have a column for the right option, and one for each wrong option. Empty for other tables."""
    wrong = [name for name in free if _WRONG_ANSWER.fullmatch(name)]
    return [expected, *wrong] if wrong else []


def _numbered_runs(free: list[str]) -> list[list[str]]:
    """Columns such as a, b, c or option_1, option_2, in their order."""
    by_stem: dict[str, dict[str, str]] = defaultdict(dict)
    for name in free:
        if found := _NUMBERED.fullmatch(name):
            by_stem[found[1]][found[2]] = name
    runs = []
    for columns in by_stem.values():
        for marks in (LETTERS.lower(), map(str, range(26)), map(str, range(1, 27))):
            run = [columns[mark] for mark in takewhile(columns.__contains__, marks)]
            if len(run) > 1:
                runs.append(run)
                break
    return runs


def _are_options(table: Table, run: list[str], free: list[str]) -> bool:
    """Columns a and b may be two numbers to add, and answer_1 and answer_2 two answers that count."""
    if run[0].startswith(("op", "choice", "ending")):
        return True
    others = [name for name in free if name not in run]
    if names.INPUT_NAMES.isdisjoint(others):
        return False
    rows = table.rows[:200]
    options = [[as_text(row.get(name, "")) for name in run] for row in rows]

    def names_an_option(column: str) -> bool:
        naming = sum(bool(meanings(as_text(row.get(column)), texts)) for row, texts in zip(rows, options, strict=True))
        return 2 * naming > len(rows)

    return any(map(names_an_option, others))
