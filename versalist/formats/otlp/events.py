"""Turns spans into trace events, by the attribute conventions of GenAI, OpenInference and the Vercel AI SDK."""

import re
from functools import lru_cache
from typing import Any

from versalist.formats.otlp import spans
from versalist.formats.otlp.spans import Span
from versalist.records import NO_USAGE, EventRecord, EventType, Usage
from versalist.trajectories import masked
from versalist.utils.hashing import content_hash

_AI_SDK_FUNCTIONS = {
    **dict.fromkeys(("generatetext", "generateobject"), "dogenerate"),
    **dict.fromkeys(("streamtext", "streamobject"), "dostream"),
    **dict.fromkeys(("embed", "embedmany"), "doembed"),
}
_TYPES = {
    **dict.fromkeys(
        ("chat", "completion", "text_completion", "generate_content", "embeddings", "embedding", "llm"),
        EventType.MODEL_CALL,
    ),
    **dict.fromkeys(("execute_tool", "tool", "retrieval", "retriever", "reranker", "guardrail"), EventType.TOOL_CALL),
    **dict.fromkeys(("invoke_agent", "create_agent", "invoke_workflow", "agent", "chain"), EventType.AGENT_TURN),
    "evaluator": EventType.JUDGE_CALL,
    "ai.toolcall": EventType.TOOL_CALL,
    # Each function of the AI SDK has a span, and inside it one for each call to the provider.
    **{f"ai.{function}": EventType.AGENT_TURN for function in _AI_SDK_FUNCTIONS},
    **{f"ai.{function}.{call}": EventType.MODEL_CALL for function, call in _AI_SDK_FUNCTIONS.items()},
}
_IDENTIFIER = re.compile(r"[\w.:/@+-]{1,100}", re.ASCII)
_MAX_TOKENS = 10**10
_LATEST_NS = 2**63


def problem_with(span: Span) -> str | None:
    if len(span.trace_id) != 32 or len(span.span_id) != 16 or len(span.parent_span_id) not in (0, 16):
        return "an id has the wrong length"
    if not (span.trace_id.strip("0") and span.span_id.strip("0")):
        return "an id is all zeros"
    if not (0 <= span.start_ns < _LATEST_NS and 0 <= span.end_ns < _LATEST_NS):
        return "a time is out of range"
    return None


def event_of(span: Span) -> EventRecord:
    attributes = span.attributes
    operation = str(_first(attributes, spans.OPERATION)).lower()
    model, tool = _identifier(_first(attributes, spans.MODEL)), _identifier(_first(attributes, spans.TOOL))
    usage = _usage(attributes)
    kind = _TYPES.get(operation)
    if kind is None:
        is_call = model is not None or usage is not NO_USAGE
        kind = EventType.TOOL_CALL if tool else EventType.MODEL_CALL if is_call else EventType.AGENT_TURN
    return EventRecord(
        kind,
        span.span_id,
        span.start_ns // 1000,
        (span.end_ns - span.start_ns) / 1e6 if span.end_ns >= span.start_ns > 0 else None,
        not span.failed,
        span.parent_span_id if span.parent_span_id.strip("0") else None,
        model=model,
        usage=usage,
        trace_id=span.trace_id,
        name=tool or (operation if operation in _TYPES else None),
    )


def response_digest(span: Span, run_id: str) -> str | None:
    response_id = _first(span.attributes, spans.RESPONSE_ID)
    return content_hash(run_id + response_id)[:16] if response_id else None


def whole_number(value: Any, most: int) -> int | None:
    try:
        number = int(value)
    except (TypeError, ValueError):
        return None
    return number if 0 <= number <= most else None


def _first(attributes: dict[str, str], names: tuple[str, ...]) -> str | None:
    for name in names:
        if name in attributes:
            return attributes[name]
    return None


def _identifier(value: str | None) -> str | None:
    return _checked_identifier(value) if value and len(value) <= 100 else None


@lru_cache(maxsize=1024)
def _checked_identifier(value: str) -> str | None:
    """Accepts only identifiers, so that free text or a credential in a name attribute is not stored."""
    return value if _IDENTIFIER.fullmatch(value) and masked(value) == value else None


def _tokens(attributes: dict[str, str], names: tuple[str, ...]) -> int | None:
    value = _first(attributes, names)
    return None if value is None else whole_number(value, _MAX_TOKENS)


def _usage(attributes: dict[str, str]) -> Usage:
    sent, received = _tokens(attributes, spans.INPUT_TOKENS), _tokens(attributes, spans.OUTPUT_TOKENS)
    if sent is None and received is None:
        return NO_USAGE
    cached, reasoning = _tokens(attributes, spans.CACHED_TOKENS), _tokens(attributes, spans.REASONING_TOKENS)
    written = _tokens(attributes, spans.CACHE_WRITE_TOKENS)
    if sent is not None and (of_cache := (cached or 0) + (written or 0)) > sent:
        # Some libraries pass on Anthropic's count, which leaves the cached tokens out.
        sent += of_cache
    return Usage(sent, received, cached, reasoning, cache_write_tokens=written)
