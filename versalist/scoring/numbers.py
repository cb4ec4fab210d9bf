"""Reads numbers as people and models write them: grouped, as fractions, in LaTeX, with powers or in words."""

import re
from collections.abc import Iterator
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal
from typing import NamedTuple

from versalist.errors import Invalid
from versalist.scoring.number_words import SCALES, is_unit_of, with_scales_in_words
from versalist.utils.text import quoted

# It traps nothing: a division by zero is infinite, and equals no expected value.
WIDE_ARITHMETIC = Context(prec=200, Emax=MAX_EMAX, Emin=MIN_EMIN, traps=[])
_PI = Decimal("3.14159265358979323846264338327950288")
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")
_ALIKE = str.maketrans("−–‑﹣－\u00a0\u202f\u2009⁄．：％٫٬", "-----   /.:%.,")
_VULGAR = {"½": "1/2", "⅓": "1/3", "⅔": "2/3", "¼": "1/4", "¾": "3/4", "⅕": "1/5", "⅛": "1/8", "⅜": "3/8", "⅝": "5/8"}
_MYRIADS = {"万": 10**4, "萬": 10**4, "亿": 10**8, "億": 10**8}
_ARGUMENT = r"\s?(?:\{\s?(-?)([\d.,√π]{1,40})\s?\}|(\d))"
_FRACTION = re.compile(rf"(?:(?<=\d)( ?))?(-?)\\[dtc]?frac{_ARGUMENT}{_ARGUMENT}")
_LATEX = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\\(?:left|right|displaystyle|!)|\^\s?\{?\\circ\}?|\\(?=[$%])", ""),
        (r"\\[,;: ]|\\q?quad", " "),
        (r"\\(?:text\w{0,2}|math\w{2}|mbox)\s?\{([^{}]{0,200})\}", r"\1"),
        (r"\\(?:times|cdot)", "×"),
        (r"\\approx", "≈"),
        (r"\\pi\b", "π"),
        (r"\\sqrt\s?(?:\{([\d.]{1,40})\}|(\d))", r"√\1\2"),
    )
]
_DIGITS = (
    r"(?:[1-9]\d{0,2}(?:(?:,\d{3}){1,30}|(?:,\d\d){1,9},\d{3}|(?:[ ']\d{3}){1,30}(?:,\d\d?)?)(?!\d)(?:\.\d+)?"
    r"|(?P<dotted>[1-9]\d{0,2}(?:(?:\.\d{3}){1,30},\d+|(?:\.\d{3}){2,30}(?!\d)))"
    r"|(?<!\d,)\d++,\d++(?![,.]\d)"
    r"|\d++(?:\.\d+)?|(?<![\w.])\.\d+)"
)
_EXPONENT = r"(?:\^|\*\*)[{(]?(?P<{}>[-+]?\d{1,4})(?![\d/]|\.\d)[})]?"
_NUMBER = re.compile(
    # A hyphen after a word or a digit, as in "3-4", is no minus sign. "CO2", "m^2" and "GPT-4" hold no number.
    r"(?P<minus>(?<![A-Za-z\d)%-])-[$€£¥₹]?|(?<!\S)—|\b(?i:negative|(?:\A|(?<=is )|(?<=: ))minus) [$€£]?)?"
    r"(?:(?<![A-Za-z\d^])(?<!\^[{(-])(?<!\^\{-)(?<!\w_)(?<!_\{)(?<![A-Z]{2}-)|(?<=Rs)|(?<=USD)|(?<=EUR))"
    r"(?=[\d.√π])"
    r"(?:(?P<whole>\d{1,9})(?: | and )(?=[1-9]\d?/[1-9]\d?(?![\d/])))?"
    rf"(?:(?P<digits>{_DIGITS})(?:[eE](?P<e>[-+]?\d{{1,3}})(?!\d))?|(?=√\d|π))"
    rf"(?:{_EXPONENT.replace('{}', 'power')})?"
    r"(?: ?√(?P<root>\d{1,40}(?:\.\d{1,40})?))?(?P<pi> ?π)?"
    rf"(?: ?[×x*·] ?10{_EXPONENT.replace('{}', 'tens')})?"
    r"(?:(?:/| / )(?P<divisor>[1-9]\d*+(?:\.\d+)?)(?![\d/]))?"
    r"(?P<half> and a half\b)?"
    rf"(?:(?P<percent> ?%| per ?cent\b)| (?P<scale>(?ia:{'|'.join(SCALES)}))\b|(?P<myriads>[{''.join(_MYRIADS)}]))?"
)
# GSM8K and similar data sets put the final answer after this mark.
_FINAL_ANSWER_MARK = "####"


class Number(NamedTuple):
    value: Decimal
    is_percent: bool = False
    # The word in "1.5 million", which `value` includes.
    scale: str = ""


class Found(NamedTuple):
    number: Number
    start: int
    end: int


def plain_numbers(text: str) -> str:
    """With one way to write each sign, power, root, fraction and scale."""
    if not text.isascii():
        text = re.sub("[⁰¹²³⁴-⁹⁻]+", lambda power: "^" + power[0].translate(_SUPERSCRIPTS), text.translate(_ALIKE))
        text = re.sub(
            f"(?:(?<=\\d)( ?))?([{''.join(_VULGAR)}])", lambda f: " " * (f[1] is not None) + _VULGAR[f[2]], text
        )
    text = text.replace("{,}", ",")
    if "\\" in text:
        for pattern, replacement in _LATEX:
            text = pattern.sub(replacement, text)
        text = _FRACTION.sub(_plain_fraction, text)
    return with_scales_in_words(text)


def _plain_fraction(found: re.Match[str]) -> str:
    after_digit, minus, top_minus, top, top_digit, bottom_minus, bottom, bottom_digit = found.groups()
    sign = "-" * ([minus, top_minus, bottom_minus].count("-") % 2)
    return f"{' ' * (after_digit is not None)}{sign}{top or top_digit}/{bottom or bottom_digit}"


def numbers_in(text: str, start: int = 0, end: int | None = None) -> Iterator[Found]:
    """The text must have been through `plain_numbers`."""
    for found in _NUMBER.finditer(text, start, len(text) if end is None else end):
        yield Found(_read(found), *found.span())


def number_at(text: str, position: int) -> Found | None:
    found = _NUMBER.match(text, position)
    return Found(_read(found), *found.span()) if found else None


def _read(found: re.Match[str]) -> Number:
    wide, value, scale = WIDE_ARITHMETIC, _decimal(found), (found["scale"] or "").lower()
    if found["power"]:
        value = wide.power(wide.plus(value), int(found["power"]))
    if found["root"]:
        value = wide.multiply(value, wide.sqrt(Decimal(found["root"])))
    if found["pi"]:
        value = wide.multiply(value, _PI)
    if tens := int(found["e"] or 0) + int(found["tens"] or 0):
        value = wide.scaleb(value, tens)
    if found["divisor"]:
        value = wide.divide(value, Decimal(found["divisor"]))
    if found["whole"]:
        value = wide.add(value, int(found["whole"]))
    if found["half"]:
        value = wide.add(value, Decimal("0.5"))
    if factor := SCALES.get(scale) or _MYRIADS.get(found["myriads"]):
        value = wide.multiply(value, factor)
    return Number(value.copy_negate() if found["minus"] else value, bool(found["percent"]), scale)


def _decimal(found: re.Match[str]) -> Decimal:
    digits = (found["digits"] or "1").replace(" ", "").replace("'", "")
    whole, comma, rest = digits.rpartition(",")
    # A comma groups thousands only before three digits: "4,5" and "0,125" are decimals.
    if found["dotted"] or (comma and "." not in rest and (len(rest) != 3 or not re.match(r"[1-9]\d{0,2}\b", whole))):
        return Decimal(digits.replace(".", "").replace(",", "."))
    return Decimal(digits.replace(",", ""))


def readings(given: Number, expected: Number, question: str) -> Iterator[Decimal]:
    """What `given` may be in the expected value's unit. 50% is 50 or 0.5, and "in millions" makes 3 million 3."""
    yield given.value
    if given.is_percent != expected.is_percent:
        yield WIDE_ARITHMETIC.scaleb(given.value, -2 if given.is_percent else 2)
    scale = given.scale or expected.scale
    if not (given.scale and expected.scale) and scale and is_unit_of(question, scale):
        convert = WIDE_ARITHMETIC.divide if given.scale else WIDE_ARITHMETIC.multiply
        yield convert(given.value, SCALES[scale])


def only_number(expected: str) -> Number:
    final = plain_numbers(expected).rpartition(_FINAL_ANSWER_MARK)[2]
    found = numbers_in(final)
    first = next(found, None)
    if first is None:
        raise Invalid(f"the expected value {quoted(final)} holds no number.")
    # "1,5" may be a pair, which an author can settle and a reply cannot.
    if next(found, None) or re.fullmatch(r"\D*\d+,\d\d?\D*", final) or not first.number.value.is_finite():
        raise Invalid(
            f"the expected value {quoted(final)} is not one plain number. "
            "Write it like 1234.5, or pick it with `extract`."
        )
    return first.number
