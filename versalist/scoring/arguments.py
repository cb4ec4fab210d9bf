"""Holds a call's arguments to those that a case names. Each is a value or `{one_of, optional}`, at any depth."""

import json
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import takewhile
from operator import eq
from typing import Any, Literal

from versalist import limits
from versalist.errors import Invalid
from versalist.redaction.nested import Masker, masked_text
from versalist.utils.text import counted, quoted, shorten

# Keys and list positions, from the argument's name down.
Path = tuple[str | int, ...]
_SHOWN_VALUES = 3
_TYPES = {str: "text", bool: "true or false", int: "a number", float: "a number", list: "a list", dict: "an object"}


@dataclass(frozen=True, slots=True)
class Difference:
    """One way in which a call's arguments are not the expected ones."""

    # `unknown`: the tool has no such argument. `unfit`: the tool's schema refuses it, for the reason in `expected`.
    kind: Literal["value", "missing", "unwanted", "unknown", "unfit"]
    # Empty for the arguments as a whole.
    path: Path
    expected: Any = None
    given: Any = None

    @property
    def argument(self) -> str:
        return str(self.path[0]) if self.path else ""

    @property
    def place(self) -> str:
        return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in self.path).removeprefix(".")

    def __str__(self) -> str:
        """As a clause, with no capital or full stop."""
        place = quoted(self.place)
        if self.kind == "unfit":
            return masked_text(self.expected, 300)
        if self.kind == "unknown":
            return f"the tool has no argument {place}"
        if self.kind == "missing":
            return f"{place} was left out, and should be {shown(self.expected)}"
        # Masked before it is shortened or escaped, after which a credential would not be recognised.
        given, *_ = Masker().data({str(self.path[-1]): self.given}, limits.TOOL_VALUE_CHARACTERS).values()
        values = [] if self.kind == "unwanted" else accepted_values(self.expected)
        if not values:
            return f"{place} was {shown(given)}, and should be left out"
        types, given_type = {_TYPES.get(type(each)) for each in values}, _TYPES.get(type(self.given))
        if given_type and given_type not in types and len(types) == 1 and None not in types:
            return f"{place} was {shown(given)} ({given_type}), and should be {shown(self.expected)} ({types.pop()})"
        # Shortened, two long values could look the same.
        if len(values) == 1 and isinstance(given, str | list) and shown(given) == shown(values[0]):
            if isinstance(given, list):
                return f"{place} had {counted(len(self.given), 'item')}, and should have {len(values[0]):,}"
            at = sum(1 for _ in takewhile(bool, map(eq, given, values[0])))
            return (
                f"{place} was {shown(given[at:])} from character {at + 1:,} on, and should be {shown(values[0][at:])}"
            )
        return f"{place} was {shown(given)}, and should be {shown(self.expected)}"


def has_arguments(given: Any, expected: Mapping[str, Any] | None) -> bool:
    """Whether a call has every argument that `expected` names. It may have others."""
    return not expected or (isinstance(given, dict) and not any(differences(given, expected)))


def differences(
    given: Mapping[str, Any], expected: Mapping[str, Any], ignore_case: bool = False
) -> Iterator[Difference]:
    """In the arguments that `expected` names."""
    return _in_fields(given, expected, (), ignore_case)


def _in_fields(given: Mapping[str, Any], expected: Mapping[str, Any], path: Path, fold: bool) -> Iterator[Difference]:
    for name, wanted in expected.items():
        # Under a provider's strict mode, null is a model's only way to leave an argument out.
        if given.get(name) is None and is_optional(wanted):
            continue
        if name in given:
            yield from _in_value(given[name], wanted, (*path, name), fold)
        else:
            yield Difference("missing", (*path, name), wanted)


def _in_value(given: Any, expected: Any, path: Path, fold: bool) -> Iterator[Difference]:
    if is_choice(expected):
        values = accepted_values(expected)
        alike = [each for each in values if isinstance(each, dict | list) and type(each) is type(given)]
        if len(alike) == 1:
            yield from _in_value(given, alike[0], path, fold)
        elif all(any(_in_value(given, each, path, fold)) for each in values):
            yield Difference("value", path, expected, given)
    elif isinstance(expected, dict) and isinstance(given, dict):
        yield from _in_fields(given, expected, path, fold)
        for name, value in given.items():
            if name not in expected and value is not None:
                yield Difference("unwanted", (*path, name), None, value)
    elif isinstance(expected, list) and isinstance(given, list):
        if len(given) == len(expected):
            for index, (item, wanted) in enumerate(zip(given, expected, strict=True)):
                yield from _in_value(item, wanted, (*path, index), fold)
        elif not _fits_without_optional_items(given, expected, fold):
            yield Difference("value", path, expected, given)
    elif (
        isinstance(given, dict | list)
        or isinstance(expected, dict | list)
        or (comparable(given, fold) != comparable(expected, fold))
    ):
        yield Difference("value", path, expected, given)


def _fits_without_optional_items(given: list[Any], expected: list[Any], fold: bool) -> bool:
    if not 0 < len(expected) - len(given) <= sum(map(is_optional, expected)):
        return False
    # How many of the given items the expected ones so far can account for.
    counts = {0}
    for wanted in expected:
        taken = {n + 1 for n in counts if n < len(given) and not any(_in_value(given[n], wanted, (), fold))}
        counts = taken | counts if is_optional(wanted) else taken
    return len(given) in counts


def comparable(scalar: Any, ignore_case: bool) -> tuple[bool, Any]:
    """Equal for values that count as the same. Python alone would take `true` for 1."""
    if isinstance(scalar, str):
        scalar = unicodedata.normalize("NFC", scalar.casefold() if ignore_case else scalar)
    return isinstance(scalar, bool), scalar


def is_choice(expected: Any) -> bool:
    return isinstance(expected, dict) and isinstance(expected.get("one_of"), list)


def is_optional(expected: Any) -> bool:
    """An empty text among the values is how BFCL's cases say so."""
    if not is_choice(expected):
        return False
    if "optional" in expected:
        return bool(expected["optional"])
    return any(each == "" or is_optional(each) for each in expected["one_of"])


def accepted_values(expected: Any) -> list[Any]:
    return (
        [value for each in expected["one_of"] for value in accepted_values(each)] if is_choice(expected) else [expected]
    )


def shown(expected: Any) -> str:
    """A value, or an expected one, in a few words."""
    return shorten(_written(expected), 120)


def _written(expected: Any) -> str:
    if is_choice(expected):
        optional = is_optional(expected)
        values = [each for each in accepted_values(expected) if each != "" or not optional]
        more = [f"{len(values) - _SHOWN_VALUES:,} more"] if len(values) > _SHOWN_VALUES else []
        return " or ".join([*map(_written, values[:_SHOWN_VALUES]), *more, *["left out"] * optional])
    if isinstance(expected, dict):
        return "{" + ", ".join(f"{_written(name)}: {_written(value)}" for name, value in expected.items()) + "}"
    if isinstance(expected, list):
        return "[" + ", ".join(map(_written, expected)) + "]"
    return json.dumps(expected, ensure_ascii=False)


def check_arguments(expected: Mapping[str, Any] | None) -> None:
    """Refuses a `one_of` that is miswritten, which would otherwise be taken for a value that no call has."""
    pending = list((expected or {}).items())
    while pending:
        name, value = pending.pop()
        if isinstance(value, dict) and "one_of" in value:
            if not is_choice(value):
                raise Invalid(f"`one_of` in the argument {quoted(name)} must be a list of values.")
            if other := next((key for key in value if key not in ("one_of", "optional")), None):
                raise Invalid(
                    f"the argument {quoted(name)} has {quoted(other)} beside `one_of`, which takes `optional`."
                )
            if not isinstance(value.get("optional", False), bool):
                raise Invalid(f"`optional` in the argument {quoted(name)} must be true or false.")
            if not value["one_of"] and not value.get("optional"):
                raise Invalid(f"`one_of` in the argument {quoted(name)} is empty, so no call could match.")
        if isinstance(value, dict | list):
            pending += [(name, each) for each in (value.values() if isinstance(value, dict) else value)]
