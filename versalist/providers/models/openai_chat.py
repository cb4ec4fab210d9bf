from dataclasses import replace
from typing import Any

import openai
from pydantic_ai.messages import ModelResponse, ThinkingPart
from pydantic_ai.models import Model
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.profiles import merge_profile
from pydantic_ai.profiles.openai import OpenAIModelProfile
from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider
from pydantic_ai.settings import ModelSettings

from versalist.providers.calls import Endpoint, Prompt
from versalist.providers.connection import Connection
from versalist.providers.models.base import OFFLINE, VERBATIM, AsWritten, Models, OverConnection, skip_type_walk

_PROFILE = OpenAIModelProfile(
    # The connection gives the limit the name that its endpoint takes.
    openai_chat_supports_max_completion_tokens=False,
    # Many chat templates take one system message, so a skill and a chat's own are joined.
    openai_chat_supports_multiple_system_messages=False,
    # A name does not tell what its server can do. The caller finds out.
    supports_json_schema_output=True,
    supports_tools=True,
)


class _Sdk(OverConnection, openai.AsyncOpenAI):  # type: ignore[misc]
    left_out = (openai.Omit, openai.NotGiven)


class _Model(AsWritten, OpenAIChatModel):
    def _map_model_response(self, message: ModelResponse) -> Any:
        mapped = super()._map_model_response(message)
        return mapped and {**mapped, **(message.metadata or {})}


class OpenAIModels(Models):
    def __init__(self, endpoint: Endpoint, connection: Connection) -> None:
        sdk = _Sdk(base_url=endpoint.base_url, **OFFLINE)
        sdk.connection = connection
        skip_type_walk(sdk.chat.completions)
        self._provider = OpenAICompatibleProvider(endpoint.provider.id, openai_client=sdk)
        self._takes_seed = endpoint.provider.takes_seed
        super().__init__()

    def model(self, name: str) -> Model:
        return _Model(name, provider=self._provider, profile=merge_profile(VERBATIM, _PROFILE))

    def to_send_back(self, response: ModelResponse, reply: dict[str, Any]) -> ModelResponse:
        """Reasoning goes back in the fields that it came in, of which the library knows only some."""
        parts = [part for part in response.parts if not isinstance(part, ThinkingPart)]
        return replace(response, parts=parts, metadata=reply["choices"][0]["message"]["sent_back"])

    def settings(self, prompt: Prompt, model: Model) -> ModelSettings:
        # The library drops a setting that it expects to be refused, but leaves `extra_body` for the provider to judge.
        sampling = {"temperature": prompt.temperature, "seed": prompt.seed if self._takes_seed else None}
        settings = ModelSettings(extra_body={name: value for name, value in sampling.items() if value is not None})
        if prompt.max_output_tokens:
            settings["max_tokens"] = prompt.max_output_tokens
        return settings
