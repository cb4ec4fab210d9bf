"""What git says of a folder. With no git, no repository or no commit, that is None."""

import subprocess
from pathlib import Path

_TIMEOUT_SECONDS = 20
# What running an agent leaves behind is no change to it. These pathspecs cover the whole repository from any folder.
CODE_PATHS = (":/", *(f":(top,exclude,glob)**/{name}" for name in (".versalist/**", "__pycache__/**", "*.py[co]")))


def revision(folder: Path | None = None) -> str | None:
    return _git(folder, "rev-parse", "--verify", "HEAD")


def branch(folder: Path | None = None) -> str | None:
    """None too where the checkout is detached."""
    return _git(folder, "branch", "--show-current") or None


def is_dirty(folder: Path | None = None) -> bool | None:
    changes = _git(folder, "status", "--porcelain", "--untracked-files=normal", "--", *CODE_PATHS)
    return None if changes is None else bool(changes)


def _git(folder: Path | None, *arguments: str) -> str | None:
    """Returns stdout, or None if Git is missing, fails or times out."""
    try:
        return subprocess.run(
            ["git", "--no-optional-locks", *arguments],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_TIMEOUT_SECONDS,
            check=True,
        ).stdout.strip()
    except (OSError, subprocess.SubprocessError):
        return None
