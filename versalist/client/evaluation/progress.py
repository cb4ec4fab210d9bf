"""Shows how far an evaluation is, in a terminal or a notebook."""

import sys
import time
from html import escape
from typing import Any

from versalist.client.cli.output import say
from versalist.client.cli.progress import show_count, show_progress

_SECONDS_BETWEEN = 0.1


def _notebook_display() -> Any:
    """IPython's `display`, if this is a notebook's kernel."""
    ipython = sys.modules.get("IPython")
    return ipython.display.display if ipython and hasattr(ipython.get_ipython(), "kernel") else None


class Progress:
    def __init__(self, *, quiet: bool) -> None:
        self._quiet, self._shown_at = quiet, 0.0
        self._display = None if quiet else _notebook_display()
        self._handle: Any = None

    def begin(self) -> None:
        if self._display:
            self._handle = self._display({"text/plain": ""}, raw=True, display_id=True)

    def show(self, done: int, total: int) -> None:
        if self._quiet or (done < total and time.monotonic() - self._shown_at < _SECONDS_BETWEEN):
            return
        self._shown_at = time.monotonic()
        if self._handle:
            text = f"{done:,} of {total:,} trials"
            self._update(text, f'<progress value="{done}" max="{total}"></progress> {escape(text)}')
        else:
            show_count(done, total, "trials")

    def tell(self, text: str) -> None:
        if not self._quiet:
            self.warn(text)

    def warn(self, text: str) -> None:
        show_progress("")
        say(text, sys.stderr)

    def end(self, text: str, html: str) -> None:
        """Puts the summary in the bar's place."""
        if self._handle:
            self._update(text, html)
        else:
            self.tell(text)

    def _update(self, text: str, html: str) -> None:
        self._handle.update({"text/plain": text, "text/html": html}, raw=True)
