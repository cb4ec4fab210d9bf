"""Holds the arguments that a case does not name to the tool's own schema."""

from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from typing import Any

from versalist.scoring.arguments import Difference
from versalist.scoring.schemas import Schema, schema_of
from versalist.utils.text import as_text, quoted, storable

# These speak of several arguments together, so they say nothing of one alone.
_JOINT = frozenset(
    {"required", "minProperties", "dependencies", "dependentRequired", "anyOf", "oneOf", "allOf", "not", "if", "$ref"}
)
_OPENING = ("additionalProperties", "unevaluatedProperties", "patternProperties", "anyOf", "oneOf", "allOf", "$ref")


class ToolSchema:
    def __init__(self, parameters: Mapping[str, Any]) -> None:
        self._parameters = parameters
        # JSON Schema allows other arguments unless it says not to. A function takes none unless it says so.
        is_open = "properties" not in parameters or any(parameters.get(word, False) is not False for word in _OPENING)
        self._names = None if is_open else parameters["properties"]
        self._required = parameters.get("required") or ()

    @cached_property
    def _whole(self) -> Schema:
        return schema_of(as_text(self._parameters))

    @cached_property
    def _each(self) -> Schema:
        return schema_of(as_text({word: value for word, value in self._parameters.items() if word not in _JOINT}))

    def faults(self, given: dict[str, Any]) -> list[Difference]:
        """Each argument's own, or else one with no path for them all together. Raises TimeoutError."""
        unknown = [] if self._names is None else [n for n in given if n not in self._names and n not in self._required]
        faults = [Difference("unknown", (name,), None, given[name]) for name in unknown]
        # Null stands for an argument that is left out.
        sent = {name: value for name, value in given.items() if value is not None or name in self._required}
        if whole := _error(self._whole, sent):
            skipped = set(unknown)
            faults += self._unfit({name: value for name, value in sent.items() if name not in skipped})
            return faults or [Difference("unfit", (), whole, given)]
        return faults

    def _unfit(self, sent: dict[str, Any]) -> Iterator[Difference]:
        for name in self._required:
            if name not in sent:
                yield Difference("unfit", (name,), f"{quoted(name)} was left out, and the tool requires it")
        for name, value in sent.items():
            if error := _error(self._each, {name: value}):
                yield Difference("unfit", (name,), error, value)


def unexcused(faults: list[Difference], named: Collection[str]) -> list[Difference]:
    """The case has the last word on the arguments that it names, even where the schema would refuse them."""
    return [fault for fault in faults if fault.argument not in named]


def _error(schema: Schema, arguments: dict[str, Any]) -> str | None:
    error = schema.first_error(arguments, len(as_text(arguments)))
    return error and storable(error.replace("The answer does not", "its arguments do not", 1))
