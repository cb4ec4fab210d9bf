"""Parses providers' token usage. A missing or implausible count becomes None (not measured)."""

from typing import Any

from versalist.records import Usage, measured_sum

_MAX_TOKENS = 10**9


def openai_usage(usage: Any) -> Usage:
    sent, received, total = (_tokens(usage, f"{name}_tokens") for name in ("prompt", "completion", "total"))
    # Gemini and xAI count reasoning in the total only, and bill it as output.
    if sent is not None and received is not None and total is not None:
        received = max(received, total - sent)
    return Usage(
        sent,
        received,
        _tokens(usage, "prompt_tokens_details", "cached_tokens"),
        _tokens(usage, "completion_tokens_details", "reasoning_tokens"),
        # LiteLLM passes Anthropic's field on.
        cache_write_tokens=_tokens(usage, "prompt_tokens_details", "cache_write_tokens")
        or _tokens(usage, "cache_creation_input_tokens"),
    )


def responses_usage(usage: Any) -> Usage:
    return Usage(
        _tokens(usage, "input_tokens"),
        _tokens(usage, "output_tokens"),
        _tokens(usage, "input_tokens_details", "cached_tokens"),
        _tokens(usage, "output_tokens_details", "reasoning_tokens"),
        cache_write_tokens=_tokens(usage, "input_tokens_details", "cache_write_tokens"),
    )


def anthropic_usage(usage: Any) -> Usage:
    cached, written = _tokens(usage, "cache_read_input_tokens"), _tokens(usage, "cache_creation_input_tokens")
    return Usage(
        # Anthropic's input count leaves out what it read from or wrote to the cache.
        measured_sum(measured_sum(_tokens(usage, "input_tokens"), written), cached),
        _tokens(usage, "output_tokens"),
        cached,
        _tokens(usage, "output_tokens_details", "thinking_tokens"),
        cache_write_tokens=written,
        cache_write_1h_tokens=_tokens(usage, "cache_creation", "ephemeral_1h_input_tokens"),
    )


def usage_of_either(usage: dict[str, Any]) -> Usage:
    return openai_usage(usage) if "prompt_tokens" in usage else anthropic_usage(usage)


def _tokens(usage: Any, *path: str) -> int | None:
    for name in path:
        usage = usage.get(name) if isinstance(usage, dict) else None
    return usage if type(usage) is int and 0 <= usage <= _MAX_TOKENS else None
