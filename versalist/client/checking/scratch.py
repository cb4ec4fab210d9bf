"""A check's temporary folder. Its lock tells a running check's from one that a kill left behind."""

import fcntl
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from versalist.client.checking.repository import GitFailed, Repository, git

PREFIX = "versalist-check-"


def marker_of(scratch: Path) -> dict[str, str]:
    """A variable that each of the check's agents inherits, by which any that outlive it are found."""
    return {f"VERSALIST_CHECK_{scratch.name.removeprefix(PREFIX).upper()}": "1"}


@contextmanager
def scratch_folder(repository: Repository | None) -> Iterator[Path]:
    made = Path(tempfile.mkdtemp()).resolve()
    scratch, lock = made.with_name(PREFIX + os.urandom(8).hex()), os.open(made, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        # It gets its name once it is locked, so that no other check takes it for abandoned.
        yield made.rename(scratch)
    finally:
        _remove(scratch, repository)
        os.close(lock)


def remove_abandoned(repository: Repository | None) -> None:
    listed = {path.parent for path in _worktrees(repository) if path.parent.name.startswith(PREFIX)}
    for scratch in listed | set(Path(tempfile.gettempdir()).resolve().glob(f"{PREFIX}{'[0-9a-f]' * 16}")):
        if not os.path.lexists(scratch):
            _remove(scratch, repository)
            continue
        with suppress(OSError):
            lock = os.open(scratch, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if os.fstat(lock).st_uid == os.getuid():
                    _end_processes(scratch)
                    _remove(scratch, repository)
            finally:
                os.close(lock)


def _worktrees(repository: Repository | None) -> list[Path]:
    lines = git(repository.root, "worktree", "list", "--porcelain").splitlines() if repository else []
    return [Path(line.removeprefix("worktree ")) for line in lines if line.startswith("worktree ")]


def _end_processes(scratch: Path) -> None:
    [marker] = marker_of(scratch)
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if marker in process.environ():
                process.kill()


def _remove(scratch: Path, repository: Repository | None) -> None:
    shutil.rmtree(scratch, ignore_errors=True)
    # Some tools, such as Go's, make folders that cannot be written to.
    for folder, _, _ in os.walk(scratch):
        with suppress(OSError):
            Path(folder).chmod(stat.S_IRWXU)
    shutil.rmtree(scratch, ignore_errors=True)
    # `git worktree prune` would also forget the user's own, such as one on a disk that is not mounted.
    with suppress(GitFailed):
        for path in _worktrees(repository):
            if repository and path.parent == scratch:
                git(repository.root, "worktree", "remove", "--force", "--force", path)
