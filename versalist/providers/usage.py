"""Parses providers' token usage. A missing or implausible count becomes None (not measured)."""

from typing import Any

from versalist.records import Usage, measured_sum

_MAX_TOKENS = 10**9


def openai_usage(usage: Any) -> Usage:
    sent, received, total = (_tokens(usage, f"{name}_tokens") for name in ("prompt", "completion", "total"))
    # Gemini and xAI count reasoning in the total only, and bill it as output.
    if sent is not None and received is not None and total is not None:
        received = max(received, total - sent)
    cached = _tokens(usage, "prompt_tokens_details", "cached_tokens")
    return Usage(sent, received, cached, _tokens(usage, "completion_tokens_details", "reasoning_tokens"))


def anthropic_usage(usage: Any) -> Usage:
    cached = _tokens(usage, "cache_read_input_tokens")
    # Anthropic's input count leaves out what it read from or wrote to the cache.
    uncached = measured_sum(_tokens(usage, "input_tokens"), _tokens(usage, "cache_creation_input_tokens"))
    return Usage(measured_sum(uncached, cached), _tokens(usage, "output_tokens"), cached)


def usage_of_either(usage: dict[str, Any]) -> Usage:
    return openai_usage(usage) if "prompt_tokens" in usage else anthropic_usage(usage)


def _tokens(usage: Any, *path: str) -> int | None:
    for name in path:
        usage = usage.get(name) if isinstance(usage, dict) else None
    return usage if type(usage) is int and 0 <= usage <= _MAX_TOKENS else None
