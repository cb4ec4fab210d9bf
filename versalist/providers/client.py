"""One attempt at a model call."""

import re
import threading
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from versalist import limits
from versalist.providers.calls import CallFailed, Endpoint, Prompt, Reply
from versalist.providers.connection import Connection, deadline
from versalist.providers.tool_calls import rejected_call
from versalist.records import Cause

if TYPE_CHECKING:
    from versalist.providers.models.base import Models

# OpenAI's 400 for a model that spent all of its tokens on reasoning.
_OUT_OF_TOKENS = "Could not finish the message because max_tokens"
_SETTINGS_IN_ERRORS = {"temperature": r"[Tt]emperature", "seed": r"\bseed\b", "max_output_tokens": r"max\w*[Tt]okens"}
# Jobs run on threads, and two that import the library at once could each see it half loaded.
_loading = threading.Lock()


class ChatClient:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint, self.connection = endpoint, Connection(endpoint)
        self._models = _load_models(endpoint, endpoint.provider.protocol, self.connection)
        # For the models that have said that they take tools only in OpenAI's Responses format.
        self._responses = Connection(endpoint, "responses")
        self._for_tools: dict[str, Models] = {}

    async def close(self) -> None:
        await self.connection.close()
        await self._responses.close()

    async def ask(self, prompt: Prompt, *, seconds: float) -> Reply:
        """Returns what the model wrote, even if that is nothing, or raises CallFailed."""
        has_tools = bool(prompt.tools.definitions)
        models = self._for_tools.get(prompt.model, self._models) if has_tools else self._models
        try:
            async with deadline(seconds):
                reply = await models.ask(prompt)
        except CallFailed as failure:
            if failure.is_bad_request and _OUT_OF_TOKENS in failure.detail:
                return Reply("", cut_off=True)
            if failure.bad_call is not None and has_tools:
                return Reply("", usage=failure.usage, calls=[rejected_call(failure.bad_call, prompt.tools)])
            if has_tools and models is self._models and failure.is_bad_request and "/v1/responses" in failure.detail:
                if prompt.model not in self._for_tools:
                    self._for_tools[prompt.model] = _load_models(self._endpoint, "responses", self._responses)
                failure.retryable = True
            raise
        if len(reply.text.encode()) > limits.TEXT_BYTES:
            summary = "The model's reply is larger than 1 MB."
            raise CallFailed(Cause.INVALID_OUTPUT, summary, usage=reply.usage, may_be_billed=True, wrote_too_much=True)
        return reply

    async def probe_settings(self, prompt: Prompt, *, seconds: float) -> CallFailed | None:
        """Sends a tiny prompt with the same settings. A failure names the setting at fault, if one is."""
        tiny = prompt.as_probe
        failure = await self._failure_of(tiny, seconds)
        if (
            failure
            and may_be_a_setting(tiny, failure)
            and (name := await self._refused_setting(tiny, failure, seconds))
        ):
            failure.summary = (
                f"The model refuses the setting {name} = {prompt.settings[name]}. Change it, or leave it out."
            )
            failure.breaks_every_call, failure.retryable = True, False
        return failure

    async def _refused_setting(self, prompt: Prompt, failure: CallFailed, seconds: float) -> str | None:
        if named := _named_setting(prompt, failure):
            return named
        for name in prompt.settings:
            without: dict[str, Any] = {name: None}
            if not await self._failure_of(replace(prompt, **without), seconds):
                return name
        return None

    async def _failure_of(self, prompt: Prompt, seconds: float) -> CallFailed | None:
        try:
            await self.ask(prompt, seconds=seconds)
        except CallFailed as failure:
            return failure
        return None


def may_be_a_setting(prompt: Prompt, failure: CallFailed) -> bool:
    """Gateways also pass a refusal on as a 500, or inside a 200."""
    return failure.is_bad_request or (not failure.rate_limited and _named_setting(prompt, failure) is not None)


def _named_setting(prompt: Prompt, failure: CallFailed) -> str | None:
    return next((name for name in prompt.settings if re.search(_SETTINGS_IN_ERRORS[name], failure.detail)), None)


def _load_models(endpoint: Endpoint, protocol: str, connection: Connection) -> "Models":
    with _loading:
        if protocol == "anthropic":
            from versalist.providers.models.anthropic_messages import AnthropicModels

            return AnthropicModels(endpoint, connection)
        from versalist.providers.models.openai_chat import OpenAIModels
        from versalist.providers.models.openai_responses import ResponsesModels

        return (ResponsesModels if protocol == "responses" else OpenAIModels)(endpoint, connection)
