"""Narrows down which calls could match an expected one, so that 1,000 calls do not take a million comparisons."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from functools import reduce
from operator import and_, or_
from typing import Any

from versalist.scoring.arguments import accepted_values, comparable, is_choice, is_optional

# Sets of calls are whole numbers, with a bit for each call.
ALL = -1
_ANY_VALUE = object()


def members(calls: int) -> Iterator[int]:
    while calls:
        lowest = calls & -calls
        yield lowest.bit_length() - 1
        calls ^= lowest


def as_set(numbers: list[int]) -> int:
    """`numbers` are in rising order."""
    bits = bytearray(numbers[-1] // 8 + 1 if numbers else 0)
    for number in numbers:
        bits[number // 8] |= 1 << number % 8
    return int.from_bytes(bits, "little")


class CallIndex:
    def __init__(self, arguments: Mapping[int, dict[str, Any]], ignore_case: bool) -> None:
        """`arguments` are by the call's number, in rising order."""
        self._ignore_case = ignore_case
        # A path is known by a number, so that a deep one costs no more than a short one.
        self._paths: dict[tuple[int | None, str | int], int] = {}
        # By path and what stands there: a plain value, a list's length or an object's keys.
        self._calls: defaultdict[tuple[int, Hashable], list[int]] = defaultdict(list)
        self._sets: dict[tuple[int | None, Hashable], int] = {}
        # By path, the sets of keys that objects there have.
        self._shapes: defaultdict[int | None, set[frozenset[str]]] = defaultdict(set)
        self._within: dict[tuple[int | None, frozenset[str]], int] = {}
        for number, given in arguments.items():
            self._add(number, given, 0)

    def _add(self, number: int, value: Any, path: int) -> None:
        if value is not None:
            self._calls[path, _ANY_VALUE].append(number)
        if isinstance(value, dict) and path:
            keys = frozenset(name for name, inner in value.items() if inner is not None)
            self._shapes[path].add(keys)
            self._calls[path, keys].append(number)
        elif isinstance(value, list):
            self._calls[path, len(value)].append(number)
        if isinstance(value, dict | list):
            for step, inner in value.items() if isinstance(value, dict) else enumerate(value):
                self._add(number, inner, self._paths.setdefault((path, step), len(self._paths) + 1))
        else:
            self._calls[path, comparable(value, self._ignore_case)].append(number)

    def _having(self, path: int | None, value: Hashable) -> int:
        if (path, value) not in self._sets:
            self._sets[path, value] = 0 if path is None else as_set(self._calls.get((path, value), []))
        return self._sets[path, value]

    def could_have(self, expected: Mapping[str, Any], path: int | None = 0) -> int:
        """Every call that has these arguments, and perhaps some that do not."""
        each = (self._could_be(value, self._paths.get((path, name))) for name, value in expected.items())
        return reduce(and_, each, ALL)

    def _could_be(self, expected: Any, path: int | None) -> int:
        if is_choice(expected):
            left_out = ~self._having(path, _ANY_VALUE) if is_optional(expected) else 0
            return reduce(or_, (self._could_be(each, path) for each in accepted_values(expected)), left_out)
        if isinstance(expected, dict):
            return self.could_have(expected, path) & self._with_no_other_keys(path, frozenset(expected))
        if not isinstance(expected, list):
            return self._having(path, comparable(expected, self._ignore_case))
        if any(map(is_optional, expected)):
            return ALL
        each = (self._could_be(value, self._paths.get((path, index))) for index, value in enumerate(expected))
        return reduce(and_, each, self._having(path, len(expected)))

    def _with_no_other_keys(self, path: int | None, keys: frozenset[str]) -> int:
        if (path, keys) not in self._within:
            shapes = (shape for shape in self._shapes[path] if shape <= keys)
            self._within[path, keys] = reduce(or_, (self._having(path, shape) for shape in shapes), 0)
        return self._within[path, keys]
