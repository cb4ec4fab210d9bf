"""Size checks and decoding for a user's file."""

import io
from collections.abc import Iterator

from versalist import limits
from versalist.errors import Invalid, TooLarge


def check_file_size(size: int) -> None:
    if size > limits.UPLOAD_BYTES:
        raise TooLarge(f"The file is larger than {limits.UPLOAD_BYTES // limits.MB} MB.")


def decode(data: bytes) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise Invalid(f"Line {line} is not UTF-8 text. Save the file as UTF-8 (in Excel: “CSV UTF-8”).") from None


def lines_in(text: str) -> Iterator[str]:
    """Yields lines with any kind of line ending. Not a StringIO, which takes four bytes for each character."""
    return io.TextIOWrapper(io.BytesIO(text.encode()), encoding="utf-8")
