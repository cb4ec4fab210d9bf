"""The two wire formats. Each SDK is imported on first use.

Bodies go through the SDK's plain `post`: its typed layer costs more per call than the rest of
the engine, and accepts replies that have no answer in them.
"""

from typing import Any, Protocol

import httpx2

from versalist.providers.calls import CallFailed, Endpoint, Prompt, Reply
from versalist.providers.usage import anthropic_usage, openai_usage
from versalist.records import Cause, Usage

# Anthropic requires a limit.
_ANTHROPIC_OUTPUT_TOKENS = 4096
# The transport sends the real key. Without a placeholder, an SDK would read one from the server's environment.
_NO_KEY = "unused"


class ChatProtocol(Protocol):
    path: str
    sdk: Any
    error: type[Exception]

    def __init__(self, endpoint: Endpoint, http: httpx2.AsyncClient) -> None: ...

    def body(self, prompt: Prompt) -> dict[str, Any]: ...

    def reply(self, data: Any) -> Reply:
        """May raise LookupError, TypeError or AttributeError on a malformed reply."""


class OpenAIChat:
    path = "/chat/completions"

    def __init__(self, endpoint: Endpoint, http: httpx2.AsyncClient) -> None:
        import openai

        self.error: type[Exception] = openai.APIError
        self.sdk: Any = openai.AsyncOpenAI(base_url=endpoint.base_url, api_key=_NO_KEY, http_client=http, max_retries=0)
        self._provider = endpoint.provider

    def body(self, prompt: Prompt) -> dict[str, Any]:
        system = [{"role": "system", "content": prompt.system}] if prompt.system else []
        return {
            "model": prompt.model,
            "messages": [*system, *prompt.messages],
            "temperature": prompt.temperature,
            self._provider.token_limit_field: prompt.max_output_tokens,
            "seed": prompt.seed if self._provider.takes_seed else None,
        }

    def reply(self, data: Any) -> Reply:
        choice = data["choices"][0]
        message, usage = choice["message"], openai_usage(data.get("usage"))
        if choice.get("finish_reason") == "content_filter":
            raise _filtered(usage)
        return Reply(
            _text(message.get("content") or message.get("refusal")),
            _text(message.get("reasoning_content") or message.get("reasoning")),
            choice.get("finish_reason") == "length",
            usage,
        )


class AnthropicMessages:
    path = "/v1/messages"

    def __init__(self, endpoint: Endpoint, http: httpx2.AsyncClient) -> None:
        import anthropic

        self.error: type[Exception] = anthropic.APIError
        self.sdk: Any = anthropic.AsyncAnthropic(
            base_url=endpoint.base_url.removesuffix("/v1"), api_key=_NO_KEY, http_client=http, max_retries=0
        )

    def body(self, prompt: Prompt) -> dict[str, Any]:
        own_system = [each["content"] for each in prompt.messages if each["role"] == "system"]
        return {
            "model": prompt.model,
            "system": "\n\n".join(filter(None, [prompt.system, *own_system])) or None,
            "messages": [each for each in prompt.messages if each["role"] != "system"],
            "temperature": prompt.temperature,
            "max_tokens": prompt.max_output_tokens or _ANTHROPIC_OUTPUT_TOKENS,
        }

    def reply(self, data: Any) -> Reply:
        usage = anthropic_usage(data.get("usage"))
        if data.get("stop_reason") == "refusal":
            raise _filtered(usage)
        return Reply(_text(data["content"]), cut_off=data.get("stop_reason") == "max_tokens", usage=usage)


PROTOCOLS: dict[str, type[ChatProtocol]] = {"openai": OpenAIChat, "anthropic": AnthropicMessages}


def _filtered(usage: Usage) -> CallFailed:
    return CallFailed(Cause.POLICY_DENIED, "The provider's content policy refused to answer.", usage=usage)


def _text(content: Any) -> str:
    if content is None or isinstance(content, str):
        return content or ""
    return "".join(part["text"] for part in content if part["type"] == "text")
