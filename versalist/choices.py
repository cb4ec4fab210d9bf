"""Works out which option an expected value means: it may be a letter, an index or the option's text."""

import re
import string
from collections.abc import Sequence
from typing import Literal, NamedTuple

from versalist.errors import Invalid, Question
from versalist.utils.text import quoted

LETTERS = string.ascii_uppercase

AnswersAre = Literal["letter", "text", "index_from_0", "index_from_1"]

_NAMED = r"(?i:(?:option|choice|answer)[ _]|option)?"
_LETTER = re.compile(_NAMED + r"\(?([A-Za-z])[.)]?")
_INDEX = re.compile(_NAMED + r"([0-9]{1,2})(?:\.0)?")
# As in "B) Bamako".
OWN_LETTER = re.compile(r"\(?([A-Z])[.):]\s*(?=\S)")
_IN_WORDS = {
    "letter": "an option's letter",
    "text": "an option's text",
    "index_from_0": "an index from 0",
    "index_from_1": "an index from 1",
}


class WrittenAnswer(NamedTuple):
    place: str
    text: str
    choices: Sequence[str]


def by_letter(choices: Sequence[str]) -> dict[str, str]:
    return dict(zip(LETTERS, choices, strict=False))


def letters_of(answers: Sequence[WrittenAnswer], answers_are: AnswersAre | None) -> list[str]:
    """Each answer's letter. A file is taken to write its answers one way, so one plain row settles the others."""
    readings = [meanings(answer.text, answer.choices, answers_are) for answer in answers]
    for answer, found in zip(answers, readings, strict=True):
        if not found:
            wanted = _IN_WORDS[answers_are] if answers_are else "the letter, index or text of one of its choices"
            raise Invalid(f"{answer.place}: the expected value {quoted(answer.text)} is not {wanted}.")
    # Where a file mixes letters or texts with numbers, its numbers still share their way.
    ways = set(_IN_WORDS).intersection(*readings) or {"letter", "text", *_way_of_indexes(answers, readings)}
    letters = []
    for answer, found in zip(answers, readings, strict=True):
        possible = {way: letter for way, letter in found.items() if way in ways}
        if len(set(possible.values())) > 1:
            either = " or ".join(f"{_IN_WORDS[way]} ({letter})" for way, letter in possible.items())
            raise Question(
                f"{answer.place}: the expected value {quoted(answer.text)} could be {either}. "
                f"Write the right options' letters, or set answers_are to {' or '.join(possible)}.",
                setting="answers_are",
                answers=list(possible),
            )
        letters.append(next(iter(possible.values())))
    return letters


def _way_of_indexes(answers: Sequence[WrittenAnswer], readings: Sequence[dict[str, str]]) -> set[str]:
    ways, is_any = {"index_from_0", "index_from_1"}, False
    for answer, found in zip(answers, readings, strict=True):
        if not found.keys() & {"letter", "text"}:
            ways, is_any = ways & found.keys(), True
            if not ways:
                raise Invalid(f"{answer.place}: with {quoted(answer.text)}, the cases mix indexes from 0 and from 1.")
    return ways if is_any else set()


def meanings(written: str, choices: Sequence[str], only: AnswersAre | None = None) -> dict[str, str]:
    """For each way of writing answers that this one fits, the letter that it would mean."""
    text, options = written.strip(), [choice.strip() for choice in choices]
    indexes = {}
    if letter := _LETTER.fullmatch(text):
        indexes["letter"] = LETTERS.index(letter[1].upper())
    elif (own := OWN_LETTER.match(text)) and (own[1], text[own.end() :]) in zip(LETTERS, options, strict=False):
        indexes["letter"] = LETTERS.index(own[1])
    if text in options:
        indexes["text"] = options.index(text)
    elif (folded := [option.casefold() for option in options]).count(text.casefold()) == 1:
        indexes["text"] = folded.index(text.casefold())
    if number := _INDEX.fullmatch(text):
        indexes |= {"index_from_0": int(number[1]), "index_from_1": int(number[1]) - 1}
    return {way: LETTERS[index] for way, index in indexes.items() if only in (None, way) and 0 <= index < len(options)}
