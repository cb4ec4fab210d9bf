"""English numbers in words, such as "two hundred and five"."""

import re

_SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_VALUES = {word: value for value, word in enumerate(f"{_SMALL} seventeen eighteen nineteen".split())}
_TENS = {"twenty": 20, "thirty": 30, "forty": 40, "fifty": 50, "sixty": 60, "seventy": 70, "eighty": 80, "ninety": 90}
SCALES = {"thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
FIRST_WORDS = frozenset([*_VALUES, *_TENS])

_BELOW_100 = rf"(?:(?:{'|'.join(_TENS)})(?:[- ](?:{'|'.join(list(_VALUES)[1:10])})\b)?|{'|'.join(_VALUES)})\b"
_BELOW_1000 = rf"{_BELOW_100}(?:[- ]hundred\b(?:(?: and)? {_BELOW_100})?)?"
# A pattern, to be compiled ignoring case.
IN_WORDS = rf"\b{_BELOW_1000}(?: (?:{'|'.join(SCALES)})\b(?:(?: and)? {_BELOW_1000})?){{0,4}}"
_PRONOUN_BEFORE = re.compile(r"(?i)\b(?:no|the|this|that|which|each|any|every) \Z")
_PRONOUN_AFTER = re.compile(r"(?i) (?:of|can|could|might|may|must|would|should|another|moment)\b")


def value_of(words: str) -> int:
    total = group = 0
    for word in re.findall(r"\w+", words.casefold()):
        if word in SCALES:
            total, group = total + group * SCALES[word], 0
        else:
            group = group * 100 if word == "hundred" else group + _VALUES.get(word, _TENS.get(word, 0))
    return total + group


def is_pronoun(text: str, start: int, end: int) -> bool:
    """The "one" of "no one" and of "one of them" counts nothing."""
    return text[start:end].lower() == "one" and bool(
        _PRONOUN_BEFORE.search(text, max(0, start - 8), start) or _PRONOUN_AFTER.match(text, end)
    )
