"""Keys for the cases that were given none."""

import re
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from itertools import count

from catalog.cases.storage import CaseRow

_NUMBERED = re.compile(r"case-[0-9]{1,9}")


def is_numbered(key: str) -> bool:
    """Such a key may be ours, and says where a case stood rather than which case it is."""
    return bool(_NUMBERED.fullmatch(key))


def with_keys(cases: Sequence[CaseRow], earlier: Iterable[CaseRow]) -> list[CaseRow]:
    """A case that asks what an earlier one did keeps that one's number, so an inserted row renames no other.

    A new case takes its row's number, or the next free one.
    """
    taken = {case.key for case in cases}
    numbers_by_digest: defaultdict[str, deque[str]] = defaultdict(deque)
    for case in earlier:
        if is_numbered(case.key) and case.key not in taken:
            numbers_by_digest[case.input_digest].append(case.key)
    keys = [
        case.key or (numbers.popleft() if (numbers := numbers_by_digest.get(case.input_digest)) else "")
        for case in cases
    ]
    taken.update(keys)
    keys = [key or ("" if f"case-{row}" in taken else f"case-{row}") for row, key in enumerate(keys, 1)]
    taken.update(keys)
    free = (key for number in count(len(cases)) if (key := f"case-{number}") not in taken)
    return [case if case.key else case._replace(key=key or next(free)) for case, key in zip(cases, keys, strict=True)]
