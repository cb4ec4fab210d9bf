"""Runs a shell command with a timeout, and kills every process that it started. Thread-safe."""

import os
import secrets
import selectors
import signal
import subprocess
import threading
import time
from collections.abc import Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import IO, Any

import psutil

# Between SIGTERM and SIGKILL.
GRACE_SECONDS = 2.0
# Only `stop` is polled. An exit and the deadline are noticed at once.
_STOP_CHECK_SECONDS = 0.05
# A process id is assumed not to be reused within this time.
_NO_PID_REUSE_SECONDS = 1.0
# One read of this size empties a pipe.
_PIPE_BYTES = 1024 * 1024


class Ending(StrEnum):
    EXITED = "exited"
    TIMED_OUT = "timed_out"
    STOPPED = "stopped"


@dataclass(frozen=True)
class Finished:
    ending: Ending
    # None unless the command ended by itself. Death by signal N is 128 + N, as in a shell.
    exit_code: int | None
    duration_ms: int


def run_shell(
    command: str,
    *,
    stdin: IO[bytes] | None = None,
    stdout: IO[bytes],
    stderr: IO[bytes],
    env: Mapping[str, str] | None = None,
    folder: Path | None = None,
    timeout: float,
    stop: threading.Event | None = None,
) -> Finished:
    """`stdin` needs a file descriptor; `stdout` and `stderr` need only `write` and `flush`.

    `env` replaces the whole environment. If a `write` raises, the command is killed and the error is re-raised.
    """
    tree = ProcessTree()
    started = time.monotonic()
    # Use pipes, not the files themselves: `echo > /dev/stderr` would truncate a file.
    with (
        _Copier() as copier,
        subprocess.Popen(
            command,
            shell=True,
            cwd=folder,
            stdin=subprocess.DEVNULL if stdin is None else stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env={**(os.environ if env is None else env), tree.marker: "1"},
            start_new_session=True,
        ) as shell,
        ThreadPoolExecutor(2) as threads,
    ):
        try:
            copying = threads.submit(copier.copy, [(shell.stdout, stdout), (shell.stderr, stderr)])
            ending = _wait_for_any([threads.submit(shell.wait), copying], started + timeout, stop)
            duration_ms = round(1000 * (time.monotonic() - started))
        finally:
            try:
                tree.end(session=shell.pid)
            finally:
                copier.finish()
    copying.result()
    exit_code = shell.returncode if shell.returncode >= 0 else 128 - shell.returncode
    return Finished(ending, exit_code if ending is Ending.EXITED else None, duration_ms)


def _wait_for_any(tasks: list[Future[Any]], deadline: float, stop: threading.Event | None) -> Ending:
    while (remaining := deadline - time.monotonic()) > 0:
        if stop and stop.is_set():
            return Ending.STOPPED
        if wait(tasks, min(remaining, _STOP_CHECK_SECONDS), FIRST_COMPLETED).done:
            return Ending.EXITED
    return Ending.TIMED_OUT


class _Copier:
    """Copies pipes to files until `finish` is called. It does not wait for EOF: a daemon may keep a pipe open."""

    def __enter__(self) -> "_Copier":
        self._finished, self._finish = os.pipe()
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self._finished)
        os.close(self._finish)

    def finish(self) -> None:
        os.write(self._finish, b".")

    def copy(self, routes: list[tuple[Any, IO[bytes]]]) -> None:
        with selectors.PollSelector() as selector:
            selector.register(self._finished, selectors.EVENT_READ)
            for pipe, file in routes:
                selector.register(pipe, selectors.EVENT_READ, file)
            while self._finished in selector.get_map():
                self._copy_ready(selector, timeout=None)
            self._copy_ready(selector, timeout=0)

    def _copy_ready(self, selector: selectors.BaseSelector, timeout: float | None) -> None:
        for ready, _ in selector.select(timeout):
            if ready.fd != self._finished and (chunk := os.read(ready.fd, _PIPE_BYTES)):
                ready.data.write(chunk)
                ready.data.flush()
            else:
                selector.unregister(ready.fd)


class ProcessTree:
    """A command's processes: those in its session, those that inherited its marker variable, and their descendants."""

    def __init__(self) -> None:
        # The variable's name is unique, not its value, so that a nested command inherits both markers.
        self.marker = f"VERSALIST_PROCESS_{secrets.token_hex(8).upper()}"
        self._older_pids = set(psutil.pids())
        self._listed_at = time.monotonic()
        self._members: set[psutil.Process] = set()

    def end(self, *, session: int) -> None:
        if not self._find(session):
            return
        try:
            self._send(signal.SIGTERM)
            deadline = time.monotonic() + GRACE_SECONDS
            while any(map(_is_alive, self._members)) and time.monotonic() < deadline:
                time.sleep(0.005)
        finally:
            # Bounded, because another user's process can't be killed.
            deadline = time.monotonic() + GRACE_SECONDS
            while self._find(session) and time.monotonic() < deadline:
                # A signal to the group also reaches whatever was forked since the search.
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(session, signal.SIGKILL)
                self._send(signal.SIGKILL)
                time.sleep(0.005)

    def _send(self, number: signal.Signals) -> None:
        # Parents first: a shell whose child dies before the shell is signalled would carry on, and skip its trap.
        for member in sorted(self._members, key=lambda member: member.pid):
            with suppress(psutil.Error):
                member.send_signal(number)

    def _find(self, session: int) -> bool:
        # For a short command, skip the processes that existed before it started.
        is_short = time.monotonic() - self._listed_at < _NO_PID_REUSE_SECONDS
        seen = set(self._older_pids) if is_short else set()
        found = list(filter(_is_alive, self._members))
        children: dict[int, list[psutil.Process]] = {}
        # List several times, because a daemon can fork and exit while one list is being read.
        for _ in range(4):
            unseen = set(psutil.pids()) - seen
            seen |= unseen
            for pid in unseen:
                with suppress(psutil.Error, OSError):
                    process = psutil.Process(pid)
                    if process.status() == psutil.STATUS_ZOMBIE:
                        continue
                    children.setdefault(process.ppid(), []).append(process)
                    if os.getsid(pid) == session or self._has_marker(process):
                        found.append(process)
        for process in found:
            found.extend(children.pop(process.pid, []))
        # Keep processes that have exited since: they may have forked first, so the caller must search again.
        self._members = set(found)
        return bool(self._members)

    def _has_marker(self, process: psutil.Process) -> bool:
        # The environment reads as empty in the middle of an exec. Session 0 holds the kernel's threads.
        for pause in (0.001, 0.004, 0.015):
            if (environment := process.environ()) or os.getsid(process.pid) == 0 or not _is_alive(process):
                return self.marker in environment
            time.sleep(pause)
        return self.marker in process.environ()


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
