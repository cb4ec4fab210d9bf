"""What a change does to the files beside SKILL.md, for its page."""

from typing import NamedTuple

from catalog.skills.files import read_files
from common.web.diffs import Piece, folded, line_diff
from governance.amendments import changed_files
from governance.models import Amendment
from versalist.formats.skills.bundles import BundleFile, text_of

# For all the files of one page.
_LINES_COMPARED = 5_000
_BYTES_COMPARED = 500_000


class FileDiff(NamedTuple):
    path: str
    change: str
    lines: list[Piece]
    note: str


def file_diffs(amendment: Amendment) -> list[FileDiff]:
    if not (changed := changed_files(amendment)):
        return []
    versions = (amendment.base_version, amendment.proposed_version)
    before, after = ({file.path: file for file in read_files(version)} for version in versions)
    diffs, lines_left, bytes_left = [], _LINES_COMPARED, _BYTES_COMPARED
    for path, change in changed.items():
        old, new = (files.get(path, BundleFile(path, b"")) for files in (before, after))
        notes, lines = [], []
        if change != "removed" and old.executable != new.executable:
            notes.append("Executable." if new.executable else "No longer executable.")
        old_text, new_text, size = text_of(old.data), text_of(new.data), len(old.data) + len(new.data)
        if old_text is None or new_text is None:
            notes.append("A binary file.")
        elif size > bytes_left or (count := len(old_text.splitlines()) + len(new_text.splitlines())) > lines_left:
            notes.append("Too long to show here. Download the version to read it.")
        elif old_text != new_text:
            lines, lines_left, bytes_left = folded(line_diff(old_text, new_text)), lines_left - count, bytes_left - size
        diffs.append(FileDiff(path, change, lines, " ".join(notes)))
    return diffs
