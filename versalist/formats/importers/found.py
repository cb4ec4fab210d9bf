"""What reading a path comes to."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from versalist.errors import Invalid, Refusal
from versalist.formats.importers.imported import ImportedRun


@dataclass(slots=True, frozen=True)
class TraceFile:
    """OTLP, not parsed. Read `file` before taking the next item: one from an archive is soon deleted."""

    file: Path


@dataclass(slots=True, frozen=True)
class Skipped:
    reason: str
    # Met inside a folder, and not worth telling the user about.
    quiet: bool


class Found(NamedTuple):
    # For a file inside an archive, the archive's path followed by the file's.
    path: Path
    content: ImportedRun | Refusal | TraceFile | Skipped


class Unrecognised(Exception):
    """A file in no format that is read. `problem` is set where it was too broken to tell."""

    def __init__(self, problem: Refusal | None = None) -> None:
        self.problem = problem


def refused(path: Path, problem: Refusal | OSError) -> Found:
    if isinstance(problem, OSError):
        problem = Invalid(f"It cannot be read: {problem.strerror or 'the system refused'}.")
    # A traceback would keep everything that was read so far in memory.
    problem.__context__ = None
    return Found(path, problem.with_traceback(None))


def refusing(path: Path, reading: Iterator[Found]) -> Iterator[Found]:
    """Names the one bad file, so that the rest still load."""
    try:
        yield from reading
    except (Refusal, OSError) as problem:
        yield refused(path, problem)
