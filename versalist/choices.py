"""Works out which option an expected value means: it may be a letter, an index or the option's text."""

import re
import string
from collections.abc import Sequence
from typing import Literal, NamedTuple, get_args

from versalist.errors import Invalid, Question
from versalist.utils.text import quoted

LETTERS = string.ascii_uppercase

AnswersAre = Literal["letter", "text", "index_from_0", "index_from_1"]

_LETTER = re.compile(r"\(?([A-Za-z])[.)]?")
_INDEX = re.compile(r"([0-9]{1,2})(?:\.0)?")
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


def letters_of(answers: Sequence[WrittenAnswer], answers_are: AnswersAre | None) -> list[str]:
    """Each answer's letter. A file is taken to write its answers one way, so one plain row settles the others."""
    meanings = [_meanings(answer, [answers_are] if answers_are else get_args(AnswersAre)) for answer in answers]
    for answer, found in zip(answers, meanings, strict=True):
        if not found:
            wanted = _IN_WORDS[answers_are] if answers_are else "the letter, index or text of one of its choices"
            raise Invalid(f"{answer.place}: the expected value {quoted(answer.text)} is not {wanted}.")
    # Where a file mixes letters or texts with numbers, its numbers still share their way.
    ways = _ways_of_all(meanings) or {"letter", "text", *_way_of_indexes(answers, meanings)}
    letters = []
    for answer, found in zip(answers, meanings, strict=True):
        possible = {way: letter for way, letter in found.items() if way in ways}
        if len(set(possible.values())) > 1:
            readings = " or ".join(f"{_IN_WORDS[way]} ({letter})" for way, letter in possible.items())
            raise Question(
                f"{answer.place}: the expected value {quoted(answer.text)} could be {readings}. "
                f"Write the right options' letters, or set answers_are to {' or '.join(possible)}.",
                setting="answers_are",
                answers=list(possible),
            )
        letters.append(next(iter(possible.values())))
    return letters


def _ways_of_all(meanings: Sequence[dict[str, str]]) -> set[str]:
    return set(get_args(AnswersAre)).intersection(*meanings)


def _way_of_indexes(answers: Sequence[WrittenAnswer], meanings: Sequence[dict[str, str]]) -> set[str]:
    ways, is_any = {"index_from_0", "index_from_1"}, False
    for answer, found in zip(answers, meanings, strict=True):
        if not found.keys() & {"letter", "text"}:
            ways, is_any = ways & found.keys(), True
            if not ways:
                raise Invalid(f"{answer.place}: with {quoted(answer.text)}, the cases mix indexes from 0 and from 1.")
    return ways if is_any else set()


def _meanings(answer: WrittenAnswer, ways: Sequence[str]) -> dict[str, str]:
    """For each way of writing answers that this one fits, the letter that it would mean."""
    text, options = answer.text.strip(), [choice.strip() for choice in answer.choices]
    indexes = {}
    if letter := _LETTER.fullmatch(text):
        indexes["letter"] = LETTERS.index(letter[1].upper())
    if text in options:
        indexes["text"] = options.index(text)
    elif (folded := [option.casefold() for option in options]).count(text.casefold()) == 1:
        indexes["text"] = folded.index(text.casefold())
    if number := _INDEX.fullmatch(text):
        indexes |= {"index_from_0": int(number[1]), "index_from_1": int(number[1]) - 1}
    return {way: LETTERS[index] for way, index in indexes.items() if way in ways and 0 <= index < len(options)}
