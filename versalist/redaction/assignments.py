"""Names and their values in text of any syntax: shell, JSON, YAML, XML, code or a query string."""

import re
from collections.abc import Iterator

from versalist.redaction.secret_names import LONGEST_NAME
from versalist.redaction.spans import compiled

_NAME = rf"[\w.-]{{2,{LONGEST_NAME}}}+"
_QUOTE = r"""\\{0,15}+["']"""
_FORMS = [
    (
        ("=", ":"),
        rf"(?<![\w.-])(?P<name>{_NAME})(?P<quote>{_QUOTE})?\]?\*{{0,2}}"
        r"(?P<separator>(?:: ?(?:str|string|String))?[ \t]{0,40}+(?:=>|:=|=(?!=)|:(?!:)))"
        r"(?:\*\*(?= ))?(?P<gap>[ \t]{0,40}+"
        # The value may be on the next line: after YAML's block sign, or as a string that is not a key.
        r"(?:[|>]-?\r?\n {1,40}+|\s{1,80}+(?=\\*+\"[^\n\"]{0,4000}+\"(?!:)))?)",
    ),
    (
        ('":',),
        r'"(?P<name>\w{1,20}+(?: \w{1,20}+){1,3})(?P<quote>\\{0,15}+")(?P<separator>:)(?P<gap> ?)',
    ),
    (
        ("',", '",'),
        rf"(?:define|[sS]et\w{{0,20}}+|[pP]ut(?:env)?|[hH]eader|getenv|environ\.get)\({_QUOTE}(?P<name>{_NAME})"
        rf"(?P<quote>{_QUOTE})(?P<separator>,)(?P<gap> ?)(?={_QUOTE})",
    ),
    (("--",), rf"(?<![\w-])--(?P<name>{_NAME})(?P<quote>{_QUOTE},)?(?P<separator> )(?P<gap> {{0,9}}+)(?!-)"),
    (("</",), rf"<(?P<name>{_NAME})(?P<quote>)(?P<separator>>)(?P<gap>)(?=[^<\n]{{1,4000}}+</)"),
    (
        ("value",),
        rf"(?:name|key)(?:{_QUOTE})?[:=] ?(?:{_QUOTE})?(?P<name>{_NAME})(?:{_QUOTE})?,?\s{{1,80}}+(?:{_QUOTE})?"
        rf"value(?P<quote>{_QUOTE})?(?P<separator>[:=])(?P<gap> ?)",
    ),
]
_OPENING_QUOTE = r"""[bfr]?(\\{0,15}+)(["'])"""
_QUOTE_OR_LINE_END = r"""(?<!\\)(\\*+)(["'\n])"""


def assignments(text: str) -> Iterator[Iterator[re.Match[str]]]:
    """Yields the matches of each syntax, in order. A match has a `name` group, and ends where the value starts."""
    for signs, pattern in _FORMS:
        if signs[0] in text or signs[-1] in text:
            yield compiled(pattern).finditer(text)


def quoted_value(text: str, position: int) -> tuple[int, int] | None:
    """The start and end of the contents of the string that opens at `position`. An unclosed one ends with its line."""
    opening = compiled(_OPENING_QUOTE).match(text, position)
    if not opening:
        return None
    escapes = len(opening[1])
    for mark in compiled(_QUOTE_OR_LINE_END).finditer(text, opening.end()):
        if mark[2] == "\n":
            return opening.end(), mark.end() - 1
        # Each level of JSON inside JSON doubles the backslashes, and adds one before a quote.
        if mark[2] == opening[2] and len(mark[1]) % (2 * escapes + 2) == escapes:
            return opening.end(), mark.end() - 1 - escapes
    return opening.end(), len(text)


def closes_a_string(assignment: re.Match[str]) -> bool:
    """Whether the quote after the name closes a string, as in `input("Password: ")`, and so opens no value."""
    prompt_end = compiled(r"""\\*+["'](?:[),;]*+(?:\s|$)|\)[.,)])""")
    return not assignment["quote"] and bool(prompt_end.match(assignment.string, assignment.end()))
