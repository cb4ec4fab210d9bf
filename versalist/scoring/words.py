"""Finds a phrase in a text as whole words, whatever the case, accents, articles, emphasis or punctuation."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import islice
from typing import NamedTuple

import regex

from versalist.scoring.number_words import IN_WORDS, is_pronoun, value_of

Span = tuple[int, int]

# Accents, Hebrew and Arabic vowel points, and what has no width. Other scripts' marks make another letter.
_IGNORED = re.compile("[\u0300-\u036f\u05b0-\u05c7\u064b-\u0652\u00ad\u200b-\u200d\u2060\ufe0f\ufeff]")
_ALIKE = str.maketrans(
    dict(zip("øØłŁđĐðı‘’ʼ“”−–‐⁄。♯", "oOlLdDdi'''\"\"---/.#", strict=True))
    | {"æ": "ae", "Æ": "AE", "œ": "oe", "Œ": "OE"}
)
# These would otherwise join the word before them, as "TM" and as digits.
_MARKS_AFTER_A_WORD = re.compile(r"[™℠]|(?<=[^\W\d]{3})[¹²³⁰⁴-⁹]+")
_LATEX = re.compile(r"\\(?:text\w{0,2}|math\w{2,3}|emph)\b|\\(?=[%$#&_])|\\[,;! ]")
_LATEX_FRACTION = re.compile(r"\\[dt]?frac\{(\w{1,20})\}\{(\w{1,20})\}")
_DOTTED = re.compile(r"\b[A-Za-z](?:\.[A-Za-z]){1,9}\b")
_MONTH = "(?:january|february|march|april|may|june|july|august|september|october|november|december)"
_DAY = r"[0-3]?\d(?=(?:st|nd|rd|th)?\b)"
_DATE = re.compile(
    rf"(?i)\b(?:(?P<day>{_DAY})(?:st|nd|rd|th)? (?:of )?(?P<month>{_MONTH})"
    rf"|(?P<month_first>{_MONTH}) (?P<day_last>{_DAY})(?:st|nd|rd|th)?)\b"
)
# Where words are not spaced, or take their endings unspaced, each character stands alone.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = rf"[[\p{{L}}\p{{M}}]--[{_UNSPACED}]]"
_TOKEN = regex.compile(
    rf"""(?P<number>(?:(?<![\p{{L}}\d)%-])-)?(?:\d{{1,3}}(?:,\d{{3}})++(?!\d)|\d++|(?<![\w.])(?=\.\d))(?:[./]\d++)*+)
        (?:(?P<percent>\ ?%|\ per\ ?cent\b)|(?P<ending>(?:st|nd|rd|th|s)\b))?
    |(?P<spelled>(?=[efnostz]){IN_WORDS.replace(" ", "[ ]")})(?P<percent>\ per\ ?cent\b)?
    |(?<![\w-])(?:ab|[abcdo])-(?![\w-])
    |(?:(?<![^\s(*"'`])\.)?{_LETTER}(?:{_LETTER}|\d)*+(?:\+\+?(?![\w+])|\#(?!\w)|[♭])?
    |[{_UNSPACED}&+=<>^\p{{So}}√∞≤≥≠]|\p{{Sc}}(?=\d)""",
    regex.VERBOSE | regex.IGNORECASE | regex.V1,
)
_ARTICLES = frozenset({"a", "an", "the"})
_SMALL_WORDS = _ARTICLES | {"and"}
_SAME_WORD = {"&": "and", "saint": "st", "mount": "mt", "doctor": "dr", "versus": "vs"}
_CURRENCIES = {"dollar": "$", "dollars": "$", "euro": "€", "euros": "€"}
_LONE_LETTER_BEFORE = re.compile(r"(?<![\w'])[B-H][#♭]?[ -]\Z")
# Characters compared for one phrase. Only a text that was made to be slow comes near it.
_MAX_WORK = 2_000_000
_CACHED_LENGTH = 1_000


def plain(text: str) -> str:
    """Without accents and LaTeX's markup, and with one way to write a date and U.S.A. Letter case is kept."""
    if not text.isascii():
        decomposed = unicodedata.normalize("NFKD", _MARKS_AFTER_A_WORD.sub("", text))
        text = unicodedata.normalize("NFC", _IGNORED.sub("", decomposed)).translate(_ALIKE)
    if "\\" in text:
        text = _LATEX_FRACTION.sub(r"\1/\2", _LATEX.sub("", text))
    text = _DOTTED.sub(lambda letters: letters[0].replace(".", ""), text)
    return _DATE.sub(lambda date: f"{date['day'] or date['day_last']} {date['month'] or date['month_first']}", text)


class _Token(NamedTuple):
    word: str
    start: int
    end: int


def _tokens(text: str) -> list[_Token]:
    tokens: list[_Token] = []
    for found in _TOKEN.finditer(text):
        word = found[0].casefold()
        if found.lastgroup:
            number = str(value_of(found["spelled"])) if found["spelled"] else found["number"].replace(",", "")
            if number.count(".") == 1 and "/" not in number and not number.strip("0").partition(".")[2]:
                number = number.partition(".")[0]
            # In brackets, so that 1 and 2 never join into 12.
            word = f"[{number}{'%' if found['percent'] else (found['ending'] or '').casefold()}]"
        elif word in _CURRENCIES and tokens and tokens[-1].word[0] == "[":
            amount = tokens.pop()
            tokens += [_Token(_CURRENCIES[word], amount.start, amount.start), amount._replace(end=found.end())]
            continue
        tokens.append(_Token(_SAME_WORD.get(word, word), *found.span()))
    return tokens


class _Joined:
    """Words with nothing between them, so that "Spider-Man" is "Spiderman"."""

    def __init__(self, tokens: list[_Token]) -> None:
        self.text = "".join(token.word for token in tokens)
        self.starts: dict[int, int] = {}
        self.ends: dict[int, int] = {}
        offset = 0
        for word, start, end in tokens:
            self.starts[offset] = start
            offset += len(word)
            self.ends[offset] = end

    def find(self, key: str) -> Iterator[Span]:
        offset = -1
        for _ in range(1 + _MAX_WORK // len(key)):
            if (offset := self.text.find(key, offset + 1)) < 0:
                return
            if offset in self.starts and offset + len(key) in self.ends:
                yield self.starts[offset], self.ends[offset + len(key)]


class _Phrase(NamedTuple):
    key: str
    # "Vitamin A" needs its last word.
    keeps_articles: bool
    # "A major" is not "C major".
    starts_with_a: bool


def _phrase(written: str) -> _Phrase:
    words = [token.word for token in _tokens(plain(written))]
    telling = [word for word in words if word not in _SMALL_WORDS]
    if telling and words[-1] in _ARTICLES:
        return _Phrase("".join(words[words.index(telling[0]) :]), True, False)
    return _Phrase("".join(telling), False, words[:1] == ["a"])


_cached_phrase = lru_cache(maxsize=4096)(_phrase)


class Words:
    def __init__(self, text: str) -> None:
        # Spans are places in this text.
        self.text = plain(text)

    @cached_property
    def _tokens(self) -> list[_Token]:
        return _tokens(self.text)

    @cached_property
    def _with_articles(self) -> _Joined:
        return _Joined(self._tokens)

    @cached_property
    def _without_articles(self) -> _Joined:
        return _Joined([token for token in self._tokens if token.word not in _SMALL_WORDS])

    def find(self, written: str) -> Iterator[Span]:
        phrase = (_cached_phrase if len(written) < _CACHED_LENGTH else _phrase)(written)
        if not phrase.key:
            yield from self._find_literally(plain(written).strip())
            return
        joined = self._with_articles if phrase.keeps_articles else self._without_articles
        for start, end in joined.find(phrase.key):
            has_another_letter = phrase.starts_with_a and _LONE_LETTER_BEFORE.search(
                self.text, max(0, start - 3), start
            )
            if not (has_another_letter or is_pronoun(self.text, start, end)):
                yield start, end

    def _find_literally(self, written: str) -> Iterator[Span]:
        """For a phrase of nothing but articles or punctuation, where it stands apart and is not used as one."""
        if not written or len(written) > _CACHED_LENGTH:
            return
        not_as_article = r"(?! (?!is\b|was\b|or\b|and\b)\w)" if written.casefold() in _SMALL_WORDS else ""
        apart = re.compile(rf"(?<![^\s(\[{{*`\"':]){re.escape(written)}(?![^\s)\]}}*`\"'.,;:!]){not_as_article}")
        yield from (found.span() for found in islice(apart.finditer(self.text), _MAX_WORK // len(written)))
