"""Answers an agent's calls to its tools."""

import asyncio
import json
from collections.abc import Sequence
from typing import Any, Protocol

from versalist import limits
from versalist.errors import Invalid
from versalist.providers.tool_calls import CallResult, ToolCall, Tools
from versalist.records import Cause
from versalist.scoring.arguments import has_arguments
from versalist.scoring.protocol import Case, NotScored
from versalist.scoring.schemas import Schema, schema_of
from versalist.tools import ToolSpec
from versalist.utils.text import as_text, quoted, shorten

# The result of a tool that has no other.
NEUTRAL = "OK"
_ERROR_LENGTH = 1_000


class Output(Protocol):
    @property
    def text(self) -> str: ...

    @property
    def is_error(self) -> bool: ...


class Functions(Protocol):
    """One trial's `tools_source`."""

    async def call(self, name: str, arguments: dict[str, Any]) -> Output | None:
        """None if it has no function for this tool. Raises NotScored for a fault."""


class Toolbox:
    """It keeps nothing of a trial, so trials with the same tools share one."""

    def __init__(self, specs: Sequence[ToolSpec]) -> None:
        self.specs = {spec.name: spec for spec in specs}
        self.offered = Tools(list(self.specs.values()))
        self._schemas: dict[str, Schema] = {}

    def for_case(self, case: Case) -> "Toolbox":
        """A case's own tool takes the place of the challenge's of that name."""
        return Toolbox([*self.specs.values(), *map(ToolSpec.model_validate, case.tools)]) if case.tools else self

    async def answer(self, call: ToolCall, case: Case, functions: Functions | None) -> CallResult:
        if mistake := await self._mistake_in(call):
            return CallResult(call, shorten(mistake, _ERROR_LENGTH), is_error=True)
        assert isinstance(call.arguments, dict)
        for canned in case.tool_results:
            if canned["name"] == call.name and has_arguments(call.arguments, canned.get("arguments")):
                return CallResult(call, _within_limit(canned["result"]))
        if functions and (output := await functions.call(call.name, call.arguments)):
            return CallResult(call, output.text, output.is_error)
        result = self.specs[call.name].result
        return CallResult(call, NEUTRAL if result is None else _within_limit(result))

    async def _mistake_in(self, call: ToolCall) -> str | None:
        if not call.name:
            return "The call could not be read. Name one of the tools, and give its arguments as a JSON object."
        if call.name not in self.specs:
            names = ", ".join(each.name for each in self.offered.definitions)
            return f"There is no tool named {quoted(call.name)}. " + (
                f"There are: {names}." if names else "There are none."
            )
        if isinstance(call.arguments, str):
            return "The arguments are not a complete JSON object."
        if misfit := await self._misfit(call.name, call.arguments):
            return misfit
        return "The model's provider refused the call as malformed." if call.id is None else None

    async def _misfit(self, name: str, arguments: dict[str, Any]) -> str | None:
        try:
            if name not in self._schemas:
                self._schemas[name] = schema_of(json.dumps(self.specs[name].parameters))
        except Invalid as problem:
            raise NotScored(Cause.UNKNOWN, "tool_result", f"The tool {quoted(name)}: {problem.message}") from None
        schema, length = self._schemas[name], len(json.dumps(arguments))
        try:
            if schema.is_quick(length):
                error = schema.first_error(arguments, length)
            else:
                error = await asyncio.to_thread(schema.first_error, arguments, length)
        except TimeoutError:
            return "The arguments take too long to check against the schema."
        return error and error.replace("The answer does not fit", "The call does not fit", 1)


def _within_limit(result: Any) -> str:
    text, most = as_text(result), limits.TOOL_RESULT_CHARACTERS
    if len(text) <= most:
        return text
    notice = f"\n[The result was cut here. It has {len(text):,} characters, and the limit is {most:,}.]"
    return text[: most - len(notice)] + notice
