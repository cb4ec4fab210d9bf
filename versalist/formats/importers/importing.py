"""Imports files and reports the result of each. The CLI and the upload page pass their own `store_*` functions."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from versalist.errors import Invalid, Refusal
from versalist.formats.importers.discovery import read_paths
from versalist.formats.importers.imported import ImportedRun
from versalist.formats.importers.read_results import Skipped, TraceFile
from versalist.formats.importers.statements import Statements
from versalist.formats.otlp.files import read_trace_file
from versalist.formats.otlp.spans import Span

_EARLIER_WORDS = {"base", "baseline", "before", "main", "master", "old", "previous"}
_LATER_WORDS = {"after", "candidate", "head", "new", "pr"}


@dataclass(frozen=True, slots=True)
class ImportResult:
    """Exactly one of `run`, `spans`, `skipped` and `problem` is set."""

    path: Path
    run: dict[str, Any] | None = None
    spans: int | None = None
    skipped: str | None = None
    problem: Refusal | None = None
    # When the run began, if its file says.
    started_at: datetime | None = None


def import_paths(
    paths: Sequence[Path],
    *,
    store_run: Callable[[ImportedRun], dict[str, Any]],
    store_spans: Callable[[list[Span]], str | None] | None,
    missing_run_hint: str,
) -> Iterator[ImportResult]:
    """`store_spans` returns a message if it rejected spans. One bad file does not stop the others."""
    for path, content in read_paths(paths):
        try:
            if isinstance(content, Refusal):
                raise content
            if isinstance(content, ImportedRun):
                yield ImportResult(path, run=store_run(content), started_at=content.started_at)
            elif isinstance(content, TraceFile):
                if store_spans is None:
                    raise Invalid(f"A trace has no scores, and belongs to a run. {missing_run_hint}")
                spans = read_trace_file(content.file)
                if rejected := store_spans(spans):
                    raise Invalid(f"Of its {len(spans):,} spans, {rejected}")
                yield ImportResult(path, spans=len(spans))
            elif isinstance(content, Skipped) and not content.quiet:
                yield ImportResult(path, skipped=content.reason)
        except Refusal as refusal:
            # A bad key or an unreachable server would fail every other file too.
            if refusal.status in (401, 403, 503):
                raise
            yield ImportResult(path, problem=refusal)


def unknown_score(statements: Statements, results: Sequence[ImportResult]) -> Refusal | None:
    """Each run takes the statements about its own scores, so a name is wrong only if none of them has it."""
    scales = [scale for result in results if result.run for scale in result.run["source"]["scales"]]
    try:
        if scales and not any(result.problem for result in results):
            statements.require_known({scale["dimension_id"]: scale["label"] for scale in scales})
    except Invalid as problem:
        return problem
    return None


def pair_among(results: Sequence[ImportResult]) -> list[dict[str, Any]]:
    """The baseline and the candidate, if the results are two runs of one challenge. The earlier is the baseline.

    Where the files do not say which that is, their names may. Otherwise it is the first given.
    """
    found = {result.run["id"]: (result, result.run) for result in results if result.run}
    if len(found) != 2 or len({run["challenge_id"] for _, run in found.values()}) > 1:
        return []
    timed = all(result.started_at for result, _ in found.values())

    def order(result: ImportResult) -> tuple[datetime | None, int]:
        words = set(re.findall("[a-z]+", str(result.path).lower()))
        return result.started_at if timed else None, len(words & _LATER_WORDS) - len(words & _EARLIER_WORDS)

    return [run for _, run in sorted(found.values(), key=lambda each: order(each[0]))]
