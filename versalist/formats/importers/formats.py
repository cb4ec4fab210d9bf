"""Detects a file's format from its content."""

from collections.abc import Callable, Iterator
from enum import Enum, auto
from pathlib import Path

from versalist.formats.importers import anpord, own_records, terminal_bench
from versalist.formats.importers.imported import ImportedRun
from versalist.formats.importers.inspect_ai import log as inspect_ai
from versalist.formats.importers.json_stream import JsonStream
from versalist.formats.importers.promptfoo import output as promptfoo

Reader = Callable[[Path], list[ImportedRun]]


class FileType(Enum):
    ZIP = auto()
    XML = auto()
    JSON = auto()


class Format(Enum):
    """Formats that are not a whole run. Every other format is identified by its Reader function."""

    HARBOR_JOB = auto()
    HARBOR_TRIAL = auto()
    ATIF = auto()
    TERMINAL_BENCH_TRIAL = auto()
    OTLP = auto()


# A file has the first format whose keys have all been seen. "[]" stands for a list's first item.
_SIGNATURES: list[tuple[set[str], Format | Reader]] = [
    ({own_records.SIGNATURE}, own_records.read_record),
    ({"eval.task", "eval.model"}, inspect_ai.read_json_log),
    ({"results.version", "results.results"}, promptfoo.read_export),
    ({"results[].success", "results[].prompt", "results[].vars"}, promptfoo.read_summary),
    ({"version", "results", "stats", "table"}, promptfoo.read_summary),
    ({"success", "promptIdx", "testIdx"}, promptfoo.read_lines),
    ({"n_total_trials", "stats"}, Format.HARBOR_JOB),
    ({"trial_name", "task_name", "agent_info"}, Format.HARBOR_TRIAL),
    ({"schema_version", "agent", "steps"}, Format.ATIF),
    ({"results[].task_id", "results[].is_resolved"}, terminal_bench.read_results),
    ({"results", "n_resolved"}, terminal_bench.read_results),
    ({"trial_name", "is_resolved"}, Format.TERMINAL_BENCH_TRIAL),
    ({"status", "cells"}, anpord.read_grid),
    *(
        ({start + key}, Format.OTLP)
        for start in ("", "[].")
        for key in (
            "resourceSpans",
            "resource_spans",
            "batches[].resource",
            "batches[].scopeSpans",
            "batches[].instrumentationLibrarySpans",
        )
    ),
]
_SIGNATURE_KEYS = {key for keys, _ in _SIGNATURES for key in keys}
_SIGNATURE_PREFIXES = {""} | {key[:index] for key in _SIGNATURE_KEYS for index, mark in enumerate(key) if mark in ".["}
# White space, byte order marks, and the zero bytes of UTF-16.
_LEADING_BYTES = b" \t\r\n\xef\xbb\xbf\xff\xfe\x00"
_MAGIC_BYTES = {
    b"PK\x03\x04": FileType.ZIP,
    b"PK\x05\x06": FileType.ZIP,
    b"<": FileType.XML,
    b"{": FileType.JSON,
    b"[": FileType.JSON,
}


def file_type_of(path: Path) -> FileType | None:
    with path.open("rb") as source:
        start = source.read(4096).lstrip(_LEADING_BYTES)
    return next((file_type for opening, file_type in _MAGIC_BYTES.items() if start.startswith(opening)), None)


def json_format(path: Path) -> Format | Reader | None:
    """Stops reading as soon as a signature matches, whatever the order of the keys."""
    seen = set()
    with path.open("rb") as source:
        for key in _key_paths(JsonStream(source), ""):
            if key in _SIGNATURE_KEYS:
                seen.add(key)
                if found := next((found for keys, found in _SIGNATURES if keys <= seen), None):
                    return found
    return None


def _key_paths(stream: JsonStream, prefix: str) -> Iterator[str]:
    yield prefix
    opening = stream.peek() if prefix in _SIGNATURE_PREFIXES else ""
    if opening == "{":
        for key in stream.fields():
            yield from _key_paths(stream, f"{prefix}.{key}" if prefix else key or ".")
    elif opening == "[":
        for index in stream.items():
            yield from _key_paths(stream, f"{prefix}[{index or ''}]")
    else:
        stream.skip()
