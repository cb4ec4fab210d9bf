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
_SHORT_SCALES = {"k": "thousand", "m": "million", "mm": "million", "mn": "million", "b": "billion", "bn": "billion"}
# After a currency sign, "5m" is no length. Between two dollar signs it is LaTeX.
_MONEY_SCALE = re.compile(r"([$€£¥₹]\d[\d.,]{0,20}+)((?ai:k|m[mn]?|bn?)| [MB]| [mb]n)(?![\w$^/])")
_BARE_SCALE = re.compile(r"(\d)([kKMB]| ?[mb]n)(?![\w$^/])")
# K, M and B are also the symbols of kelvins, molarity and bytes.
_ASKS_IN = {
    "thousand": re.compile(r"(?i)thousand|[$€£]k\b|kelvin|temperature"),
    "million": re.compile(r"(?i)million|[$€£]m[mn]?\b(?!\$)|molar|concentration"),
    "billion": re.compile(r"(?i)billion|[$€£]bn?\b(?!\$)|\bbytes"),
    "trillion": re.compile(r"(?i)trillion"),
}
_PARTS = {"half": 2, "third": 3, "quarter": 4, "fourth": 4, "fifth": 5, "sixth": 6, "eighth": 8, "tenth": 10}
_WITH_PARTS = re.compile(rf"(?ia)(?P<count>{IN_WORDS})(?:[- ](?P<part>{'|'.join(_PARTS)})s?\b)?")


def with_money_in_words(text: str) -> str:
    """Writes $5M as $5 million, and leaves 3M, which may be a name."""
    return _MONEY_SCALE.sub(_scale_in_words, text)


def with_scales_in_words(text: str) -> str:
    """Writes 5M as 5 million too."""
    return _BARE_SCALE.sub(_scale_in_words, with_money_in_words(text))


def _scale_in_words(found: re.Match[str]) -> str:
    return f"{found[1]} {_SHORT_SCALES[found[2].strip().lower()]}"


def is_unit_of(question: str, scale: str) -> bool:
    """Whether the question asks for its answer in that scale, as in millions."""
    return bool(_ASKS_IN[scale].search(question))


def with_digits(text: str) -> str:
    """Writes "forty-two" as 42, and "two thirds" as 2/3."""

    def in_digits(said: re.Match[str]) -> str:
        if said["part"]:
            return f"{value_of(said['count'])}/{_PARTS[said['part'].casefold()]}"
        return said[0] if is_pronoun(text, *said.span()) else str(value_of(said[0]))

    return _WITH_PARTS.sub(in_digits, text)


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
