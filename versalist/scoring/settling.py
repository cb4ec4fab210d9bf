"""Which option a reply settles on."""

import re


def settled_on(reply: str, options: dict[str, str]) -> str | None:
    named = [name for name in options if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", reply, re.I if name[1:] else 0)]
    return named[0] if len(named) == 1 else None
