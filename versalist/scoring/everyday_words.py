"""Tells an answer from an everyday word that is spelt like it, as the US from "tell us"."""

import re

from versalist.scoring.cues import ends_before
from versalist.scoring.number_words import is_pronoun

_IN_A_PHRASE = re.compile(
    r"(?i)no (?!(?:or|and|nor|because|since|as|is|it|the|this|that|they|he|she|i|you|we)\b)\w"
    r"|(?:correct|right) (?:answer|label|option|choice|category|class)|other (?:hand|words|options|labels|categories)"
)
# Each is also a name, a code or a symbol when it has capitals.
_WORDS = "us who it its may will can am as at be he her me in is if of on or so to up do go was are has"
_FUNCTION_WORDS = frozenset(_WORDS.split())
_BEFORE_A_NAME = re.compile(r"(?i)\b(?:the|in|is|was|it's) \Z")
_WORD_BEFORE, _WORD_AFTER = re.compile(r"\w \Z"), re.compile(r"[ ']\w")


def is_everyday_use(text: str, start: int, end: int, wanted: str) -> bool:
    """`wanted` is the answer as the case writes it, which was found in the text from `start` to `end`."""
    found = text[start:end]
    if " " in found:
        return False
    if is_pronoun(text, start, end) or _IN_A_PHRASE.match(text, start):
        return True
    lacks_its_capitals = found.lower() in _FUNCTION_WORDS and not (
        found in wanted or found.isupper() or wanted.islower()
    )
    if not lacks_its_capitals:
        return False
    if ends_before(_BEFORE_A_NAME, text, start):
        return False
    return bool(ends_before(_WORD_BEFORE, text, start) or _WORD_AFTER.match(text, end))
