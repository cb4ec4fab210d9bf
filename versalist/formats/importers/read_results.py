"""The possible results of reading one path."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from versalist.errors import Invalid, Refusal
from versalist.formats.importers.imported import ImportedRun


@dataclass(slots=True, frozen=True)
class TraceFile:
    """An unparsed OTLP file. Read it before advancing the iterator, which deletes files unpacked from an archive."""

    file: Path


@dataclass(slots=True, frozen=True)
class Skipped:
    reason: str
    # True if the file was found inside a folder and need not be reported.
    quiet: bool


class ReadResult(NamedTuple):
    # For a file inside an archive, the archive's path followed by the file's.
    path: Path
    content: ImportedRun | Refusal | TraceFile | Skipped


class Unrecognised(Exception):
    """The file's format is unknown. `problem` is set if the file was too damaged to detect one."""

    def __init__(self, problem: Refusal | None = None) -> None:
        self.problem = problem


def error_result(path: Path, problem: Refusal | OSError) -> ReadResult:
    if isinstance(problem, OSError):
        problem = Invalid(f"It cannot be read: {problem.strerror or 'the system refused'}.")
    # A traceback would keep everything that was read so far in memory.
    problem.__context__ = None
    return ReadResult(path, problem.with_traceback(None))


def catch_errors(path: Path, reading: Iterator[ReadResult]) -> Iterator[ReadResult]:
    """Turns an error into a result for `path`, so that the other files still load."""
    try:
        yield from reading
    except (Refusal, OSError) as problem:
        yield error_result(path, problem)
