"""Reads a skill's folder from a zip, such as the one that its page offers for download."""

import shutil
import stat
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO

from versalist.errors import Invalid
from versalist.formats.importers.archives import Archive, UnpackBudget, open_archive
from versalist.formats.skills.bundles import CACHES, INSTRUCTIONS, BundleFile, check_files, check_sizes
from versalist.formats.skills.folders import Folder, instructions_in

# macOS adds this to every zip that it makes.
_NO_PART = {*CACHES, "__MACOSX"}


def read_zip(source: IO[bytes]) -> Folder:
    """Leaves out dot-files, caches and symbolic links, as a push does."""
    with NamedTemporaryFile() as copy:
        shutil.copyfileobj(source, copy)
        copy.flush()
        with open_archive(Path(copy.name), UnpackBudget()) as archive:
            return _read(archive)


def _read(archive: Archive) -> Folder:
    modes = {name: member.external_attr >> 16 for name, member in archive.members.items()}
    names = [name for name, mode in modes.items() if not (_is_left_out(name) or stat.S_ISLNK(mode))]
    top = _top_folder(names)
    others = {name.removeprefix(top): name for name in names if name != top + INSTRUCTIONS}
    check_sizes([(path, archive.members[name].file_size) for path, name in others.items()])
    check_sizes([(INSTRUCTIONS, archive.members[top + INSTRUCTIONS].file_size)])

    def data_of(name: str) -> bytes:
        with archive.open(name) as member:
            return member.read()

    files = [BundleFile(path, data_of(name), bool(modes[name] & stat.S_IXUSR)) for path, name in others.items()]
    check_files(files)
    return Folder(instructions_in(data_of(top + INSTRUCTIONS)), files)


def _is_left_out(name: str) -> bool:
    *folders, _ = parts = name.split("/")
    is_hidden = any(part.startswith(".") and part not in (".", "..") for part in parts)
    return is_hidden or not _NO_PART.isdisjoint(folders)


def _top_folder(names: list[str]) -> str:
    """With its slash, or empty if the files are at the top."""
    if INSTRUCTIONS in names:
        return ""
    tops = {name.partition("/")[0] + "/" for name in names}
    if len(tops) != 1 or (top := tops.pop()) + INSTRUCTIONS not in names:
        raise Invalid(f"The zip must hold one skill's folder, with its {INSTRUCTIONS}.")
    return top
