"""The file under .versalist/ to which an evaluation adds each trial as it ends."""

import os
import uuid
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, BinaryIO, Self

import orjson

from versalist.client.local.store import RECORDS, keep_out_of_commits


class Journal:
    """A full or read-only disk does not stop the run. `path` is then None."""

    def __init__(self, name: str, tell: Callable[[str], None]) -> None:
        self.id = uuid.uuid4().hex
        self.path: Path | None = RECORDS.absolute() / f"{name}-{datetime.now(UTC):%Y%m%d-%H%M%S}-{self.id[:6]}.jsonl"
        self._tell = tell
        self._file: BinaryIO | None = None

    def __enter__(self) -> Self:
        assert self.path
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            keep_out_of_commits()
            self._file = os.fdopen(os.open(self.path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb")
        except OSError as error:
            self._give_up(error)
        return self

    def __exit__(self, *_: object) -> None:
        if self._file:
            with suppress(OSError):
                self._file.close()
        self._file = None

    def write(self, line: Any) -> None:
        if self._file:
            try:
                self._file.write(orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE))
                self._file.flush()
            except OSError as error:
                self._give_up(error)

    def _give_up(self, error: OSError) -> None:
        self.__exit__()
        self._tell(f"Results are kept in memory only, since {self.path} cannot be written: {error.strerror}.")
        self.path = None
