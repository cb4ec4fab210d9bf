"""Turns a `Prompt` into pydantic-ai's request, and its response into a `Reply`."""

from abc import ABC, abstractmethod
from contextvars import ContextVar
from typing import Any

import httpx2
from pydantic import BaseModel
from pydantic_ai.direct import model_request
from pydantic_ai.messages import ModelResponse, TextPart, ThinkingPart
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.profiles import ModelProfile
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from versalist.providers.calls import Prompt, Reply
from versalist.providers.connection import Connection, Received
from versalist.providers.models.messages import Messages

# An SDK gets no key and no way to the network. Left to itself, it would take both from the server's environment.
OFFLINE: dict[str, Any] = {
    "api_key": "unused",
    "http_client": httpx2.AsyncClient(transport=httpx2.AsyncBaseTransport(), trust_env=False),
}
# Text goes out and comes back as it was written.
VERBATIM = ModelProfile(
    may_tokenize_special_tokens_in_content=False,
    native_output_requires_schema_in_instructions=False,
    # No reply holds a NUL, so the library finds no tags to cut out. Scoring parts the reasoning from the answer.
    thinking_tags=("\0", "\0"),
    deprecation=None,
)
# The library's usage has 0 for a count that was not measured, so ours passes it by.
_received: ContextVar[Received] = ContextVar("received")


class OverConnection:
    """Takes the place of an SDK's HTTP layer.

    That layer adds headers from the server's environment, and costs as much for each call as all of pydantic-ai.
    """

    connection: Connection
    # The SDK's markers for a parameter that is not sent.
    left_out: tuple[type, ...]

    async def post(self, path: str, *, cast_to: type[BaseModel], body: Any, options: Any, **_: Any) -> Any:
        given = {name: value for name, value in body.items() if not isinstance(value, self.left_out)}
        received = await self.connection.send(given | options.get("extra_json", {}))
        _received.set(received)
        return cast_to.model_validate(received.reply)


def skip_type_walk(resource: Any) -> None:
    """An SDK walks each message and tool by its type hints, for each call anew, and changes nothing in ours.

    That would be a third of a call's processor time. It passes `extra_body` on as it is.
    """
    create = resource.create

    def create_directly(**given: Any) -> Any:
        bulky = {name: given[name] for name in ("messages", "tools") if isinstance(given.get(name), list)}
        return create(**given | dict.fromkeys(bulky, ()) | {"extra_body": (given.get("extra_body") or {}) | bulky})

    resource.create = create_directly


class AsWritten(Model):
    """Sends tools' schemas as their author wrote them. The library would rewrite them, for each call anew."""

    def customize_request_parameters(self, parameters: ModelRequestParameters) -> ModelRequestParameters:
        return parameters if parameters.function_tools else super().customize_request_parameters(parameters)


class Models(ABC):
    """The models of one endpoint."""

    def __init__(self) -> None:
        self._by_name: dict[str, Model] = {}
        # The first model loads the rest of the library. That must not count as the first call's time.
        self.model("first")

    @abstractmethod
    def model(self, name: str) -> Model: ...

    @abstractmethod
    def settings(self, prompt: Prompt, model: Model) -> ModelSettings: ...

    @abstractmethod
    def to_send_back(self, response: ModelResponse, reply: dict[str, Any]) -> ModelResponse:
        """The response with the reasoning that its provider wants to see again. `reply` is its standard form."""

    async def ask(self, prompt: Prompt) -> Reply:
        if prompt.model not in self._by_name:
            self._by_name[prompt.model] = self.model(prompt.model)
        model, messages = self._by_name[prompt.model], Messages.of(prompt)
        response = await model_request(
            model,
            messages.so_far,
            model_settings=self.settings(prompt, model),
            model_request_parameters=_parameters(prompt, model),
            instrument=False,
        )
        received = _received.get()
        return Reply(
            "".join(part.content for part in response.parts if isinstance(part, TextPart)),
            "\n\n".join(part.content for part in response.parts if isinstance(part, ThinkingPart) and part.content),
            response.finish_reason == "length",
            received.usage,
            messages.calls_in(response),
            self.to_send_back(response, received.reply),
            received.byte_count,
        )


def _parameters(prompt: Prompt, model: Model) -> ModelRequestParameters | None:
    if prompt.tools.definitions:
        tools = [
            ToolDefinition(name=name, description=description, parameters_json_schema=schema, strict=False)
            for name, description, schema in prompt.tools.definitions
        ]
        return ModelRequestParameters(function_tools=tools)
    if prompt.json_schema is None or not model.profile.get("supports_json_schema_output"):
        return None
    shape = OutputObjectDefinition(prompt.json_schema, name="reply", strict=True)
    return ModelRequestParameters(output_mode="native", output_object=shape)
