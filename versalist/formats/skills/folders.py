"""Reads a skill from a local folder, with the origin file that records which version it came from."""

import json
import os
import stat
from dataclasses import dataclass, field
from pathlib import Path

from versalist import limits
from versalist.errors import Invalid, TooLarge
from versalist.formats.skills.bundles import (
    CACHES,
    INSTRUCTIONS,
    BundleFile,
    Fingerprint,
    check_files,
    check_paths,
    check_sizes,
    fingerprints,
    text_of,
    with_instructions,
)
from versalist.formats.skills.ignored import IgnoreRules

ORIGIN_FILE = ".vskill.json"


@dataclass(frozen=True)
class Origin:
    """The version that the folder was last pulled from or pushed as. `files` includes SKILL.md."""

    server: str
    id: str
    slug: str
    version: int
    version_id: str
    files: dict[str, Fingerprint]

    def to_text(self) -> str:
        files = {path: each._asdict() for path, each in sorted(self.files.items())}
        return json.dumps({**vars(self), "files": files}, indent=2) + "\n"


@dataclass
class Folder:
    content: str = ""
    files: list[BundleFile] = field(default_factory=list)
    # Each path that is no part of the skill, with the reason.
    skipped: dict[str, str] = field(default_factory=dict)

    @property
    def fingerprints(self) -> dict[str, Fingerprint]:
        return fingerprints(with_instructions(self.content, self.files))


def read_origin(root: Path) -> Origin | None:
    path = root / ORIGIN_FILE
    if not os.path.lexists(path):
        return None
    try:
        saved = json.loads(read_file(root, ORIGIN_FILE).data)
        files = {name: Fingerprint(**each) for name, each in saved["files"].items()}
        # The origin file may come from a cloned repository, and a pull may delete the paths that it lists.
        check_paths(files)
        names = {name: str(saved[name]) for name in ("server", "id", "slug", "version_id")}
        return Origin(**names, version=int(saved["version"]), files=files)
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError, Invalid):
        raise Invalid(f"{path} is damaged. Delete it and pull again.") from None


def read_file(root: Path, path: str) -> BundleFile:
    """Reads at most one byte past the limit for a file."""
    mode = (root / path).lstat().st_mode
    if not stat.S_ISREG(mode):
        raise Invalid(f"{root / path} is not a plain file. Symbolic links are not followed.")
    with os.fdopen(os.open(root / path, os.O_RDONLY | os.O_NOFOLLOW), "rb") as file:
        data = file.read(limits.SKILL_FILE_BYTES + 1)
    return BundleFile(path, data, bool(mode & stat.S_IXUSR) and path != INSTRUCTIONS)


def instructions_in(data: bytes) -> str:
    if len(data) > limits.TEXT_BYTES:
        raise TooLarge(f"{INSTRUCTIONS} is larger than 1 MB.")
    if (content := text_of(data)) is None:
        raise Invalid(f"{INSTRUCTIONS} is not UTF-8 text.")
    return content


def read_folder(root: Path) -> Folder:
    if not os.path.lexists(root / INSTRUCTIONS):
        raise Invalid(f"There is no {INSTRUCTIONS} in {root.absolute()}. Name a skill's folder.")
    folder = Folder(instructions_in(read_file(root, INSTRUCTIONS).data))
    sizes: list[tuple[str, int]] = []
    top = root.resolve()
    waiting = [(top, IgnoreRules.above(top))]
    while waiting:
        place, outer_rules = waiting.pop()
        rules = outer_rules.entering(place)
        for entry in sorted(place.iterdir()):
            path, status = entry.relative_to(top).as_posix(), entry.lstat()
            if path in (INSTRUCTIONS, ORIGIN_FILE):
                continue
            if reason := _reason_to_skip(entry.name, status.st_mode):
                folder.skipped[path] = reason
            elif file := rules.file_naming(entry, is_folder=stat.S_ISDIR(status.st_mode)):
                folder.skipped[path] = f"named in {file}"
            elif stat.S_ISDIR(status.st_mode):
                waiting.append((entry, rules))
            else:
                sizes.append((path, status.st_size))
                check_sizes(sizes)
    folder.files = [read_file(root, path) for path, _ in sorted(sizes)]
    check_files(folder.files)
    return folder


def _reason_to_skip(name: str, mode: int) -> str | None:
    if name.startswith("."):
        return "dot-file"
    if stat.S_ISLNK(mode):
        return "symbolic link"
    if stat.S_ISDIR(mode):
        return "cache" if name in CACHES else None
    return None if stat.S_ISREG(mode) else "not a plain file"


def changes(before: dict[str, Fingerprint], after: dict[str, Fingerprint]) -> dict[str, str]:
    return {
        path: "added" if path not in before else "removed" if path not in after else "changed"
        for path in sorted(before.keys() | after.keys())
        if before.get(path) != after.get(path)
    }
