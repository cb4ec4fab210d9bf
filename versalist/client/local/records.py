"""What run.json and evaluation.json hold."""

import json
from dataclasses import asdict, dataclass, fields
from enum import StrEnum
from pathlib import Path
from typing import Any, TypeVar, get_type_hints

from versalist.errors import Invalid
from versalist.utils.json_text import parse_json


class Status(StrEnum):
    RUNNING = "running"
    COMPLETED = "completed"
    FAILED = "failed"
    TIMED_OUT = "timed_out"
    INTERRUPTED = "interrupted"


@dataclass(frozen=True, kw_only=True)
class Execution:
    command: str
    status: str = Status.RUNNING
    exit_code: int | None = None
    started_at: str
    duration_ms: int | None = None
    timeout_seconds: int | float
    git_revision: str | None
    git_dirty: bool | None

    def __post_init__(self) -> None:
        if self.status not in list(Status):
            raise Invalid("Its status is unknown.")


@dataclass(frozen=True, kw_only=True)
class Run(Execution):
    run_id: str
    label: str | None


@dataclass(frozen=True, kw_only=True)
class Evaluation(Execution):
    run_id: str
    evaluation_id: str
    passed: bool
    # None if the verifier was interrupted.
    score: int | float | None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.score is not None and not 0 <= self.score <= 100:
            raise Invalid("Its score is not between 0 and 100.")


Record = TypeVar("Record", Run, Evaluation)


def write_record(path: Path, record: Execution) -> None:
    # The command may have removed the folder, for example with `git clean`.
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".draft")
    draft.write_text(json.dumps(asdict(record), indent=2) + "\n", encoding="utf-8")
    draft.replace(path)


def read_record(path: Path, kind: type[Record]) -> Record:
    try:
        return _checked(parse_json(path.read_bytes()), kind)
    except OSError as error:
        problem = f"{error.strerror}."
    except Invalid as refusal:
        problem = refusal.message
    raise Invalid(f"The record {path} is damaged. {problem}", code="DAMAGED_RECORD")


def _checked(data: Any, kind: type[Record]) -> Record:
    if not isinstance(data, dict):
        raise Invalid("It is not a JSON object.")
    for name, annotation in get_type_hints(kind).items():
        # Not isinstance, which accepts a bool as an int.
        if name not in data or type(data[name]) not in getattr(annotation, "__args__", [annotation]):
            raise Invalid(f"Its {name} is missing or of the wrong type.")
    return kind(**{field.name: data[field.name] for field in fields(kind)})
