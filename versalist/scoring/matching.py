"""A maximum bipartite matching, which tests an edge only when it is about to use it."""

from collections import deque
from collections.abc import Callable

from versalist.scoring.call_index import ALL, members


class Edges:
    """Which calls fit which expected ones. `candidates` has a set of calls for each, and `fits` has the last word."""

    def __init__(self, candidates: list[int], fits: Callable[[int, int], bool]) -> None:
        self.candidates, self._fits = candidates, fits
        self._confirmed: set[tuple[int, int]] = set()

    def confirm(self, expected: int, call: int) -> bool:
        """A call that does not fit is a candidate no longer."""
        if (expected, call) in self._confirmed or self._fits(expected, call):
            self._confirmed.add((expected, call))
            return True
        self.candidates[expected] ^= 1 << call
        return False


def in_order(edges: Edges) -> dict[int, int] | None:
    """A call for every expected one, each after the one before, if that can be. The earliest is always the best."""
    paired: dict[int, int] = {}
    for expected, candidates in enumerate(edges.candidates):
        later = candidates & (ALL << (paired.get(expected - 1, -1) + 1))
        if (call := next((each for each in members(later) if edges.confirm(expected, each)), None)) is None:
            return None
        paired[expected] = call
    return paired


def maximum_matching(edges: Edges) -> dict[int, int]:
    """A call for as many expected ones as can have one. Taking the first that fits could use up another's only call."""
    holders: dict[int, int] = {}
    free = ALL
    for start in range(len(edges.candidates)):
        while moves := _moves(start, edges.candidates, holders, free):
            if all(edges.confirm(expected, call) for call, expected in moves):
                holders.update(moves)
                free ^= 1 << moves[0][0]
                break
    return {expected: call for call, expected in holders.items()}


def _moves(start: int, candidates: list[int], holders: dict[int, int], free: int) -> list[tuple[int, int]]:
    """The shortest chain of calls and their new holders that gives `start` one. It begins with a free call."""
    queue, unseen = deque([start]), ALL
    # For each expected call that was reached, the call that it would give up, and who would take that.
    gives_up: dict[int, tuple[int, int]] = {}
    while queue:
        expected = queue.popleft()
        if available := candidates[expected] & free:
            moves = [(next(members(available)), expected)]
            while moves[-1][1] != start:
                moves.append(gives_up[moves[-1][1]])
            return moves
        for call in members(candidates[expected] & unseen):
            gives_up[holders[call]] = (call, expected)
            queue.append(holders[call])
        unseen &= ~candidates[expected]
    return []
