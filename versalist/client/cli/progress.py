import sys


def show_progress(text: str) -> None:
    """Rewrites one line of the terminal in place. Empty text clears the line."""
    if sys.stderr.isatty():
        sys.stderr.write(f"\r\x1b[K{''.join(filter(str.isprintable, text))[:78]}")
        sys.stderr.flush()


def show_count(done: int, total: int, noun: str) -> None:
    filled = 30 * done // max(total, 1)
    show_progress(f"[{'#' * filled}{'.' * (30 - filled)}] {done:,} of {total:,} {noun}")
