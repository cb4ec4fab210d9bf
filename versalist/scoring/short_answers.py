"""Whether a reply gives an accepted short answer."""

import re


def gives_answer(reply: str, accepted: list[str], question: str) -> bool:
    return any(re.search(rf"(?<!\w){re.escape(each.strip())}(?![\w+#])", reply, re.IGNORECASE) for each in accepted)
