"""Samples stored as a folder: sample.json, plus messages, events and attachments in numbered chunks."""

import re
from collections.abc import Callable, Iterable
from typing import Any

from pydantic import Field

from versalist.errors import Invalid
from versalist.formats.importers.archives import Archive
from versalist.formats.importers.inspect_ai.samples import read_attachment
from versalist.formats.importers.inspect_ai.schema import Message, Sample
from versalist.formats.importers.inspect_ai.transcript import read_events
from versalist.formats.importers.json_stream import JsonStream, whole_document
from versalist.formats.importers.shapes import each

_PART = re.compile(r"(samples/.*_epoch_\d+)/(sample|metadata|skeleton|\w+/\w+)\.json")
# A chunk is named by the index of its first item.
_CHUNK = re.compile(r"(\w+)/([0-9]{1,12})")


class _Shell(Sample):
    # The conversation, as half-open ranges of the stored messages.
    message_refs: list[tuple[int, int]] = Field(default_factory=list)


class ChunkedSamples:
    def __init__(self, archive: Archive, names: Iterable[str]) -> None:
        self._archive = archive
        self.parts: set[str] = set()
        self._chunks: dict[tuple[str, str], dict[int, str]] = {}
        folders: dict[str, None] = {}
        for found in filter(None, map(_PART.fullmatch, names)):
            self.parts.add(found[0])
            folders[found[1]] = None
            if chunk := _CHUNK.fullmatch(found[2]):
                self._chunks.setdefault((found[1], chunk[1]), {})[int(chunk[2])] = found[0]
        self.folders = list(folders)

    def read(self, folder: str) -> Sample:
        if f"{folder}/sample.json" not in self.parts:
            raise Invalid("Its sample.json is missing.")
        with whole_document(self._archive.open(f"{folder}/sample.json")) as stream:
            shell = _Shell.read_by_field(stream)
        stored = self._sequence(folder, "messages", each(Message.read))
        attachments = self._sequence(folder, "attachments", each(read_attachment))
        return shell.model_copy(
            update={
                "messages": _conversation(shell.message_refs, stored),
                "events": self._sequence(folder, "events", read_events, keeps_all=False),
                "attachments": {str(index): text for index, text in enumerate(attachments)},
            }
        )

    def _sequence(
        self, folder: str, kind: str, read_chunk: Callable[[JsonStream], Any], *, keeps_all: bool = True
    ) -> list[Any]:
        items: list[Any] = []
        for start, name in sorted(self._chunks.get((folder, kind), {}).items()):
            with whole_document(self._archive.open(name)) as stream:
                if stream.peek() != "[" or (keeps_all and start != len(items)):
                    raise Invalid(f"A chunk of its {kind} is missing, or is not a list.")
                items += read_chunk(stream)
        return items


def _conversation(ranges: list[tuple[int, int]], stored: list[Message]) -> list[Message]:
    if not all(0 <= start <= stop <= len(stored) for start, stop in ranges):
        raise Invalid("It refers to messages that the log does not hold.")
    # A repeated message is stored once. Repeated ranges must not let a small file grow without bound.
    if sum(stop - start for start, stop in ranges) > len(ranges) + 2 * len(stored):
        raise Invalid("It repeats its messages more often than a conversation does.")
    return [message for start, stop in ranges for message in stored[start:stop]]
