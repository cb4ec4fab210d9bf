"""POST /v1/traces. OTLP defines its own request and reply bodies, so this is a plain view and not a ninja route."""

import gzip
import zlib
from typing import Any
from uuid import UUID

from django.db import OperationalError
from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from accounts.actors import Actor
from accounts.api.auth import ApiKeyAuth, SessionAuth
from common.db.outages import outage_behind
from common.web.replies import json_reply
from runs.api.protocol import SEND
from runs.reported import trace_tokens
from runs.reported.spans import store_spans
from versalist import limits
from versalist.errors import Invalid, Refusal, TooLarge, Unauthenticated
from versalist.formats.otlp.json_form import spans_in
from versalist.utils.json_text import parse_json

PROTOBUF, JSON = "application/x-protobuf", "application/json"


@csrf_exempt
@require_POST
def export_traces(request: HttpRequest) -> HttpResponse:
    from versalist.formats.otlp import protobuf

    is_protobuf = request.content_type == PROTOBUF
    try:
        actor, only_run = _sender(request)
        if request.content_type not in (PROTOBUF, JSON):
            raise Refusal(f"Send {PROTOBUF} or {JSON}.", code="UNSUPPORTED_MEDIA_TYPE", status=415)
        body = _body(request)
        spans = protobuf.decode_spans(body) if is_protobuf else spans_in(parse_json(body))
        try:
            receipt = store_spans(actor, spans, run_id=request.headers.get("x-versalist-run-id"), only_run=only_run)
        except OperationalError as error:
            # Exporters send again after a 503, and give up after a 500.
            unavailable = Refusal("The spans could not be stored just now.", code="UNAVAILABLE", status=503)
            raise outage_behind(error) or unavailable from None
    except Refusal as refusal:
        if is_protobuf:
            return HttpResponse(protobuf.encode_error(refusal.message), PROTOBUF, refusal.status)
        return json_reply({"message": refusal.message, "error": refusal.as_json()}, refusal.status)
    rejected = receipt.rejected.total()
    if is_protobuf:
        return HttpResponse(protobuf.encode_reply(rejected, receipt.message), PROTOBUF)
    partial = {"rejectedSpans": str(rejected), "errorMessage": receipt.message}
    return json_reply({"partialSuccess": partial} if rejected else {})


def _sender(request: HttpRequest) -> tuple[Actor, UUID | None]:
    key = request.headers.get("x-api-key", "")
    if key.startswith(trace_tokens.PREFIX):
        return trace_tokens.holder_of(key)
    if actor := ApiKeyAuth(SEND)(request) or SessionAuth()(request):
        return actor, None
    raise Unauthenticated("Send an API key or a trace token in the x-api-key header.")


def _body(request: HttpRequest) -> bytes:
    encoding = request.headers.get("content-encoding", "identity").lower()
    if encoding not in ("identity", "gzip"):
        raise Refusal("Send the body plain, or as gzip.", code="UNSUPPORTED_MEDIA_TYPE", status=415)
    stream: Any = gzip.GzipFile(fileobj=request, mode="rb") if encoding == "gzip" else request  # type: ignore[call-overload]
    try:
        body = stream.read(limits.EXPORT_BYTES + 1)
    except (OSError, EOFError, zlib.error):
        raise Invalid("The body is not valid gzip, or is cut short.") from None
    if len(body) > limits.EXPORT_BYTES:
        raise TooLarge(f"The export is larger than {limits.EXPORT_BYTES // limits.MB} MB unpacked.")
    return body
