"""What a challenge gives a hosted agent: tools, their results and a played user. And the calls that a case expects."""

from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from versalist import limits
from versalist.errors import Invalid
from versalist.tool_parameters import checked_parameters
from versalist.utils.json_text import parse_json
from versalist.utils.validation import Label, Strict

# So that tools and calls can be pasted as OpenAI, Anthropic, MCP and LangChain write them.
_TOOL_FIELDS = {"input_schema": "parameters", "inputSchema": "parameters"}
_PROVIDERS_OWN = ("strict", "cache_control", "title", "annotations", "outputSchema")
_CALL_FIELDS = {"args": "arguments", "kwargs": "arguments", "input": "arguments"}
_WRAPPERS = ("function", "tool_use", "tool_call")


def _unwrapped(written: dict[str, Any]) -> dict[str, Any]:
    outer = {name: value for name, value in written.items() if not (name == "type" and value in _WRAPPERS)}
    inner = outer.pop("function") if isinstance(outer.get("function"), dict) else {}
    return outer | inner


class ToolSpec(Strict):
    name: Label
    description: str = Field(default="", max_length=10_000)
    parameters: Annotated[dict[str, Any], AfterValidator(checked_parameters)] = Field(
        default_factory=dict, description="A JSON Schema of an object"
    )
    result: Any = Field(default=None, description="What a call gets, unless the case or `tools_source` answers it")

    @model_validator(mode="before")
    @classmethod
    def _from_a_providers_form(cls, written: Any) -> Any:
        if not isinstance(written, dict):
            return written
        fields = {_TOOL_FIELDS.get(name, name): value for name, value in _unwrapped(written).items()}
        return {name: value for name, value in fields.items() if name not in _PROVIDERS_OWN and value is not None}


class ToolResult(Strict):
    name: Label
    arguments: dict[str, Any] | None = Field(default=None, description="It answers only a call that has these")
    result: Any


class ExpectedCall(Strict):
    name: Label
    arguments: dict[str, Any] | None = Field(
        default=None, description="Each is a value, or {one_of: [...], optional: true}"
    )

    @model_validator(mode="before")
    @classmethod
    def _from_a_name_or_a_logged_call(cls, written: Any) -> Any:
        if not isinstance(written, dict):
            return {"name": written} if isinstance(written, str) else written
        fields = {_CALL_FIELDS.get(name, name): value for name, value in _unwrapped(written).items() if name != "id"}
        if isinstance(fields.get("arguments"), str):
            try:
                fields["arguments"] = parse_json(fields["arguments"])
            except Invalid:
                raise ValueError("its arguments are text, and not an object") from None
        return fields


def _forbidden_name(written: Any) -> Any:
    """Taken as text, an object would be a name that no call has, and so forbid nothing."""
    if isinstance(written, dict) and written.keys() == {"name"}:
        written = written["name"]
    if isinstance(written, dict | list):
        raise ValueError("give a tool's name. Any call to it is forbidden, whatever its arguments")
    return written


ForbiddenCall = Annotated[Label, BeforeValidator(_forbidden_name)]


class PlayedUser(Strict):
    model_id: str = Field(min_length=1, max_length=300)
    instructions: str = Field(default="", max_length=100_000)
    max_turns: int = Field(default=10, ge=1, le=limits.CASE_TURNS)


class AgentSetup(Strict):
    tools: list[ToolSpec] = Field(default_factory=list, max_length=limits.TOOLS)
    max_steps: int = Field(default=20, ge=1, le=limits.AGENT_STEPS, description="The agent's model calls in one trial")
    tools_source: str = Field(
        default="", max_length=limits.SOURCE_CHARACTERS, description="Python, with a function for each tool"
    )
    user: PlayedUser | None = Field(default=None, description="A model that plays the user, from the case's input")
    keep_tool_arguments: bool = Field(default=False, description="Store calls' arguments even with no tools declared")

    def as_stored(self) -> dict[str, Any]:
        """Empty at the defaults, so that a challenge without tools has the same hash in every release."""
        return self.model_dump(include=set(AgentSetup.model_fields), exclude_defaults=True)
