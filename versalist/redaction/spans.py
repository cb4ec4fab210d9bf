"""Ranges of text to mask, and helpers for the searches that find them.

Searches must take linear time. So a pattern that can fail either looks a bounded way ahead,
or starts only at the beginning of the run of characters that it reads.
"""

import re
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

MASK = "[REDACTED]"
# Stands in for escapes and colour codes. It is white space, but does not end a quoted string.
FILLER = "\v"
_ESCAPE = r"\\(?:[nrt]|u001b\[[0-9;]{0,20}m|u([0-9a-fA-F]{4}))|\x1b\[[0-9;]{0,20}m"
_END_OF_LATIN = "\u0250"


class Span(NamedTuple):
    start: int
    end: int
    mask: str = MASK


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    """Compiled on first use. ASCII mode lets a word start right after Chinese or Japanese text."""
    return re.compile(pattern, re.ASCII)


def searchable(text: str) -> str:
    """Replaces escapes, keeping all offsets, so that the n of a newline escape does not join the next word."""
    if "\\" not in text and "\x1b" not in text:
        return text
    return compiled(_ESCAPE).sub(_unescaped, text)


def _unescaped(escape: re.Match[str]) -> str:
    character = chr(int(escape[1], 16)) if escape[1] else FILLER
    return (character if character.isalpha() and character < _END_OF_LATIN else FILLER) * len(escape[0])


def lowered(text: str) -> str:
    # The dotted capital I is the one letter that grows when lowered, which would shift offsets.
    return text.replace("İ", "i").lower()


def replace_spans(text: str, spans: Iterable[Span]) -> str:
    """Overlapping spans become one, under the mask of the first and longest."""
    pieces = []
    position = 0
    for start, end, mask in sorted(spans, key=lambda span: (span.start, -span.end)):
        if start >= position:
            pieces += [text[position:start], mask]
        position = max(position, end)
    return "".join([*pieces, text[position:]]) if pieces else text
