import csv
import io
import re
from collections.abc import Iterable, Iterator

_CHUNK_CHARACTERS = 64 * 1024
_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")
_PLAIN_NUMBER = re.compile(r"-\d+(\.\d+)?")


def csv_chunks(rows: Iterable[Iterable[object]]) -> Iterator[str]:
    buffer = io.StringIO()
    # The byte-order mark makes Excel read UTF-8.
    buffer.write("\ufeff")
    writer = csv.writer(buffer)
    for row in rows:
        writer.writerow(map(safe_cell, row))
        if buffer.tell() > _CHUNK_CHARACTERS:
            yield buffer.getvalue()
            buffer.seek(0)
            buffer.truncate()
    yield buffer.getvalue()


def safe_cell(value: object) -> object:
    """A spreadsheet would run text that starts like a formula. An apostrophe keeps it text."""
    if isinstance(value, str) and _FORMULA.match(value) and not _PLAIN_NUMBER.fullmatch(value):
        return f"'{value}"
    return value
