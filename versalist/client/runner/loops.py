"""The event loop on which async functions run, where their caller gives none."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

_RESPONSE_SECONDS = 1.0
_lock = threading.Lock()
_shared: asyncio.AbstractEventLoop | None = None
_thread: threading.Thread | None = None
_may_be_blocked = False


class _DaemonThreads(ThreadPoolExecutor):
    """Python waits for the usual executor's threads as it exits, so one hung `to_thread` would keep it alive."""

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **named: Any) -> Future[Any]:
        return in_thread(function, *arguments, **named)


def in_thread(function: Callable[..., Any], /, *arguments: Any, **named: Any) -> Future[Any]:
    """The thread does not keep the process from exiting."""
    future = Future[Any]()

    def work() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(function(*arguments, **named))
            except BaseException as error:
                future.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return future


def shared_loop() -> asyncio.AbstractEventLoop:
    """It lasts as long as the process, since an agent's clients are bound to the loop that first used them."""
    global _shared, _thread, _may_be_blocked
    with _lock:
        # A forked process has no such thread, and a caller that is on it would block it.
        is_usable = _thread and _thread.is_alive() and _thread is not threading.current_thread()
        if not (_shared and is_usable) or (_may_be_blocked and not responds(_shared)):
            _shared = asyncio.new_event_loop()
            _shared.set_default_executor(_DaemonThreads())
            _thread = threading.Thread(target=_run, args=[_shared], daemon=True)
            _thread.start()
        _may_be_blocked = False
        return _shared


def doubt_shared_loop() -> None:
    """For when a call is left behind. If it still blocks the loop, the next caller gets a new one."""
    global _may_be_blocked
    _may_be_blocked = True


def leave_loop(blocked: asyncio.AbstractEventLoop) -> None:
    global _shared
    with _lock:
        _shared = None if _shared is blocked else _shared


def _run(loop: asyncio.AbstractEventLoop) -> None:
    asyncio.set_event_loop(loop)
    while True:
        try:
            loop.run_forever()
        except (SystemExit, KeyboardInterrupt):
            # A task that raises one of these stops its loop. Whoever awaits that task still gets it.
            continue


def responds(loop: asyncio.AbstractEventLoop) -> bool:
    """False if a function blocks it."""
    reached = threading.Event()
    loop.call_soon_threadsafe(reached.set)
    return reached.wait(_RESPONSE_SECONDS)


def has_running_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
