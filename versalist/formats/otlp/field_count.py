"""Counts an export's spans and fields before parsing: an empty span is 2 bytes on the wire but 150 in memory."""

from functools import cache
from typing import Any

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from versalist import limits
from versalist.errors import Invalid, TooLarge
from versalist.formats.otlp.spans import check_span_count
from versalist.utils.json_text import TOO_MANY_VALUES

_SPAN = Span.DESCRIPTOR
_SHORTEST_FIELD = 2
_VARINT, _DELIMITED = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}


def check_field_count(body: bytes) -> None:
    # Scanning is slow, so skip each count that the body is too short to exceed.
    enters_spans = len(body) > _SHORTEST_FIELD * limits.VALUES
    if not enters_spans and len(body) <= _SHORTEST_FIELD * limits.EXPORT_SPANS:
        return
    at, end, inner, spans = 0, len(body), _messages_in(ExportTraceServiceRequest.DESCRIPTOR), 0
    outer: list[tuple[int, dict[int, Any]]] = []
    try:
        for _ in range(limits.VALUES + 1):
            while at >= end:
                if not outer:
                    return
                end, inner = outer.pop()
            tag, at = _varint(body, at)
            if tag & 7 == _VARINT:
                at = _varint(body, at)[1]
            elif tag & 7 != _DELIMITED:
                at += _FIXED_SIZES[tag & 7]
            else:
                length, at = _varint(body, at)
                if (kind := inner.get(tag >> 3)) is _SPAN:
                    check_span_count(spans := spans + 1)
                if length and kind and (enters_spans or kind is not _SPAN):
                    outer.append((end, inner))
                    end, inner = at + length, _messages_in(kind)
                else:
                    at += length
    except LookupError:
        raise Invalid("This is not an OTLP trace export in protobuf: it is malformed or cut short.") from None
    raise TooLarge(TOO_MANY_VALUES)


@cache
def _messages_in(descriptor: Any) -> dict[int, Any]:
    return {field.number: field.message_type for field in descriptor.fields if field.message_type}


def _varint(body: bytes, at: int) -> tuple[int, int]:
    if (number := body[at]) < 0x80:
        return number, at + 1
    number = 0
    for index, byte in enumerate(body[at : at + 10]):
        number |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return number, at + index + 1
    raise IndexError
