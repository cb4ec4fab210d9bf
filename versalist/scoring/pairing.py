"""Sets the calls that a case expects beside those that the agent made."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import islice
from typing import Any

from versalist.scoring.arguments import Difference, differences
from versalist.scoring.call_index import ALL, CallIndex, as_set
from versalist.scoring.conversation import Call
from versalist.scoring.matching import Edges, in_order, maximum_matching
from versalist.scoring.protocol import Case
from versalist.scoring.tool_schemas import ToolSchema

_MAX_DIFFERENCES = 20
# How far along the unmatched calls of its name an expected call looks for the one most like it. No verdict rests on it.
_NEARBY = 8


class Outcome(StrEnum):
    MATCHED = "matched"
    WRONG = "wrong"
    MISSING = "missing"
    OUT_OF_ORDER = "out_of_order"
    EXTRA = "extra"
    FORBIDDEN = "forbidden"
    # A call of that name was made, and its arguments were not kept whole.
    UNKNOWN = "unknown"


@dataclass(frozen=True, slots=True)
class Pair:
    outcome: Outcome
    # As in the case, `{name, arguments?}`. None for an extra or forbidden call.
    expected: Mapping[str, Any] | None
    made: Call | None
    differences: Sequence[Difference] = ()

    @property
    def name(self) -> str:
        return self.made.name if self.made else (self.expected or {})["name"]


def pair_calls(
    case: Case,
    calls: Sequence[Call],
    schemas: Mapping[str, Mapping[str, Any]],
    *,
    ordered: bool = False,
    ignore_case: bool = False,
) -> list[Pair]:
    """A pair for each expected call, in the case's order, and then one for each other call. Raises TimeoutError.

    `schemas` are the tools' parameters by name. A call whose arguments are unknown is paired only as a last resort.
    """
    sides = _Sides(case.expected_calls, calls, schemas, ignore_case)
    paired, late = sides.match(ordered, guessing=False)
    if sides.unknown and (late or len(paired) < len(case.expected_calls)):
        paired, late = sides.match(ordered, guessing=True)
    wrong = sides.nearest(paired)
    pairs = []
    for number, expected in enumerate(case.expected_calls):
        if number in paired:
            is_sure = sides.can_tell(number, paired[number])
            outcome = Outcome.OUT_OF_ORDER if number in late else Outcome.MATCHED if is_sure else Outcome.UNKNOWN
            pairs.append(Pair(outcome, expected, calls[paired[number]]))
        elif number in wrong:
            pairs.append(Pair(Outcome.WRONG, expected, calls[wrong[number]], sides.differences(number, wrong[number])))
        else:
            pairs.append(Pair(Outcome.MISSING, expected, None))
    used, forbidden = {*paired.values(), *wrong.values()}, set(case.forbidden_calls)
    others = (call for number, call in enumerate(calls) if number not in used)
    return pairs + [Pair(Outcome.FORBIDDEN if call.name in forbidden else Outcome.EXTRA, None, call) for call in others]


class _Sides:
    """The expected calls and those made, each known by its number."""

    def __init__(
        self,
        expected: Sequence[Mapping[str, Any]],
        calls: Sequence[Call],
        schemas: Mapping[str, Mapping[str, Any]],
        ignore_case: bool,
    ) -> None:
        self._expected, self._calls, self._ignore_case = expected, calls, ignore_case
        self._by_name: dict[str, list[int]] = {each["name"]: [] for each in expected}
        self._schemas = {name: ToolSchema(schemas[name]) for name in self._by_name if schemas.get(name)}
        self.unknown: set[int] = set()
        readable = {}
        for number, call in enumerate(calls):
            if call.name in self._by_name:
                self._by_name[call.name].append(number)
                if call.arguments is None or "arguments" in call.cut:
                    self.unknown.add(number)
                elif isinstance(call.arguments, dict):
                    readable[number] = call.arguments
        self._candidates = self._narrowed(readable)

    def _narrowed(self, readable: dict[int, dict[str, Any]]) -> list[int]:
        """For each expected call, the set of calls that are worth comparing with it."""
        index, unknown = CallIndex(readable, self._ignore_case), as_set(sorted(self.unknown))
        named = {name: as_set(numbers) for name, numbers in self._by_name.items()}
        # A fault in an argument that no expected call names rules a call out for all of them.
        named_anywhere = {name: None for each in self._expected for name in each.get("arguments") or ()}
        sound = as_set([number for number in readable if not self._schema_faults(number, named_anywhere)])
        return [
            named[each["name"]] & (index.could_have(each.get("arguments") or {}) & sound | unknown)
            for each in self._expected
        ]

    def can_tell(self, expected: int, call: int) -> bool:
        """A call that was reported by name alone is enough where only its name is expected."""
        if call not in self.unknown:
            return True
        made = self._calls[call]
        return not self._expected[expected].get("arguments") and not (
            "arguments" in made.cut and made.name in self._schemas
        )

    def differences(self, expected: int, call: int, most: int = _MAX_DIFFERENCES) -> list[Difference]:
        given, wanted = self._calls[call].arguments, self._expected[expected].get("arguments") or {}
        if not isinstance(given, dict):
            return [Difference("unfit", (), "its arguments were not a JSON object", given)]
        found = list(islice(differences(given, wanted, self._ignore_case), most))
        if len(found) < most:
            differing = {each.argument for each in found}
            found += [each for each in self._schema_faults(call, wanted) if each.argument not in differing]
        return found[:most]

    def _schema_faults(self, call: int, named: Mapping[str, Any]) -> list[Difference]:
        made = self._calls[call]
        return self._schemas[made.name].faults(made.arguments, named) if made.name in self._schemas else []

    def match(self, ordered: bool, guessing: bool) -> tuple[dict[int, int], set[int]]:
        """The call for each expected one that has one, and the expected ones whose calls came out of order."""

        def fits(expected: int, call: int) -> bool:
            if call in self.unknown:
                return guessing or self.can_tell(expected, call)
            return not self.differences(expected, call, most=1)

        known = ALL if guessing else ~as_set(sorted(self.unknown))
        sides = zip(self._candidates, self._expected, strict=True)
        edges = Edges([calls & known if each.get("arguments") else calls for calls, each in sides], fits)
        if ordered and (paired := in_order(edges)) is not None:
            return paired, set()
        paired = maximum_matching(edges)
        return paired, _out_of_order(paired) if ordered else set()

    def nearest(self, paired: dict[int, int]) -> dict[int, int]:
        """For the expected calls that have no match, the spare call of the same name that differs least."""
        waiting: defaultdict[str, list[int]] = defaultdict(list)
        for number, each in enumerate(self._expected):
            if number not in paired:
                waiting[each["name"]].append(number)
        nearest: dict[int, int] = {}
        taken = set(paired.values()) | self.unknown
        for name, numbers in waiting.items():
            spare = [call for call in self._by_name[name] if call not in taken]
            ranked = sorted(
                (len(self.differences(expected, spare[other])), abs(other - place), expected, spare[other])
                for place, expected in enumerate(numbers)
                for other in range(max(0, min(place, len(spare)) - _NEARBY), min(place + _NEARBY, len(spare)))
            )
            for _, _, expected, call in ranked:
                if expected not in nearest and call not in taken:
                    nearest[expected] = call
                    taken.add(call)
            rest = [number for number in numbers if number not in nearest]
            nearest.update(zip(rest, (call for call in spare if call not in taken), strict=False))
        return nearest


def _out_of_order(paired: dict[int, int]) -> set[int]:
    """The fewest expected calls without which the others are in order: all but a longest rising run."""
    ends: list[int] = []
    before: dict[int, int | None] = {}
    for expected in sorted(paired):
        length = bisect_left(ends, paired[expected], key=paired.__getitem__)
        before[expected] = ends[length - 1] if length else None
        ends[length : length + 1] = [expected]
    late, kept = set(paired), ends[-1] if ends else None
    while kept is not None:
        late.remove(kept)
        kept = before[kept]
    return late
