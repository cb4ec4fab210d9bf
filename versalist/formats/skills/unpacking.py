"""Updates a folder to a skill's version atomically, without writing outside it or overwriting local edits."""

import os
import shutil
import signal
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from versalist.errors import Conflict
from versalist.formats.skills.bundles import BundleFile, Fingerprint, check_paths, folded
from versalist.formats.skills.folders import ORIGIN_FILE, Origin, read_file, read_origin
from versalist.utils.text import shorten

LOCAL_CHANGES = "LOCAL_CHANGES"
STAGE_PREFIX = ".vskill-"


@dataclass
class Plan:
    written: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    # Edited locally, and unchanged between the two versions.
    kept: list[str] = field(default_factory=list)


def unpack(root: Path, files: list[BundleFile], origin: Origin) -> Plan:
    """`files` includes SKILL.md, and `origin` describes them."""
    check_paths(file.path for file in files)
    if root.is_symlink():
        raise Conflict(f"{root} is a symbolic link. Name the folder that it leads to.", code=LOCAL_CHANGES)
    earlier = read_origin(root)
    if earlier and earlier.id != origin.id:
        message = f"{root} holds another skill, {earlier.slug} from {earlier.server}. Choose a folder with --dir."
        raise Conflict(message, code=LOCAL_CHANGES)
    old = earlier.files if earlier else {}
    plan = _plan(root, old, origin.files)
    if plan.written or plan.removed or earlier != origin:
        # Write the origin file last: after a crash the old one remains, and the next pull finishes the update.
        origin_file = BundleFile(ORIGIN_FILE, origin.to_text().encode())
        _apply(
            root,
            [*(file for file in files if file.path in plan.written), origin_file],
            plan.removed,
            old.keys() - origin.files.keys(),
        )
    return plan


def _plan(root: Path, old: dict[str, Fingerprint], new: dict[str, Fingerprint]) -> Plan:
    plan, edited = Plan(), []
    for path in sorted(old.keys() | new.keys()):
        local = _local(root, path)
        if local == new.get(path):
            continue
        if local is None or local == old.get(path):
            (plan.written if path in new else plan.removed).append(path)
        elif old.get(path) == new.get(path):
            plan.kept.append(path)
        else:
            edited.append(path)
    if edited:
        raise Conflict(
            f"Nothing was pulled: it would overwrite local edits to {shorten(', '.join(edited), 300)}. "
            "Move those files away, or pull into another folder with --dir.",
            code=LOCAL_CHANGES,
        )
    return plan


def _local(root: Path, path: str) -> Fingerprint | None:
    """Fingerprints the local file at exactly this path, even on a case-insensitive file system."""
    place = root
    for part in path.split("/"):
        if not place.is_dir() or part not in {entry.name for entry in place.iterdir()}:
            return None
        place /= part
        if place.is_symlink():
            raise Conflict(f"Nothing was pulled: {place} is a symbolic link.", code=LOCAL_CHANGES)
    return None if place.is_dir() else read_file(root, path).fingerprint


def _apply(root: Path, files: list[BundleFile], removed: list[str], dropped: set[str]) -> None:
    with _uninterrupted(), ExitStack() as undo:
        for folder in reversed([root, *root.parents]):
            _make_folder(folder, undo)
        stage = Path(tempfile.mkdtemp(prefix=STAGE_PREFIX, dir=root))
        undo.callback(shutil.rmtree, stage)
        for number, file in enumerate(files):
            _write(stage / f"new-{number}", file)
        for number, path in enumerate(removed):
            aside = (root / path).rename(stage / f"removed-{number}")
            undo.callback(aside.rename, root / path)
        _prune(root, dropped, undo)
        for number, file in enumerate(files):
            target = _prepare_target(root, file.path, undo)
            if target.exists():
                undo.callback(Path(shutil.copy2(target, stage / f"old-{number}")).replace, target)
            else:
                undo.callback(target.unlink, missing_ok=True)
            (stage / f"new-{number}").replace(target)
        undo.pop_all()
        shutil.rmtree(stage, ignore_errors=True)


def _write(path: Path, file: BundleFile) -> None:
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o777 if file.executable else 0o666)
    with os.fdopen(descriptor, "wb") as opened:
        opened.write(file.data)
        opened.flush()
        os.fsync(descriptor)


def _make_folder(folder: Path, undo: ExitStack) -> None:
    if not folder.is_dir():
        folder.mkdir()
        undo.callback(folder.rmdir)


def _prune(root: Path, dropped: set[str], undo: ExitStack) -> None:
    """Removes the folders that the old version's files leave empty, deepest first."""
    for folder in sorted({root / each for path in dropped for each in Path(path).parents[:-1]}, reverse=True):
        with suppress(OSError):
            folder.rmdir()
            undo.callback(folder.mkdir)


def _prepare_target(root: Path, path: str, undo: ExitStack) -> Path:
    place, parts = root, path.split("/")
    for depth, part in enumerate(parts, 1):
        is_folder = depth < len(parts)
        for entry in place.iterdir():
            fits = entry.name == part and entry.is_dir() == is_folder and not entry.is_symlink()
            if folded(entry.name) == folded(part) and not fits:
                raise Conflict(f"Nothing was pulled: {entry} is in the way of {path}.", code=LOCAL_CHANGES)
        place /= part
        if is_folder:
            _make_folder(place, undo)
    return place


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Blocks SIGINT, SIGTERM and SIGHUP, so that the folder is not left half updated."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM, signal.SIGHUP})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
