"""Classifies a provider's error: retry the call, fail the trial, or stop the run."""

import contextlib
import math
import re
import time
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any

from versalist.errors import Invalid
from versalist.providers.calls import CallFailed
from versalist.providers.transport import Response
from versalist.records import Cause
from versalist.utils.json_text import parse_json
from versalist.utils.text import as_text, shorten, storable

LONGEST_WAIT_SECONDS = 120
_POLICY_CODES = {"content_filter", "content_policy_violation", "invalid_prompt"}
_NO_CREDIT_CODES = {
    "insufficient_quota",
    "billing_hard_limit_reached",
    "credit_balance_exhausted",
    "organization_spend_limit_exceeded",
    "organization_usage_limit_exceeded",
    "project_spend_limit_exceeded",
    "enforced_spend_limit_reached",  # Anthropic
    "exceeded_current_quota_error",  # Moonshot
    "budget_exceeded",  # LiteLLM
    "openrouter_key_limit",
}
# Anthropic sends these as a plain 400.
_NO_CREDIT_WORDS = re.compile(r"Your credit balance is too low|You have reached your [\w ]{0,30}API usage limits")
_NO_CREDIT = "The provider's account is out of credit, or at its spending limit"
_TOO_LONG_CODES = {
    "context_length_exceeded",
    "string_above_max_length",
    "array_above_max_length",
    "exceed_context_size_error",  # llama.cpp
    "invalid_request_prompt_too_long",  # Mistral
    "request_too_large",  # Anthropic
}
# Most providers tell it only in words.
_TOO_LONG_WORDS = re.compile(
    r"context[ _](length|window|size|limit)|(prompt|input) (is )?too (long|large)|maximum (prompt|model|input) length"
    r"|input token count|input tokens exceed|too many (input )?tokens|reduce the length of|^request too large",
    re.IGNORECASE,
)
# As Ollama, vLLM, llama.cpp and DeepInfra say it.
_NO_TOOLS_WORDS = re.compile(
    r"does not support tools|requires --enable-auto-tool-choice|unsupported param: tools|tools param requires --jinja"
    r"|tool calling`? is not supported",
    re.IGNORECASE,
)
# Ollama's words. Groq has a code.
_UNPARSED_CALL = re.compile(r"error parsing tool call(?:: raw='(.*)')?", re.DOTALL)
_BREAKS_EVERY_CALL = {
    401: "The provider rejected the key",
    402: _NO_CREDIT,
    404: "The provider knows no such model or address",
    405: "This address does not take chat requests",
}


@dataclass(frozen=True, slots=True)
class _Error:
    """What providers' error objects have in common. Each puts its codes in other fields."""

    message: str
    codes: frozenset[str] = frozenset()
    retry_delay: str = ""
    failed_generation: str = ""


def refusal(response: Response, api_key: str) -> CallFailed:
    """For a reply whose HTTP status is not a success."""
    try:
        body = parse_json(response.text)
        # Gemini wraps its error in a list.
        error = _read_error((body[0] if isinstance(body, list) else body)["error"])
    except (Invalid, LookupError, TypeError):
        error = _Error(storable(response.text))
    status = response.status
    failure = CallFailed(Cause.PROVIDER_ERROR, f"The provider answered HTTP {status}.", http_status=status)
    if status in (408, 504):
        failure.cause, failure.may_be_billed = Cause.TIMEOUT, True
    failure.retryable = status in (408, 409) or status >= 500
    return _classified(failure, error, status, response, api_key)


def late_failure(sent_error: Any, response: Response, api_key: str) -> CallFailed:
    """For an error inside a 200. A gateway sends its status before the model has answered."""
    error = _read_error(sent_error)
    failure = CallFailed(
        Cause.PROVIDER_ERROR, "The provider failed while it answered.", http_status=response.status, retryable=True
    )
    status = next((code for code in (402, 429) if str(code) in error.codes), response.status)
    return _classified(failure, error, status, response, api_key)


def _classified(failure: CallFailed, error: _Error, status: int, response: Response, api_key: str) -> CallFailed:
    failure.detail = shorten(
        " ".join((error.message.replace(api_key, "[key]") if api_key else error.message).split()), 500
    )
    wait = _asked_wait(response.headers, error)
    if error.codes & _POLICY_CODES:
        failure.cause, failure.summary = Cause.POLICY_DENIED, "The provider's content policy refused the request."
        failure.retryable = False
    elif reason := _reason_to_stop(error, status, wait):
        failure.summary, failure.breaks_every_call, failure.retryable = f"{reason} (HTTP {status}).", True, False
    # OpenAI's "Request too large" is a 429 for one prompt that exceeds a whole minute's tokens.
    elif response.headers.get("x-should-retry") == "false" or error.message.startswith("Request too large"):
        failure.retryable = False
    else:
        failure.rate_limited = status in (402, 429)
        failure.retryable |= failure.rate_limited or response.headers.get("x-should-retry") == "true"
        failure.retry_after = wait if failure.retryable else None
    if not (failure.rate_limited or failure.breaks_every_call):
        failure.too_long = status == 413 or bool(error.codes & _TOO_LONG_CODES or _TOO_LONG_WORDS.search(error.message))
        failure.bad_call = _bad_call(error)
        failure.refuses_tools = bool(_NO_TOOLS_WORDS.search(error.message))
    return failure


def _bad_call(error: _Error) -> str | None:
    if "tool_use_failed" in error.codes:
        return error.failed_generation
    unparsed = _UNPARSED_CALL.match(error.message)
    return unparsed and (unparsed[1] or "")


def _reason_to_stop(error: _Error, status: int, wait: float | None) -> str | None:
    if 300 <= status < 400:
        return "The endpoint redirects, and redirects are not followed"
    if error.codes & _NO_CREDIT_CODES or _NO_CREDIT_WORDS.match(error.message):
        return _NO_CREDIT
    if any("PerDay" in code for code in error.codes):
        return "The provider's quota for today is used up"
    # OpenRouter holds credit for each call in flight, and frees it when the call ends.
    if status in _BREAKS_EVERY_CALL and "openrouter_in_flight_budget" not in error.codes:
        return _BREAKS_EVERY_CALL[status]
    if wait is not None and wait > LONGEST_WAIT_SECONDS:
        return f"The provider asks for a wait of {wait:,.0f} s"
    return None


def _read_error(error: Any) -> _Error:
    if not isinstance(error, dict):
        return _Error(as_text(error))
    details, metadata = _objects(error.get("details")), next(iter(_objects(error.get("metadata"))), {})
    codes = [error.get("code"), error.get("type"), metadata.get("limit_source")]
    codes += [each.get("error_code") for each in details]
    codes += [quota.get("quotaId") for each in details for quota in _objects(each.get("violations"))]
    # OpenRouter reports a moderated input as 403, and puts the words of the model's own host in `raw`.
    if "flagged_input" in metadata:
        codes.append("content_filter")
    return _Error(
        " ".join(as_text(words) for words in (error.get("message"), metadata.get("raw")) if words),
        frozenset(str(code) for code in codes if code),
        next((str(each["retryDelay"]) for each in details if "retryDelay" in each), ""),
        as_text(error.get("failed_generation") or ""),
    )


def _objects(value: Any) -> list[dict[str, Any]]:
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, dict)]


def _asked_wait(headers: dict[str, str], error: _Error) -> float | None:
    retry_after = headers.get("retry-after", "")
    numbers = [(headers.get("retry-after-ms", ""), 1000), (retry_after, 1), (error.retry_delay.removesuffix("s"), 1)]
    for written, per_second in numbers:
        with contextlib.suppress(ValueError):
            if math.isfinite(float(written)):
                return max(0.0, float(written) / per_second)
    with contextlib.suppress(ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    return None
