"""What a challenge gives a hosted agent: tools, their results and a played user. And the calls that a case expects."""

from typing import Any

from pydantic import Field

from versalist import limits
from versalist.utils.validation import Label, Strict


class ToolSpec(Strict):
    name: Label
    description: str = Field(default="", max_length=10_000)
    parameters: dict[str, Any] = Field(default_factory=dict, description="A JSON Schema of an object")
    result: Any = Field(default=None, description="What a call gets, unless the case or `tools_source` answers it")


class ToolResult(Strict):
    name: Label
    arguments: dict[str, Any] | None = Field(default=None, description="It answers only a call that has these")
    result: Any


class ExpectedCall(Strict):
    name: Label
    arguments: dict[str, Any] | None = Field(
        default=None, description="Each is a value, or {one_of: [...], optional: true}"
    )


class PlayedUser(Strict):
    model_id: str = Field(min_length=1, max_length=300)
    instructions: str = Field(default="", max_length=100_000)
    max_turns: int = Field(default=10, ge=1, le=limits.CASE_TURNS)


class AgentSetup(Strict):
    tools: list[ToolSpec] = Field(default_factory=list, max_length=limits.TOOLS)
    max_steps: int = Field(default=20, ge=1, le=limits.AGENT_STEPS, description="The agent's model calls in one trial")
    tools_source: str = Field(default="", max_length=100_000, description="Python, with a function for each tool")
    user: PlayedUser | None = Field(default=None, description="A model that plays the user, from the case's input")
    keep_tool_arguments: bool = Field(default=False, description="Store calls' arguments even with no tools declared")

    def as_stored(self) -> dict[str, Any]:
        """Empty at the defaults, so that a challenge without tools has the same hash in every release."""
        return self.model_dump(include=set(AgentSetup.model_fields), exclude_defaults=True)
