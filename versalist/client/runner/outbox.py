"""Keeps an agent's answers on disk until the server has acknowledged them.

A run has one file: a line that says what was run, then a line for each answer. A private case's stays in memory.
"""

import contextlib
import fcntl
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Container, Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple, Self

import orjson
import platformdirs

from versalist import limits
from versalist.client.runner.agents import Step
from versalist.errors import Conflict

KEPT_DAYS = 30
_BATCH_BYTES = 4 * limits.MB


class Unfinished(NamedTuple):
    """A run that was left with work to do."""

    run_id: str
    # A digest of the server, the challenge and the agent.
    subject: str
    has_answers: bool


def folder() -> Path:
    return platformdirs.user_data_path("versalist") / "unsent"


def unfinished_runs() -> list[Unfinished]:
    """Newest first, without those that another process is working on. Removes the files that are too old."""
    found = []
    with contextlib.suppress(OSError):
        for path in folder().glob("*.jsonl"):
            with contextlib.suppress(OSError, ValueError, KeyError), path.open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                if (written := path.stat().st_mtime) < time.time() - KEPT_DAYS * 86_400:
                    path.unlink()
                    continue
                subject = orjson.loads(file.readline())["subject"]
                found.append((written, Unfinished(path.stem, subject, bool(file.read(1)))))
    return [run for _, run in sorted(found, reverse=True)]


class Outbox:
    """The agent's threads add to it, and one thread sends from it."""

    def __init__(self, run_id: str, subject: str, tell: Callable[[str], None], private: Container[str] = ()) -> None:
        """`private` has the ids of the private cases."""
        self.path = folder() / f"{run_id}.jsonl"
        self._heading = orjson.dumps({"subject": subject}) + b"\n"
        # Each with its size as JSON.
        self._steps = deque[tuple[Step, int]]()
        self._lock = threading.Lock()
        self._tell, self._private = tell, private
        self._file: BinaryIO | None = None

    def __enter__(self) -> Self:
        with self._writing():
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            file = os.fdopen(os.open(self.path, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o600), "r+b")
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                file.close()
                raise Conflict("Another process on this machine is working on that run.") from None
            self._file = file
            self._read(file)
        return self

    def __exit__(self, *_: object) -> None:
        if self._file:
            self._file.close()

    def __len__(self) -> int:
        return len(self._steps)

    @property
    def is_on_disk(self) -> bool:
        return self._file is not None

    def trials(self) -> set[tuple[str, int]]:
        with self._lock:
            return {(step["gold_item_id"], step["trial"]) for step, _ in self._steps}

    def add(self, step: Step) -> None:
        line = orjson.dumps(step) + b"\n"
        with self._lock:
            self._steps.append((step, len(line)))
            if step["gold_item_id"] not in self._private:
                self._append(line)

    def next_batch(self, most: int = limits.STEPS_AT_ONCE) -> list[Step]:
        """They stay in the outbox until they are acknowledged."""
        batch: list[Step] = []
        size = 0
        with self._lock:
            for step, step_size in self._steps:
                if len(batch) == most or (batch and size + step_size > _BATCH_BYTES):
                    break
                batch.append(step)
                size += step_size
        return batch

    def acknowledge(self, batch: list[Step]) -> None:
        """The file is emptied once all are acknowledged. Until then, sending one again does no harm."""
        with self._lock, self._writing():
            for _ in batch:
                self._steps.popleft()
            if batch and self._file and not self._steps:
                self._file.truncate(len(self._heading))

    def discard(self) -> None:
        with self._lock, self._writing():
            self._steps.clear()
            self.path.unlink(missing_ok=True)

    def _read(self, file: BinaryIO) -> None:
        """A crash may have left the last line incomplete."""
        heading = file.readline()
        end = len(heading) if heading.endswith(b"\n") else 0
        with contextlib.suppress(ValueError):
            while (line := file.readline()).endswith(b"\n"):
                self._steps.append((orjson.loads(line), len(line)))
                end += len(line)
        file.truncate(end)
        if not end:
            self._append(self._heading)

    def _append(self, line: bytes) -> None:
        with self._writing():
            if self._file:
                self._file.write(line)
                self._file.flush()

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        """A full or read-only disk does not stop the run."""
        try:
            yield
        except OSError as error:
            if self._file:
                with contextlib.suppress(OSError):
                    self._file.close()
            self._file = None
            self._tell(
                f"Unsent answers are kept in memory only, since {self.path} cannot be written: {error.strerror}."
            )
