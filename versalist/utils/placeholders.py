"""`{{name}}` in a challenge's prompt and a judge's criteria."""

import re
from collections.abc import Mapping

NAME = r"[^\W\d][\w.-]{0,99}"
_PLACEHOLDER = re.compile(r"\{\{ {0,3}(" + NAME + r") {0,3}\}\}")


def names_in(template: str) -> list[str]:
    return list(dict.fromkeys(_PLACEHOLDER.findall(template)))


def fill(template: str, values: Mapping[str, str]) -> str:
    """Substitutes once, so a value that itself holds `{{name}}` stays as it is. So does an unknown name."""
    return _PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), template)


def filled_length(template: str, values: Mapping[str, str]) -> int:
    """At least the length that `fill` would give, found without building a text that may be huge."""
    return len(template) + sum(len(values.get(name, "")) for name in _PLACEHOLDER.findall(template))
