import subprocess

_TIMEOUT_SECONDS = 20


def revision() -> str | None:
    return _git("rev-parse", "--verify", "HEAD")


def is_dirty() -> bool | None:
    changes = _git("status", "--porcelain")
    return None if changes is None else bool(changes)


def _git(*arguments: str) -> str | None:
    """Returns stdout, or None if Git is missing, fails or times out."""
    try:
        return subprocess.run(
            ["git", "--no-optional-locks", *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_TIMEOUT_SECONDS,
            check=True,
        ).stdout.strip()
    except (OSError, subprocess.SubprocessError):
        return None
