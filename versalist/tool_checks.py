"""Refuses tools and expected calls that could not work, as a challenge is saved."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from versalist.errors import Invalid
from versalist.scoring.arguments import check_arguments
from versalist.scoring.protocol import Case
from versalist.tools import AgentSetup, ToolSpec
from versalist.utils.json_text import fits_a_reply
from versalist.utils.text import as_text, quoted
from versalist.utils.validation import within_text_limit

_TOO_LONG = "is too long. Put it in quotation marks."


def check_setup(setup: AgentSetup) -> None:
    stored = setup.as_stored()
    _check_names([tool.name for tool in setup.tools])
    within_text_limit(as_text(stored), "The text of the challenge's tools")
    if not fits_a_reply(stored):
        raise Invalid(f"A whole number in the tools {_TOO_LONG}", field="tools")


def check_functions(source: str, tools: Iterable[ToolSpec], canned: Iterable[str]) -> None:
    """`canned` names the tools that `tool_results` answer."""
    if source:
        from versalist.sandbox.sources import check_tools_source

        check_tools_source(source, tools, canned)


def check_calls(case: Case, setup: AgentSetup) -> None:
    parts = [case.turns, case.tools, case.tool_results, case.expected_calls, case.forbidden_calls, case.state]
    if not any(parts):
        return
    within_text_limit(as_text(parts), "the text of its turns, tools, calls and state")
    if not fits_a_reply(parts):
        raise Invalid(f"a whole number in its tools, calls or state {_TOO_LONG}")
    if not all(turn.strip() for turn in case.turns):
        raise Invalid("one of its turns is empty.", field="turns")
    if len(case.turns) >= setup.max_steps:
        raise Invalid(
            f"answering its turns takes {len(case.turns) + 1} steps, and max_steps is {setup.max_steps}.", field="turns"
        )
    _check_names([tool["name"] for tool in case.tools])
    # A case's tool takes the place of the challenge's of that name.
    tools = [(tool.name, tool.parameters) for tool in setup.tools]
    tools += [(tool["name"], tool.get("parameters", {})) for tool in case.tools]
    if case.tools:
        own = map(ToolSpec.model_validate, case.tools)
        check_functions(setup.tools_source, own, (canned["name"] for canned in case.tool_results))
    _check_known("tool_results", case.tool_results, dict(tools))
    for number, canned in enumerate(case.tool_results, 1):
        try:
            check_arguments(canned.get("arguments"))
        except Invalid as problem:
            raise Invalid(f"tool result {number}: {problem.message}", field="tool_results") from None
    # A team's own agent brings its own tools, which the challenge need not declare.
    if tools:
        _check_known("expected_calls", case.expected_calls, dict(tools))
        _check_known("forbidden_calls", [{"name": name} for name in case.forbidden_calls], dict(tools))


def _check_names(names: list[str]) -> None:
    if repeated := next((name for name, count in Counter(names).items() if count > 1), None):
        raise Invalid(f"Two tools have the name {quoted(repeated)}.", field="tools")


def _check_known(field: str, calls: Sequence[Mapping[str, Any]], schemas: dict[str, dict[str, Any]]) -> None:
    for call in calls:
        if (schema := schemas.get(call["name"])) is None:
            has = f"The tools are {quoted(', '.join(schemas))}." if schemas else "No tools are declared."
            raise Invalid(f"{field} names {quoted(call['name'])}, and there is no such tool. {has}", field=field)
        known = schema.get("properties")
        if not known or any(map(schema.get, ("additionalProperties", "patternProperties", "allOf", "anyOf", "oneOf"))):
            continue
        for name, value in (call.get("arguments") or {}).items():
            if name not in known and not (isinstance(value, dict) and value.get("optional")):
                raise Invalid(
                    f"{field} gives {quoted(call['name'])} the argument {quoted(name)}, which that tool does not take. "
                    f"It takes {quoted(', '.join(known))}.",
                    field=field,
                )
