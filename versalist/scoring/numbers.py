import re
from collections import deque
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal

from versalist.errors import Invalid
from versalist.utils.text import quoted

# A hyphen after a word or digit, as in "3-4", is not a minus sign.
_NUMBER = re.compile(
    r"(?:(?<![\w)])[-−][$€£]?)?"
    r"(?:(?:[1-9]\d{0,2}(?:,\d{3}){1,30}(?!\d)|\d+)(?:\.\d+)?|(?<![\w.])\.\d+)"
    r"(?:[eE][-+]?\d{1,3}(?!\d)|/[1-9]\d*(?![\d/]))?"
)
# GSM8K and similar data sets put the final answer after this mark.
_FINAL_ANSWER_MARK = "####"
# With words after it, the mark is a Markdown heading.
_MARKED_ANSWER = re.compile(r"(?m)####(?= *[-−$€£]*[\d.,/]+ *$)")
WIDE_ARITHMETIC = Context(prec=200, Emax=MAX_EMAX, Emin=MIN_EMIN)


def _plain(text: str) -> str:
    return re.sub(r"\\[dt]?frac\{(\d+)\}\{(\d+)\}", r"\1/\2", text.replace("{,}", ",").replace(",\\!", ","))


def answered_number(answer: str) -> Decimal | None:
    """The first number after the last final-answer mark, or else the last number in the text."""
    text = _plain(answer)
    marked = max(text.rfind("\\boxed{"), *(match.end() for match in _MARKED_ANSWER.finditer(text)), -1)
    if marked >= 0 and (first := _NUMBER.search(text, marked)):
        return _value(first[0])
    last = deque(_NUMBER.finditer(text), maxlen=1)
    return _value(last[0][0]) if last else None


def only_number(expected: str) -> Decimal:
    final = _plain(expected).rpartition(_FINAL_ANSWER_MARK)[2]
    found = _NUMBER.findall(final)
    if not found:
        raise Invalid(f"the expected value {quoted(final)} holds no number.")
    if len(found) > 1:
        raise Invalid(
            f"the expected value {quoted(final)} is not one plain number. "
            "Write it like 1234.5, or pick it with `extract`."
        )
    return _value(found[0])


def _value(written: str) -> Decimal:
    whole, _, divisor = re.sub("[,$€£]", "", written).replace("−", "-").partition("/")
    return WIDE_ARITHMETIC.divide(Decimal(whole), Decimal(divisor)) if divisor else Decimal(whole)
