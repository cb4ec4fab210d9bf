"""What an importer makes of another tool's results."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from versalist.records import TrialRecord

TOOL_NAMES = {
    "inspect": "Inspect AI",
    "promptfoo": "promptfoo",
    "harbor": "Harbor",
    "terminal-bench": "Terminal-Bench",
    "junit": "JUnit",
    "anpord": "Anpord",
}
# The server refuses a trial that goes past these, so a reader leaves such a figure out.
LARGEST_MEASURE = 10**12
MOST_COMMANDS = 2**31 - 1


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


@dataclass(slots=True)
class Headline:
    """The tool's own figure. `percentage` is set where it can be read as one, and so held against ours."""

    words: str
    percentage: float | None = None


@dataclass(slots=True)
class ImportedRun:
    tool: str
    # Runs with the same tool and task land on one challenge.
    task: str
    model_id: str
    # The same for the same run of the tool, however its file was named or saved.
    identity: str
    dimensions: list[ImportedDimension]
    cases: list[ImportedCase]
    # A trial's `position` is its case's index in `cases`, and its score is out of `max_score`.
    trials: list[TrialRecord]
    max_score: float = 1
    # What the tool's score was where ours is 0. Below 0 only where its range was shifted.
    lowest_score: float = 0
    # Tells apart runs of one model, such as by their prompt or agent.
    label: str = ""
    ending: Literal["finished", "cancelled", "failed"] = "finished"
    error: str | None = None
    started_at: datetime | None = None
    finished_at: datetime | None = None
    skipped_count: int = 0
    # How many of the tool's optional files were at hand. With more of them, the same run is worth importing again.
    detail: int = 0
    headline: Headline | None = None
    # What a reader should know about how the file was read, such as a score that was left out.
    notes: list[str] = field(default_factory=list)
