"""Checks a `python` scorer and a challenge's `tools_source` on saving, without running either."""

import keyword
import re
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from types import CodeType
from typing import Any, Protocol

from typing_extensions import TypedDict

from versalist.errors import Invalid
from versalist.sandbox import outlining
from versalist.sandbox.compiling import compiled
from versalist.sandbox.installation import UNUSABLE_IMPORTS
from versalist.utils.text import quoted


class Tool(Protocol):
    name: str
    parameters: dict[str, Any]
    result: Any


class Signature(TypedDict):
    line: int
    positional: list[str]
    names: list[str]
    required: list[str]
    takes_more: bool
    takes_any_name: bool


@dataclass(frozen=True, slots=True)
class Source:
    code: CodeType
    line_count: int
    # Every top-level name. Only a plain `def` has a signature.
    signatures: dict[str, Signature | None]
    # It may define names that its text does not show.
    is_dynamic: bool
    classes: set[str]
    # The modules that it cannot do without, each with its line.
    imports: list[tuple[str, int]]
    modules: set[str]

    def defines(self, name: str) -> bool:
        return name in self.signatures or self.is_dynamic

    def function_for(self, tool: str) -> str:
        """`math.factorial` is `math_factorial`, `2fa` is `_2fa`, and `import` is `import_`."""
        name = re.sub(r"\W|^(?=\d)", "_", tool)
        return f"{name}_" if keyword.iskeyword(name) else name


@lru_cache(maxsize=128)
def outline(source: str) -> Source:
    found = compiled(outlining.compile_source, source)
    if isinstance(found, str):
        raise Invalid(f"does not compile: {found}.")
    return Source(**found)


def check_imports(imports: Iterable[tuple[str, int]]) -> None:
    for module, line in imports:
        package = module.partition(".")[0]
        if package not in sys.stdlib_module_names:
            raise Invalid(f"imports {module} (line {line}), and the sandbox has only Python's standard library.")
        if package in UNUSABLE_IMPORTS:
            raise Invalid(f"imports {module} (line {line}), which the sandbox lacks.")


def check_scorer(text: str) -> None:
    try:
        source = outline(text)
        check_imports(source.imports)
        if not source.defines("score"):
            raise Invalid("defines no function `score(case, attempt)`.")
        if (taken := source.signatures.get("score")) and not _takes_two(taken):
            raise Invalid(f"has a `score` (line {taken['line']}) that must take two parameters: case and attempt.")
    except Invalid as problem:
        raise Invalid(f"the source {problem.message}") from None


def _takes_two(taken: Signature) -> bool:
    positional = taken["positional"]
    return (len(positional) >= 2 or taken["takes_more"]) and set(taken["required"]) <= set(positional[:2])


def declares_state(tool: Tool) -> bool:
    """A tool may have an argument named `state`, as in an address. Its function's parameter is then that argument."""
    return "state" in _properties(tool)


def _properties(tool: Tool) -> list[str]:
    properties = tool.parameters.get("properties")
    return list(properties) if isinstance(properties, dict) else []


def check_tools_source(text: str, tools: Iterable[Tool], canned: Iterable[str]) -> None:
    """`canned` names the tools that `tool_results` answer, which need no function."""
    answered = set(canned)
    try:
        source = outline(text)
        check_imports(source.imports)
        tool_of: dict[str, str] = {}
        for tool in tools:
            name = source.function_for(tool.name)
            if not source.defines(name):
                if tool.result is None and tool.name not in answered:
                    raise Invalid(f"has no function `{name}`, and the tool {quoted(tool.name)} has no `result`.")
            elif name == "state":
                raise Invalid("keeps the name `state` for the trial's state. Give that tool another name.")
            elif (other := tool_of.setdefault(name, tool.name)) != tool.name:
                raise Invalid(f"would answer both {quoted(other)} and {quoted(tool.name)} with `{name}`.")
            elif taken := source.signatures.get(name):
                _check_parameters(tool, f"`{name}` (line {taken['line']})", taken)
    except Invalid as problem:
        raise Invalid(f"tools_source {problem.message}", field="tools_source") from None


def _check_parameters(tool: Tool, function: str, taken: Signature) -> None:
    """In a run, either mismatch would count against an agent that called the tool just as it is declared."""
    declared = _properties(tool)
    if not taken["takes_any_name"] and (lacking := [name for name in declared if name not in taken["names"]]):
        raise Invalid(f"has a function {function} that does not take the tool's argument {quoted(lacking[0])}.")
    if declared and (extra := [name for name in taken["required"] if name not in (*declared, "state")]):
        raise Invalid(f"has a function {function} that needs {quoted(extra[0])}, which the tool does not declare.")
