"""A maximum bipartite matching, which tests an edge only when it is about to use it."""

from collections import deque
from collections.abc import Callable

from versalist.scoring.call_index import members


class Edges:
    """Which calls fit which expected ones. `candidates` has a set of calls for each, and `fits` has the last word."""

    def __init__(self, candidates: list[int], fits: Callable[[int, int], bool]) -> None:
        self.count = len(candidates)
        self._candidates, self._fits = candidates, fits
        self._confirmed = [0] * self.count

    def first(self, expected: int, among: int) -> int | None:
        for call in members(self._candidates[expected] & among):
            if self._confirmed[expected] >> call & 1 or self._fits(expected, call):
                self._confirmed[expected] |= 1 << call
                return call
            self._candidates[expected] ^= 1 << call
        return None


def in_order(edges: Edges) -> dict[int, int] | None:
    """A call for every expected one, each after the one before, if that can be. The earliest is always the best."""
    paired: dict[int, int] = {}
    for expected in range(edges.count):
        call = edges.first(expected, -1 << paired.get(expected - 1, -1) + 1)
        if call is None:
            return None
        paired[expected] = call
    return paired


def maximum_matching(edges: Edges) -> dict[int, int]:
    """A call for as many expected ones as can have one. Taking the first that fits could use up another's only call."""
    paired: dict[int, int] = {}
    holder: dict[int, int] = {}
    # A search that fails has seen only calls that can never be freed, so later searches pass them by.
    free = unseen = -1
    for start in range(edges.count):
        before, reached_from, queue = unseen, {}, deque([start])
        while queue:
            expected = queue.popleft()
            if (call := edges.first(expected, free)) is not None:
                free, unseen = free ^ 1 << call, before
                while call is not None:
                    holder[call], given_up = expected, paired.get(expected)
                    paired[expected], call = call, given_up
                    expected = reached_from.get(call, start)
                break
            while (call := edges.first(expected, unseen)) is not None:
                unseen ^= 1 << call
                reached_from[call] = expected
                queue.append(holder[call])
    return paired
