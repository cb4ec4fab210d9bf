"""OpenAI's newer format, which its latest models need for tools."""

from typing import Any

from pydantic_ai.messages import ModelResponse
from pydantic_ai.models import Model
from pydantic_ai.models.openai import OpenAIResponsesModel
from pydantic_ai.profiles import merge_profile
from pydantic_ai.profiles.openai import OpenAIModelProfile
from pydantic_ai.settings import ModelSettings

from versalist.providers.calls import Prompt
from versalist.providers.models.base import VERBATIM, AsWritten
from versalist.providers.models.openai_chat import OpenAIModels

# The provider stores nothing, so reasoning goes back to it encrypted. A deployment's name does not tell its model.
_PROFILE = OpenAIModelProfile(openai_supports_encrypted_reasoning_content=True)


class _Model(AsWritten, OpenAIResponsesModel):
    pass


class ResponsesModels(OpenAIModels):
    def model(self, name: str) -> Model:
        return _Model(name, provider=self._provider, profile=merge_profile(VERBATIM, _PROFILE))

    def to_send_back(self, response: ModelResponse, reply: dict[str, Any]) -> ModelResponse:
        return response

    def settings(self, prompt: Prompt, model: Model) -> ModelSettings:
        """This format has no seed."""
        sampling = {} if prompt.temperature is None else {"temperature": prompt.temperature}
        settings = ModelSettings(extra_body={"store": False, **sampling})
        if prompt.max_output_tokens:
            settings["max_tokens"] = prompt.max_output_tokens
        return settings
