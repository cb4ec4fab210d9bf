import signal
import threading
from typing import Any


class Interruption:
    """Catches termination signals and sets `stop`, so that subprocesses can be stopped before the program exits."""

    def __init__(self) -> None:
        self.stop = threading.Event()
        self.exit_code: int | None = None

    def __enter__(self) -> "Interruption":
        numbers = [signal.SIGINT, signal.SIGTERM, signal.SIGQUIT]
        # Under nohup SIGHUP is ignored, and must stay so.
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
            numbers.append(signal.SIGHUP)
        self._earlier_handlers = {number: signal.signal(number, self._receive) for number in numbers}
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._earlier_handlers.items():
            signal.signal(number, handler)

    def _receive(self, number: int, _frame: Any) -> None:
        if self.exit_code is None:
            self.exit_code = 128 + number
            self.stop.set()
