"""Classifies an SDK's error: retry the call, fail the trial, or stop the run."""

import contextlib
import math
import time
from email.utils import parsedate_to_datetime

import httpx2

from versalist.errors import Invalid
from versalist.providers.addresses import AddressRefused
from versalist.providers.calls import CallFailed
from versalist.providers.transport import ReplyRefused
from versalist.records import Cause
from versalist.utils.json_text import parse_json
from versalist.utils.text import as_text, shorten, storable

LONGEST_WAIT_SECONDS = 120
_POLICY_CODES = {"content_filter", "content_policy_violation", "invalid_prompt"}
_BREAKS_EVERY_CALL = {
    401: "The provider rejected the key",
    402: "The provider's account is out of credit",
    404: "The provider knows no such model or address",
    405: "This address does not take chat requests",
}


def failure_of(error: BaseException, api_key: str) -> CallFailed:
    if (response := getattr(error, "response", None)) is not None:
        return _refusal(response, api_key)
    origin = error if isinstance(error, AddressRefused | ReplyRefused) else error.__cause__ or error
    if isinstance(origin, AddressRefused):
        return CallFailed(Cause.POLICY_DENIED, str(origin), breaks_every_call=True)
    if isinstance(origin, ReplyRefused):
        return CallFailed(Cause.PROVIDER_ERROR, str(origin))
    if isinstance(origin, httpx2.ConnectError | httpx2.ConnectTimeout):
        reason = storable(str(origin)) or "no answer"
        return CallFailed(Cause.PROVIDER_ERROR, f"The provider could not be reached ({reason}).", retryable=True)
    return CallFailed(Cause.PROVIDER_ERROR, "The connection broke before the reply was complete.", retryable=True)


def _refusal(response: httpx2.Response, api_key: str) -> CallFailed:
    status = response.status_code
    code, message = _code_and_message(response.text)
    failure = CallFailed(
        Cause.PROVIDER_ERROR,
        f"The provider answered HTTP {status}.",
        detail=shorten(" ".join((message.replace(api_key, "[key]") if api_key else message).split()), 500),
        http_status=status,
    )
    wait = _retry_after(response.headers.get("retry-after", ""))
    if code in _POLICY_CODES:
        failure.cause, failure.summary = Cause.POLICY_DENIED, "The provider's content policy refused the request."
    elif 300 <= status < 400:
        failure.summary = f"The endpoint redirects (HTTP {status}), and redirects are not followed."
        failure.breaks_every_call = True
    elif reason := _BREAKS_EVERY_CALL.get(402 if code == "insufficient_quota" else status):
        failure.summary, failure.breaks_every_call = f"{reason} (HTTP {status}).", True
    elif wait is not None and wait > LONGEST_WAIT_SECONDS:
        failure.summary = f"The provider asks for a wait of {wait:,.0f} s (HTTP {status})."
        failure.breaks_every_call = True
    elif status in (408, 409, 429) or status >= 500:
        failure.retryable, failure.retry_after = True, wait
        failure.cause = Cause.TIMEOUT if status in (408, 504) else Cause.PROVIDER_ERROR
    return failure


def _code_and_message(body: str) -> tuple[str, str]:
    try:
        error = parse_json(body)["error"]
    except (Invalid, LookupError, TypeError):
        return "", storable(body)
    if not isinstance(error, dict):
        return "", as_text(error)
    # OpenRouter reports a moderated input as 403, with the reasons in its metadata.
    moderated = isinstance(error.get("metadata"), dict) and "flagged_input" in error["metadata"]
    return "content_filter" if moderated else str(error.get("code")), as_text(error.get("message", ""))


def _retry_after(header: str) -> float | None:
    with contextlib.suppress(ValueError):
        return max(0.0, float(header)) if math.isfinite(float(header)) else None
    with contextlib.suppress(ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(header).timestamp() - time.time())
    return None
