"""Finds emails and identifiers by their format alone."""

import ipaddress
import re
from collections.abc import Callable, Iterator
from itertools import accumulate

from versalist.redaction.checksums import iban_length, is_card_number
from versalist.redaction.spans import Span, compiled

EMAIL = "[EMAIL]"
PHONE = "[PHONE]"
CARD = "[CARD]"
IBAN = "[IBAN]"
IP_ADDRESS = "[IP]"
IDENTIFIER = "[ID]"

# Includes accented Latin, Greek and Cyrillic. With scripts that have no spaces, a match would swallow the sentence.
_LETTER = r"\w\u00c0-\u052f"
_EMAIL = (
    rf"(?<![{_LETTER}.%+-])(?:(?:\w{{1,30}}+\.)?[oOdD]')?(?P<name>[{_LETTER}.%+-]++)"
    rf"(?:@| ?[\[(]at[\])] ?)(?:[{_LETTER}-]{{1,63}}+(?:\.| ?[\[(]dot[\])] ?)){{1,8}}"
    r"(?P<ending>[A-Za-z\u0400-\u04ff]{2,24}+)"
)
_ENCODED_EMAIL = r"(?<![\w.+-])(?:[\w.+-]++%2[Bb])?[\w.+-]++%40(?:[\w-]{1,63}+\.){1,8}[A-Za-z]{2,24}+"
_FILE_ENDINGS = {"png", "jpg", "jpeg", "gif", "svg", "webp", "js", "css", "json", "service", "patch"}

_START = r"(?<![A-Za-z0-9])(?<!\d[.-])"
_END = r"(?![A-Za-z0-9]|[.-]\d)"
_NATIONAL_ID = "|".join(
    [
        r"\d{3}-\d\d-\d{4}|(?<!\d )\d{3} \d\d \d{4}(?! \d)",  # United States
        r"[A-CEGHJ-PR-TW-Z]{2}(?:\d{6}| \d\d \d\d \d\d )[A-D]",  # United Kingdom
        r"\d{3}\.\d{3}\.\d{3}-\d\d|\d\d\.\d{3}\.\d{3}/\d{4}-\d\d",  # Brazil
        r"[A-Z]{3}[ABCFGHJLPT][A-Z]\d{4}[A-Z]",  # India
        r"[A-Z]{6}\d\d[A-EHLMPRST]\d\d[A-Z]\d{3}[A-Z]",  # Italy
        r"(?:\d{8}|[XYZ]\d{7})[A-HJ-NP-SV-Y]",  # Spain
        r"[1-8]\d{5}(?:19|20)\d\d[01]\d[0-3]\d{4}[\dX]",  # China
        r"756\.\d{4}\.\d{4}\.\d\d",  # Switzerland
    ]
)
_PHONE = "|".join(
    [
        r"(?:\+|%2B)[1-9]\d{0,2}(?:[ .-]?\(\d{1,4}\))?(?:[ .-]?\d){6,13}",
        r"00[1-9]\d{0,2}[ -]\d{1,4}(?:[ -]?\d){6,9}",
        r"(?:1[ .-]?)?\([2-9]\d\d\)[ -]?\d{3}[ .-]?\d{4}",
        r"(?:1[ .-])?[2-9]\d\d(?:-\d{3}-|\.\d{3}\.)\d{4}",
        r"(?<!\d )[2-9]\d\d \d{3}[ -]\d{4}(?! \d)",
        # Most other countries dial a 0 first.
        r"\(0\d{1,4}\) ?\d{3,4}[ -]?\d{3,4}|\(\d\d\) ?9?\d{4}-\d{4}",
        r"(?<!\d )0[1-9](?:(?: \d\d){4}|(?:\.\d\d){4}|\d{0,3}(?:[ -]\d{3,4}[ -]\d{3,4}|[ /-]\d{6,8}))(?! \d)",
    ]
)
# Matched in a lookahead, so that a number just before a card does not hide it.
_CARD = (
    r"(?<![A-Za-z0-9])(?<!\d\.)"
    r"(?=([2-6](?:\d{12,18}|\d{3}([ -])(?:\d{4}\2\d{4}\2\d{4}(?:\2\d{3}\b)?|\d{6}\2\d{4,5})))(?![A-Za-z0-9]|\.\d))"
)
_IBAN = r"(?<![A-Za-z0-9])[A-Za-z]{2}\d\d(?:[A-Za-z0-9]{11,30}+|(?: [A-Za-z0-9]{4}\b){2,7}(?: [A-Za-z0-9]{1,3}\b)?)"
_HEX = "[0-9a-fA-F]"
_UUID = rf"{_HEX}{{8}}(?:-{_HEX}{{4}}){{3}}-{_HEX}{{12}}"
_MAC_ADDRESS = rf"(?<![\w:-]){_HEX}{{2}}([:-])(?:{_HEX}{{2}}\1){{4}}{_HEX}{{2}}(?![\w:-])"
_IPV4 = r"(?<![A-Za-z0-9])(?<!\d\.)\d{1,3}(?:\.\d{1,3}){3}(?![A-Za-z0-9]|\.\d)"
_IPV6 = rf"(?<!\w){_HEX}{{4}}(?::{_HEX}{{0,4}}+){{2,7}}(?!\w)"
_SLICE_OR_SCOPE = r"\d+::\d*|[A-Fa-f]+::[A-Fa-f]*"
_BEFORE_VERSION = r"(?i:(?:version|\bver|release|build|section|chrome|edg)\W{0,4}|[=~<>]=)$"
_CUSTOMER_ID = r"\b(?:cus|acct)_(?=[a-z]{0,30}+[A-Z\d])[A-Za-z0-9]{14,}+"


def identifier_spans(text: str) -> Iterator[Span]:
    if "@" in text or "at]" in text or "at)" in text:
        yield from _matching(_EMAIL, text, EMAIL, _is_email)
    if "%40" in text:
        yield from _matching(_ENCODED_EMAIL, text, EMAIL)
    if "-" in text:
        yield from _matching(_UUID, text, IDENTIFIER)
    if ":" in text or "-" in text:
        yield from _matching(_MAC_ADDRESS, text, IDENTIFIER)
    if ":" in text:
        yield from _matching(_IPV6, text, IP_ADDRESS, _is_address)
    if "cus_" in text or "acct_" in text:
        yield from _matching(_CUSTOMER_ID, text, IDENTIFIER)
    if compiled(r"\d").search(text):
        yield from _matching(_IPV4, text, IP_ADDRESS, _is_address)
        yield from _matching(f"{_START}(?:{_NATIONAL_ID}){_END}", text, IDENTIFIER)
        yield from _matching(rf"(?=[\d(+%]){_START}(?:{_PHONE})(?:x\d{{1,5}})?{_END}", text, PHONE, _is_phone)
        yield from _card_spans(text)
        yield from _iban_spans(text)


def _matching(
    pattern: str, text: str, mask: str, confirm: Callable[[re.Match[str]], bool] | None = None
) -> Iterator[Span]:
    for match in compiled(pattern).finditer(text):
        if confirm is None or confirm(match):
            yield Span(match.start(), match.end(), mask)


def _is_email(match: re.Match[str]) -> bool:
    return match["name"] != "git" and match["ending"] not in _FILE_ENDINGS


def _is_phone(match: re.Match[str]) -> bool:
    is_decimal = compiled(r"\+\d+\.\d+").fullmatch(match[0]) and len(match[0].partition(".")[2]) != 10
    return not is_decimal and sum(map(str.isdigit, match[0])) >= 9


def _is_address(match: re.Match[str]) -> bool:
    """Loopback addresses and netmasks are the same everywhere, so they identify nobody."""
    if match[0].startswith(("127.", "0.", "255.")) or compiled(_SLICE_OR_SCOPE).fullmatch(match[0]):
        return False
    if compiled(_BEFORE_VERSION).search(match.string, max(0, match.start() - 12), match.start()):
        return False
    try:
        ipaddress.ip_address(match[0] if match[0].endswith("::") else match[0].rstrip(":"))
    except ValueError:
        return False
    return True


def _card_spans(text: str) -> Iterator[Span]:
    for match in compiled(_CARD).finditer(text):
        # Three digits after a grouped number may be its end, or the security code.
        digits = match[1].replace(" ", "").replace("-", "")
        if is_card_number(digits) or (digits != match[1] and is_card_number(digits[:16])):
            yield Span(*match.span(1), CARD)


def _iban_spans(text: str) -> Iterator[Span]:
    position = 0
    while match := compiled(_IBAN).search(text, position):
        position = match.start() + 4
        # Short words after a grouped IBAN look like more of its groups.
        groups = match[0].split(" ")
        lengths = list(accumulate(map(len, groups)))
        is_digest = len(match[0]) == 32 and compiled(f"{_HEX}+").fullmatch(match[0])
        if not is_digest and (length := iban_length("".join(groups), lengths)):
            position = match.start() + length + lengths.index(length)
            yield Span(match.start(), position, IBAN)
