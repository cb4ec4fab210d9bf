"""The run that an importer produces from another tool's results."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from versalist.records import TrialRecord

# For the records of `evaluate`.
OWN_TOOL = "versalist"
TOOL_NAMES = {
    "inspect": "Inspect AI",
    "promptfoo": "promptfoo",
    "harbor": "Harbor",
    "terminal-bench": "Terminal-Bench",
    "junit": "JUnit",
    "anpord": "Anpord",
    OWN_TOOL: "Versalist",
}
# The server refuses a trial with larger values, so importers drop them.
MAX_MEASURE = 10**12
MAX_COMMANDS = 2**31 - 1


@dataclass(slots=True)
class ImportedCase:
    key: str
    input: str
    expected: str | None = None
    tags: list[str] = field(default_factory=list)


@dataclass(slots=True)
class ImportedDimension:
    id: str
    label: str
    type: Literal["binary", "ordinal", "numeric"] = "numeric"
    max_score: float = 1
    # The tool's score that maps to our 0.
    lowest: float = 0


@dataclass(slots=True)
class Headline:
    """The tool's own summary figure. `percentage` is set if the figure can be compared with our score."""

    words: str
    percentage: float | None = None


@dataclass(slots=True)
class ImportedRun:
    tool: str
    # Runs with the same tool and task share one challenge.
    task: str
    model_id: str
    # Identifies the tool's run, however its file was named or saved.
    identity: str
    dimensions: list[ImportedDimension]
    cases: list[ImportedCase]
    # A trial's `position` is its case's index in `cases`, and its score is out of `max_score`.
    trials: list[TrialRecord]
    max_score: float = 1
    # The tool's score that maps to our 0. Negative if the range was shifted.
    lowest_score: float = 0
    # Tells apart runs of one model, such as by their prompt or agent.
    label: str = ""
    # The fields of `RunSource` that are known. A label here replaces the one above.
    source: dict[str, Any] = field(default_factory=dict)
    ending: Literal["finished", "cancelled", "failed"] = "finished"
    error: str | None = None
    started_at: datetime | None = None
    finished_at: datetime | None = None
    skipped_count: int = 0
    # How many of the tool's optional files were found. A later import with more of them is not a duplicate.
    detail: int = 0
    headline: Headline | None = None
    # Notes for the user on how the file was read, such as a score that was left out.
    notes: list[str] = field(default_factory=list)
