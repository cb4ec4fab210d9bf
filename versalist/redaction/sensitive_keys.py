"""Keys whose whole value is masked, in parsed data or in JSON inside text."""

import re
from collections.abc import Iterator
from functools import lru_cache

from versalist.redaction.assignments import assignments, closes_a_string, quoted_value
from versalist.redaction.secret_names import Secrecy, name_words, secrecy_of
from versalist.redaction.spans import MASK, Span, compiled

_PERSONAL = (
    r"_(?:e_?mail|(?:tele|cell_?|mobile_?)?phone|tel|mobile|fax|msisdn|ssn|social_security|passport|iban|mrn|imei"
    r"|dob|date_of_birth|birth_?(?:date|day)|cv[vc](?:_2)?|pin|otp|totp|mnemonic|seed_phrase|security_(?:answer|code)"
    r"|(?:recovery|backup|verification|sort|postal|post|zip)_?code|postcode|surname|user_?name|credit_card"
    r"|drivers?_licen[cs]e|street|ip|connection_string|password_hash|address_line_\d"
    r"|(?:first|last|middle|full|given|family|maiden|legal|customer|patient|holder|cardholder)_?name"
    r"|(?:home|street|billing|shipping|mailing|postal|delivery|customer|email|ip|mac)_?address"
    r"|(?:account|acct|customer|client|member|patient|employee|student|subscriber|user|policy|routing|tax|national"
    r"|insurance|licen[cs]e|card|cc|device)_?(?:number|num|no|id))(?:_(?:number|no))?(?:e?s)?$|^_address$"
)
# A YAML value, as opposed to a type annotation.
_PLAIN_LINE = (
    r"(?!(?:str|string|int|bool|date|null|true|false|None|UUID)\b)"
    r"([^\n\r\v=|\[\](){};\"]{1,120}+)(?<!,)(?:[\n\r\v]|$)"
)
_BRACKET_OR_QUOTE = r"""[\[\]{}]|(?<!\\)\\{0,15}+["']"""


@lru_cache(maxsize=2048)
def is_sensitive_key(name: str) -> bool:
    return secrecy_of(name) is Secrecy.CERTAIN or bool(compiled(_PERSONAL).search(name_words(name)))


def sensitive_value_spans(text: str) -> Iterator[Span]:
    for matches in assignments(text):
        read_to = 0
        for assignment in matches:
            if assignment.start() >= read_to and is_sensitive_key(assignment["name"]):
                span = _value_span(text, assignment)
                if span and span.end > span.start:
                    read_to = span.end
                    yield span


def _value_span(text: str, assignment: re.Match[str]) -> Span | None:
    start, quote = assignment.end(), assignment["quote"]
    if assignment["separator"] == ">":
        return Span(start, text.find("<", start))
    if not closes_a_string(assignment) and (quoted := quoted_value(text, start)):
        return Span(*quoted)
    if not quote and assignment["separator"] == ":" and (line := compiled(_PLAIN_LINE).match(text, start)):
        is_field = "_" in assignment["name"] and not secrecy_of(assignment["name"])
        return Span(*line.span(1)) if is_field else None
    # After any other unquoted name, what is not a string is as likely to be code or prose.
    if not quote or ":" not in assignment["separator"]:
        return None
    if number := compiled(r"-?\d[\d.eE+-]*+").match(text, start):
        return Span(start, number.end(), quote + MASK + quote)
    if text.startswith(("{", "["), start):
        return Span(start, _container_end(text, start), quote + MASK + quote)
    return None


def _container_end(text: str, position: int) -> int:
    """The end of the object or list that opens at `position`, or of the text if it never closes."""
    depth = 0
    while mark := compiled(_BRACKET_OR_QUOTE).search(text, position):
        position = mark.end()
        if string := quoted_value(text, mark.start()):
            position = string[1] + len(mark[0])
            continue
        depth += 1 if mark[0] in "[{" else -1
        if depth == 0:
            return position
    return len(text)
