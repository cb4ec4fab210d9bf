"""Zip files, whose declared sizes are not trusted."""

import copy
import io
import shutil
import struct
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from versalist import limits
from versalist.errors import Invalid, TooLarge
from versalist.utils.text import quoted

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

ZIP_ZSTANDARD = 93
_ENTRY_MARK = b"PK\x01\x02"
_SHORTEST_ENTRY = 46
_ZIP_ERRORS = (BadZipFile, EOFError, NotImplementedError, UnicodeDecodeError, struct.error, zlib.error, zstd.ZstdError)


class UnpackBudget:
    """The bytes that an archive, with the archives inside it, may still unpack to."""

    def __init__(self) -> None:
        self._left = limits.UNPACKED_BYTES

    def check(self, size: int) -> None:
        if size > self._left:
            raise TooLarge(f"The archive unpacks to more than {limits.UNPACKED_BYTES / 1024**3:g} GB.")

    def spend(self, size: int) -> None:
        self.check(size)
        self._left -= size


class Archive:
    def __init__(self, zip_file: ZipFile, budget: UnpackBudget) -> None:
        self._zip, self._budget = zip_file, budget
        # A later entry replaces an earlier one of the same name.
        self.members = {member.filename: member for member in zip_file.infolist() if not member.filename.endswith("/")}
        budget.check(sum(member.file_size for member in self.members.values()))

    def open(self, name: str) -> IO[bytes]:
        member = self.members[name]
        if member.flag_bits & 1:
            raise Invalid("The archive is protected by a password.")
        if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED, ZIP_ZSTANDARD):
            raise Invalid(f"Zip compression method {member.compress_type} is not read. Use Deflate or Zstandard.")
        if member.header_offset < 0:
            raise BadZipFile("an entry lies before the start of the file")
        return io.BufferedReader(_CountedMember(self._decompressed(member), member, self._budget))

    def unpack(self, folder: Path) -> None:
        if len(self.members) > limits.UNPACKED_FILES:
            raise TooLarge(f"The archive holds more than {limits.UNPACKED_FILES:,} files.")
        for name in self.members:
            inner = PurePosixPath(name.replace("\\", "/"))
            if inner.is_absolute() or ".." in inner.parts or PureWindowsPath(name).drive:
                raise Invalid(f"The archive's entry {quoted(name)} points outside the archive.")
            if len(inner.parts) > limits.FOLDER_DEPTH:
                raise Invalid(f"The archive's folders are nested more than {limits.FOLDER_DEPTH} deep.")
            if name.endswith("\\"):
                continue
            (folder / inner).parent.mkdir(parents=True, exist_ok=True)
            with self.open(name) as source, (folder / inner).open("wb") as target:
                shutil.copyfileobj(source, target)

    def _decompressed(self, member: ZipInfo) -> Any:
        if member.compress_type != ZIP_ZSTANDARD:
            return self._zip.open(member)
        # Decompress with ZstdFile: unlike zipfile, it bounds each read and handles several frames.
        raw = copy.copy(member)
        raw.compress_type, raw.file_size = ZIP_STORED, member.compress_size
        del raw.CRC
        return zstd.ZstdFile(self._zip.open(raw))


class _CountedMember(io.RawIOBase):
    def __init__(self, source: IO[bytes], member: ZipInfo, budget: UnpackBudget) -> None:
        self._source, self._member, self._budget = source, member, budget
        self._size = self._checksum = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._source.read(len(buffer))
        self._budget.spend(len(data))
        self._size += len(data)
        self._checksum = zlib.crc32(data, self._checksum)
        if self._size > self._member.file_size or (not data and self._checksum != self._member.CRC):
            raise BadZipFile("an entry does not match its declared size or checksum")
        buffer[: len(data)] = data
        return len(data)

    def close(self) -> None:
        self._source.close()
        super().close()


@contextmanager
def open_archive(path: Path, budget: UnpackBudget) -> Iterator[Archive]:
    _check_entry_count(path)
    try:
        with ZipFile(path) as zip_file:
            yield Archive(zip_file, budget)
    except _ZIP_ERRORS as error:
        raise Invalid(f"The archive is damaged or cut short: {quoted(str(error) or 'it ends early')}.") from None


def _check_entry_count(path: Path) -> None:
    """Counts entries before opening: zipfile builds an object for each, whatever count the archive declares."""
    if path.stat().st_size <= _SHORTEST_ENTRY * limits.ARCHIVE_ENTRIES:
        return
    entries, block = 0, b""
    with path.open("rb") as source:
        while more := source.read(limits.MB):
            block = block[1 - len(_ENTRY_MARK) :] + more
            entries += block.count(_ENTRY_MARK)
    if entries > limits.ARCHIVE_ENTRIES:
        raise TooLarge(f"The archive has more than {limits.ARCHIVE_ENTRIES:,} entries.")
