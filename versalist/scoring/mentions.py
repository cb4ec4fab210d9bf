"""Where a reply names an option: by its letter, its text or its label."""

import re
from collections import deque
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from versalist.scoring.cues import ANSWER, MARKUP, ends_before
from versalist.scoring.words import Words, plain

# A reply that names options more often than this is read from its end.
_MAX_MENTIONS = 500
# Letters that may turn out to be an article or part of a formula.
_MAX_CANDIDATES = 20_000
_LETTER = re.compile(
    r"(?<![A-Za-z\d°\\^/-])(?<![A-Za-z\d]['._])[A-Za-z](?![A-Za-z\d+#]|['._-][A-Za-z\d])|(?<=\b[A-Z]/)[A-Z]\b"
)
_NAMES_A_THING = re.compile(
    r"(?i)(?:\b(?:vitamin|hepatitis|plan|type|point|matrix|set|group|figure|table|class|part|appendix)|\d) \Z"
)
_MORE_WORDS = re.compile(
    r" (?!(?:is|was|or|and|nor|because|since|as|but|seems|looks|fits|matches|best"
    r"|would be|isn't|vs|The|This|It)\b)[\w$]"
)
_MAKES_A_LETTER = {"A": re.compile(r"[a-z] \Z"), "I": re.compile(r"(?i)(?:option|choice) \Z")}
_IN_A_FORMULA = re.compile(r" ?[=+×^] ?[\w(]|\(\w\)|\. coli")
_ASKS_FOR_A_LETTER = re.compile(
    rf"(?i)(?:{ANSWER}(?: is)?{MARKUP}:?|\b(?:option|choice){MARKUP}:?|<answer>|\\boxed|\A){MARKUP}\Z"
)
_BRACKET_OR_LINE = re.compile(r"(?:(?<!\w)\(|\n)\Z")
_CLAUSE_ENDS = re.compile(rf"{MARKUP}(?:[.,;:<\n]|\Z)|\)")
_NONE_OF_THEM = re.compile(r"(?i)\bnone of (?:the above|these|them|the (?:options|choices))(?=\**(?:[.,;!\n]|\Z))")
# What a reply names when it turns down every option.
NO_OPTION = ""


class Mention(NamedTuple):
    start: int
    end: int
    option: str
    by_letter: bool


def mentions_in(words: Words, options: Mapping[str, str]) -> list[Mention]:
    """In order. Where two overlap, the longer stands: "not spam" over "spam", and "Vitamin C" over "C"."""
    text = words.text
    found = list(deque(_letters(text, options), maxlen=_MAX_MENTIONS))
    for name, phrase in [*options.items(), *((label, label) for label in options if not is_letter(label))]:
        if phrase.strip() and not (is_letter(letter := phrase.strip().upper()) and letter in options):
            spans = deque(words.find(phrase), maxlen=_MAX_MENTIONS)
            found += [Mention(*span, name, False) for span in spans]
    if not any(
        (wording or name).casefold().startswith(("none", "neither", "other")) for name, wording in options.items()
    ):
        refusals = deque(_NONE_OF_THEM.finditer(text), maxlen=_MAX_MENTIONS)
        found += [Mention(*each.span(), NO_OPTION, False) for each in refusals]

    def is_spelt_otherwise(mention: Mention) -> bool:
        return plain(options.get(mention.option) or mention.option) != text[mention.start : mention.end]

    kept: list[Mention] = []
    for mention in sorted(found, key=lambda each: (each.start, -each.end)):
        if not kept or mention.start >= kept[-1].end:
            kept.append(mention)
        elif mention[:2] == kept[-1][:2] and not is_spelt_otherwise(mention):
            kept[-1] = mention
    return kept[-_MAX_MENTIONS:]


def is_letter(name: str) -> bool:
    return len(name) == 1 and "A" <= name <= "Z"


def _letters(text: str, options: Mapping[str, str]) -> Iterator[Mention]:
    if not any(map(is_letter, options)):
        return
    candidates = (found for found in _LETTER.finditer(text) if found[0].upper() in options)
    for found in deque(candidates, maxlen=_MAX_CANDIDATES):
        if _names_an_option(text, found.start(), options[letter := found[0].upper()]):
            yield Mention(*found.span(), letter, True)


def _names_an_option(text: str, start: int, wording: str) -> bool:
    letter, end = text[start], start + 1
    if letter.islower():
        if text.startswith(")", end) and ends_before(_BRACKET_OR_LINE, text, start):
            return True
        return bool(_CLAUSE_ENDS.match(text, end) and ends_before(_ASKS_FOR_A_LETTER, text, start))
    # In "1798 B) 1812", the letter heads an option.
    names_a_thing = ends_before(_NAMES_A_THING, text, start) and not text.startswith(")", end)
    if names_a_thing or _IN_A_FORMULA.match(text, end):
        return False
    # As in "A good choice is D" and "I think". Within a sentence, the article would be in lower case.
    if letter in "AI" and _MORE_WORDS.match(text, end) and not ends_before(_MAKES_A_LETTER[letter], text, start):
        return bool(wording and text.startswith(wording[:20], end + 1))
    return True
