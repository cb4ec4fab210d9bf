"""Holds the arguments that a case does not name to the tool's own schema."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from versalist.scoring.arguments import Difference
from versalist.scoring.schemas import Schema, schema_of
from versalist.utils.text import as_text, quoted, storable

# These speak of several arguments together, so they say nothing of some alone.
_JOINT = frozenset(
    {"required", "minProperties", "dependencies", "dependentRequired", "anyOf", "oneOf", "allOf", "not", "if", "$ref"}
)
_OPENING = ("additionalProperties", "unevaluatedProperties", "patternProperties", "anyOf", "oneOf", "allOf", "$ref")
# Each starts a process.
_SLOW_CHECKS = 100


class ToolSchema:
    """For one trial."""

    def __init__(self, parameters: Mapping[str, Any]) -> None:
        self._parameters, self._slow_checks = parameters, 0
        self._required = parameters.get("required") or ()
        # JSON Schema allows other arguments unless it says not to. A function takes none unless it says so.
        is_open = "properties" not in parameters or any(parameters.get(word, False) is not False for word in _OPENING)
        self._names = None if is_open else {*parameters["properties"], *self._required}

    @cached_property
    def whole(self) -> Schema:
        return schema_of(as_text(self._parameters))

    @cached_property
    def _each(self) -> Schema:
        return schema_of(as_text({word: value for word, value in self._parameters.items() if word not in _JOINT}))

    def faults(self, given: dict[str, Any], named: Mapping[str, Any]) -> list[Difference]:
        """The case has the last word on the arguments that it has `named`. Raises TimeoutError."""
        unknown = [name for name in given if name not in named and self._names is not None and name not in self._names]
        if unknown:
            return [Difference("unknown", (name,), None, given[name]) for name in unknown]
        if lacking := [name for name in self._required if name not in given and name not in named]:
            return [
                Difference("unfit", (name,), f"{quoted(name)} was left out, and the tool requires it")
                for name in lacking
            ]
        # A null that stands for "left out" is not the case's word, and the tool may refuse it.
        others = {
            name: value
            for name, value in given.items()
            if name not in named or (_has_null(value) and not _has_null(named[name]))
        }
        if named and not others:
            return []
        if not (error := self._error(self._each if named else self.whole, others)):
            return []
        path = tuple(name for name in others if error.startswith((f"{name} does not fit", f"{name}.")))[:1]
        return [Difference("unfit", path, error, others[path[0]] if path else given)]

    def _error(self, schema: Schema, arguments: dict[str, Any]) -> str | None:
        length = len(as_text(arguments))
        self._slow_checks += not schema.is_quick(length)
        if self._slow_checks > _SLOW_CHECKS:
            raise TimeoutError(
                f"The calls take more than {_SLOW_CHECKS} checks against a recursive or very large schema."
            )
        error = schema.first_error(arguments, length)
        return error and storable(error.replace("The answer does not", "its arguments do not", 1))


def _has_null(value: Any) -> bool:
    if isinstance(value, dict | list):
        return any(map(_has_null, value.values() if isinstance(value, dict) else value))
    return value is None
