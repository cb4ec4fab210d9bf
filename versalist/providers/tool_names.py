"""Names that every provider takes for a tool."""

import re
from collections.abc import Container, Sequence
from itertools import count

_LONGEST = 64
# Gemini refuses a first digit or dash. OpenAI and Anthropic refuse dots and spaces.
_TAKEN_EVERYWHERE = re.compile(rf"[A-Za-z_][A-Za-z0-9_-]{{0,{_LONGEST - 1}}}")


def provider_names(names: Sequence[str]) -> dict[str, str]:
    """A different name for each. One that providers take stays as it is."""
    chosen = {name: name for name in names if _TAKEN_EVERYWHERE.fullmatch(name)}
    used = set(chosen)
    for name in names:
        if name not in chosen:
            chosen[name] = free_name(name, used)
            used.add(chosen[name])
    return chosen


def free_name(name: str, used: Container[str]) -> str:
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", name[:_LONGEST])
    if not _TAKEN_EVERYWHERE.match(plain):
        plain = f"_{plain}"
    endings = (f"_{number}" if number > 1 else "" for number in count(1))
    return next(each for ending in endings if (each := plain[: _LONGEST - len(ending)] + ending) not in used)
