from dataclasses import replace
from typing import Any, cast

import anthropic
from pydantic_ai.messages import ModelResponse, ThinkingPart
from pydantic_ai.models import Model
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.profiles import merge_profile
from pydantic_ai.profiles.anthropic import AnthropicModelProfile
from pydantic_ai.providers.anthropic import AnthropicProvider
from pydantic_ai.settings import ModelSettings

from versalist.providers.calls import Endpoint, Prompt
from versalist.providers.connection import Connection
from versalist.providers.models.base import OFFLINE, VERBATIM, AsWritten, Models, OverConnection, skip_type_walk
from versalist.providers.protocols import ANTHROPIC_VERSION

_OLD_MODEL_TOKENS = 4_096
_UNKNOWN_MODEL_TOKENS = 16_384
_PROFILE = AnthropicModelProfile(
    # The library would drop a temperature that it expects to be refused. The provider must judge it.
    anthropic_disallows_sampling_settings=False,
    anthropic_restricts_sampling_with_thinking=False,
    # Anthropic takes a system message inside a chat only at certain places, so all go at the top.
    supports_inline_system_prompts=False,
)


class _Sdk(OverConnection, anthropic.AsyncAnthropic):  # type: ignore[misc]
    left_out = (anthropic.Omit, anthropic.NotGiven)


class _Model(AsWritten, AnthropicModel):
    pass


class AnthropicModels(Models):
    def __init__(self, endpoint: Endpoint, connection: Connection) -> None:
        # With its default timeout, the SDK would have a long reply streamed.
        sdk = _Sdk(base_url=endpoint.base_url, timeout=None, default_headers=ANTHROPIC_VERSION, **OFFLINE)
        sdk.connection = connection
        skip_type_walk(sdk.beta.messages)
        self._provider = AnthropicProvider(anthropic_client=sdk)
        super().__init__()

    def model(self, name: str) -> Model:
        return _Model(name, provider=self._provider, profile=merge_profile(VERBATIM, _PROFILE))

    def to_send_back(self, response: ModelResponse, reply: dict[str, Any]) -> ModelResponse:
        """The library would send thinking that has no signature as if the model had said it."""
        parts = [part for part in response.parts if not isinstance(part, ThinkingPart) or part.signature]
        return replace(response, parts=parts)

    def settings(self, prompt: Prompt, model: Model) -> ModelSettings:
        settings = ModelSettings(max_tokens=prompt.max_output_tokens or _most_tokens(model))
        if prompt.temperature is not None:
            settings["temperature"] = prompt.temperature
        return settings


def _most_tokens(model: Model) -> int:
    """Anthropic requires a limit, and thinking counts toward it."""
    profile = cast(AnthropicModelProfile, model.profile)
    if profile.get("anthropic_rejects_max_tokens_beyond_context_window"):
        return _OLD_MODEL_TOKENS
    return profile.get("anthropic_max_output_tokens") or _UNKNOWN_MODEL_TOKENS
