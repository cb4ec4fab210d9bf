"""Which of two lists' cases are the same case."""

from collections import defaultdict, deque
from collections.abc import Mapping
from typing import NamedTuple

from catalog.cases.keys import is_numbered


class Identity(NamedTuple):
    key: str
    # Of all that the case asks.
    digest: str
    # A case that turned private or public matches nothing: its row would give away its private side's score.
    private: bool


def match_cases(old: Mapping[int, Identity], new: Mapping[int, Identity], *, renumbered: bool = True) -> dict[int, int]:
    """For each new case that has one, the position of its old self. Both are by position, in order.

    A numbered key shifts when a row is inserted above it. With `renumbered`, such cases that find no match by key are
    matched by what they ask, and repeats in order.
    """
    unmatched = {identity: position for position, identity in old.items()}
    matches = {position: unmatched.pop(identity) for position, identity in new.items() if identity in unmatched}
    if renumbered and unmatched:
        asking: defaultdict[tuple[str, bool], deque[int]] = defaultdict(deque)
        for (key, digest, private), position in unmatched.items():
            if is_numbered(key):
                asking[digest, private].append(position)
        for position, (key, digest, private) in new.items():
            if position not in matches and is_numbered(key) and (alike := asking.get((digest, private))):
                matches[position] = alike.popleft()
    return matches
