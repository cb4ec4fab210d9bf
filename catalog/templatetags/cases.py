"""Shows a case's content."""

from collections.abc import Mapping
from typing import Any

from django import template

from versalist.choices import by_letter
from versalist.questions import Content, own_text
from versalist.utils.text import as_text

register = template.Library()
register.filter(own_text)


@register.filter
def expectation(case: Content) -> str:
    """The expected value, and then the case's checks, one to a line."""
    expected, options = case.get("expected"), by_letter(case.get("choices") or ())
    is_several = isinstance(expected, list) and all(isinstance(each, str) for each in expected)
    answers = [] if expected is None else list(expected) if is_several else [as_text(expected)]
    named = [f"{answer}. {options[answer]}" if answer in options else answer for answer in answers]
    lines = ["Any of:", *(f"• {answer}" for answer in named)] if len(named) > 1 else named
    return "\n".join([*lines, *map(_check, case.get("checks") or ())])


def _check(check: Mapping[str, Any]) -> str:
    options = [
        name if value is True else f"{name}: {as_text(value)}"
        for name, value in check.items()
        if name not in ("kind", "negate")
    ]
    return f"Check: {'not ' * check.get('negate', False)}{check['kind']}" + (
        f" ({', '.join(options)})" if options else ""
    )
