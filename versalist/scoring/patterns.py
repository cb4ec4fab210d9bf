"""Users' regular expressions, compiled and run within bounds on size and time."""

from typing import Annotated

import regex
from pydantic import AfterValidator, Field

from versalist.errors import Invalid
from versalist.scoring.repeats import unrolled_size
from versalist.utils.text import quoted

PATTERN_SECONDS = 1.0
PATTERN_LENGTH = 10_000
_MAX_UNROLLED = 100_000


def compile_pattern(pattern: str, *, ignore_case: bool = False) -> regex.Pattern[str]:
    if len(pattern) > PATTERN_LENGTH:
        raise Invalid(f"the regular expression is longer than {PATTERN_LENGTH:,} characters.")
    if "{" in pattern and unrolled_size(pattern) > _MAX_UNROLLED:
        raise Invalid(f"{quoted(pattern)} repeats more than {_MAX_UNROLLED:,} characters in all.")
    try:
        return regex.compile(pattern, regex.IGNORECASE if ignore_case else 0)
    except (regex.error, RecursionError, ValueError) as error:
        raise Invalid(f"{quoted(pattern)} is not a regular expression: {error}.") from None


def _check_pattern(pattern: str) -> str:
    try:
        compile_pattern(pattern)
    except Invalid as problem:
        raise ValueError(problem.message) from None
    return pattern


Pattern = Annotated[str, Field(min_length=1), AfterValidator(_check_pattern)]


def search(pattern: regex.Pattern[str], text: str) -> regex.Match[str] | None:
    """Raises TimeoutError past the time bound, or past the engine's own bound on memory for backtracking."""
    try:
        return pattern.search(text, timeout=PATTERN_SECONDS, concurrent=True)
    except (TimeoutError, MemoryError):
        raise TimeoutError(f"The pattern did not finish on the answer within {PATTERN_SECONDS:g} s.") from None
