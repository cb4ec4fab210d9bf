"""Guesses which columns the model is sent: all of the question, and nothing of the answer."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from versalist.errors import Question
from versalist.formats.casefiles import names
from versalist.formats.casefiles.data_sets import VARIABLE
from versalist.formats.casefiles.options import NO_HEADER
from versalist.formats.casefiles.table import Table, Unnamed
from versalist.utils.text import as_text, quoted

_SAMPLED_ROWS = 200
# A passage holds its answer too. A cell gives it away when it says little else.
_MOST_OTHER_WORDS = 3
_LONG_TEXT = 300
_SHORTEST_OVERLAP = 10
_ANSWER_NAMES = {name for group in names.EXPECTED for name in group}
_WORKING_WORDS = {"solution", "code", "test", "tests", "support", "steps", "cot", "output", "response", "reply"}


def guessed_inputs(table: Table, free: list[str], expected: str | None, choices: list[str]) -> list[str]:
    main = _main_input(table, free, expected)
    joined = [name for name in names.CONTEXT if name in free and name != main and table.filled(name)]
    if main in names.INPUT[-1]:
        joined += [name for name in names.HEADINGS if name in free and _mostly_differs(table, name)]
    inputs = [*joined, main]
    for name in joined:
        if _gives_away(table, name, [expected]):
            raise _giveaway_question(name, inputs)
    is_ambiguous = _is_ambiguous(table, [*inputs, *choices], expected)
    for name in table.distinct([*inputs, *(name for name in free if name not in inputs)]):
        if name in inputs or names.is_remark(name) or names.suggests_answer(name):
            continue
        tells_apart = is_ambiguous and not _is_ambiguous(table, [*inputs, *choices, name], expected)
        if (tells_apart or _looks_asked(table, name, expected)) and not _overlaps(table, name, inputs):
            raise Question(
                f"The column {quoted(name)} looks like part of the question. Should the model be sent it too?",
                setting="input",
                answers=[",".join([*inputs, name]), ",".join(inputs)],
            )
    return inputs


def guessed_variables(table: Table, free: list[str], answers: Sequence[str | None]) -> list[str]:
    """Every column, but for one that is named like an answer and holds it, or that an assertion takes it from."""
    if not free:
        raise Unnamed(f"No column is left for the input. The columns are: {table.column_list()}.", setting="input")
    sent = [name for name in free if not _is_answer(table, name, answers)] or free
    if len(sent) > 1 and (telling := next((name for name in sent if _gives_away(table, name, answers)), None)):
        raise _giveaway_question(telling, sent)
    return sent


def _main_input(table: Table, free: list[str], expected: str | None) -> str:
    suggested = [name for name in free if names.suggests_input(name) and not names.suggests_answer(name)]
    for group in [*names.INPUT, suggested]:
        found = table.distinct([name for name in group if name in free and table.filled(name)])
        if len(found) > 1 and "instruction" in found:
            found.remove("instruction")
        if len(found) > 1:
            raise Question(
                f"Say which column is the input: {' or '.join(map(quoted, found))}, or both.",
                setting="input",
                answers=[*found, ",".join(found)],
            )
        if found:
            return found[0]
    likely = [name for name in free if not names.is_remark(name)]
    if (len(likely) == 1 and expected) or (table.header == NO_HEADER and 0 < len(likely) <= (1 if expected else 2)):
        return likely[0]
    if len(likely) == 2 and not expected and _is_plain_pair(table, *likely):
        return likely[0]
    # As in "source, target".
    if free == ["source"] and expected:
        return free[0]
    raise Unnamed(
        f"Say which column is the input. The columns are: {table.column_list()}.",
        setting="input",
        answers=[*likely, ",".join(likely)] if expected and len(likely) == 2 else likely or free,
    )


def _is_plain_pair(table: Table, first: str, second: str) -> bool:
    """Whether two columns with unusual names, as in "country, capital", are a question and then its answer."""
    asked, answers = table.texts(first), table.texts(second)
    is_named = any(map(names.is_heading, table.columns)) or not table.header or table.header_stands_out
    return is_named and len(set(asked)) == len(asked) and bool(answers) and not all(map(str.isdigit, asked))


def _mostly_differs(table: Table, name: str) -> bool:
    """A mail's subject differs from row to row, and a school subject does not."""
    texts = table.texts(name)
    return 2 * len(set(texts)) > len(texts)


def _looks_asked(table: Table, name: str, expected: str | None) -> bool:
    cells = [cell for row in table.rows[:_SAMPLED_ROWS] if (cell := row.get(name))]
    if not cells:
        return False
    # Beside a label, a response is what is to be labelled.
    if names.is_question_part(name) or (name == "response" and expected in ("label", "correct")):
        return True
    # Beside tests, code is the solution. Beside an output, it is the program that gives it.
    if name == "code" and expected == "output":
        return True
    is_long = sum(len(cell) for cell in cells if isinstance(cell, str)) > _LONG_TEXT * len(cells)
    return is_long and not names.words_of(name) & (_WORKING_WORDS | {"answer", "answers"})


def _is_ambiguous(table: Table, sent: list[str], expected: str | None) -> bool:
    """Whether most rows would be asked the same as a row with another answer."""
    rows = table.rows[:_SAMPLED_ROWS]
    questions = [tuple(as_text(row.get(name)) for name in sent) for row in rows]
    answers = defaultdict(set)
    for question, row in zip(questions, rows, strict=True):
        answers[question].add(as_text(row.get(expected or "")))
    return 2 * sum(len(answers[question]) > 1 for question in questions) > len(rows)


def _overlaps(table: Table, column: str, inputs: list[str]) -> bool:
    """Whether the column is a piece of the input, or the input written into a prompt, as Alpaca's `text` is."""
    rows = table.rows[:_SAMPLED_ROWS]

    def overlap(cell: str, asked: str) -> bool:
        return min(len(cell), len(asked)) >= _SHORTEST_OVERLAP and (
            cell in asked or (column == "text" and asked in cell)
        )

    shared = sum(any(overlap(as_text(row.get(column)), as_text(row.get(name))) for name in inputs) for row in rows)
    return 2 * shared > len(rows)


def _is_answer(table: Table, column: str, answers: Sequence[str | None]) -> bool:
    name = column.removeprefix(VARIABLE).casefold()
    if name not in _ANSWER_NAMES and not names.suggests_answer(name):
        return False
    placeholder = re.compile(r"\{\{ *" + re.escape(name) + r" *\}\}", re.IGNORECASE)
    is_named = any(
        placeholder.search(as_text(row.get(each))) for row in table.rows[:_SAMPLED_ROWS] for each in answers if each
    )
    is_only_an_answer = name.startswith(("expected", "ideal", "gold", "ground_truth", "correct"))
    return is_named or is_only_an_answer or _gives_away(table, column, answers)


def _gives_away(table: Table, column: str, answers: Sequence[str | None]) -> bool:
    rows = table.rows[:_SAMPLED_ROWS]
    telling = sum(
        any(
            _tells(row.get(column), answer) for each in answers if each for answer in _answer_texts(row.get(each), each)
        )
        for row in rows
    )
    return 2 * telling > len(rows)


def _answer_texts(cell: Any, column: str) -> list[Any]:
    if isinstance(cell, list):
        return [each.get("value") if isinstance(each, dict) else each for each in cell[:20]]
    return [re.sub(r"^[a-z-]+:", "", cell) if isinstance(cell, str) and column.startswith("__") else cell]


def _tells(cell: Any, answer: Any) -> bool:
    if cell is None or answer is None:
        return False
    said, wanted = (re.findall(r"\w+", as_text(each)[:2_000].casefold()) for each in (cell, answer))
    return 0 < len(wanted) >= len(said) - _MOST_OTHER_WORDS and f" {' '.join(wanted)} " in f" {' '.join(said)} "


def _giveaway_question(name: str, inputs: list[str]) -> Question:
    return Question(
        f"The column {quoted(name)} gives away the answer in most rows. Should the model be sent it?",
        setting="input",
        answers=[",".join(each for each in inputs if each != name), ",".join(inputs)],
    )
