"""Starts one sandbox, enforces its limits, and waits until its last process is gone."""

import asyncio
import contextlib
import functools
import marshal
import os
import platform
import signal
import socket
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto
from importlib import resources
from types import CodeType
from typing import Any

from versalist.sandbox import confinement, memory, syscalls

START_SECONDS = 30
STOP_SECONDS = 2
MEMORY_CHECK_SECONDS = 0.2
REPORT_BYTES = 4_000

_BOOTSTRAP = """
import builtins, marshal
def load(code):
    names = {"__name__": "sandbox", "__builtins__": dict(vars(builtins))}
    exec(code, names)
    return names
with open(0, "rb", closefd=False) as worker:
    supervisor, script, job = marshal.loads(marshal.load(worker))
load(script)["main"](load, load(supervisor), job)
"""


class Limit(Enum):
    TIME = auto()
    OUTPUT = auto()
    MEMORY = auto()


@dataclass(slots=True)
class ProcessResult:
    """The harness's first write sets `began` before the program runs, so the program cannot fake a failed start."""

    began: bool = False
    exceeded: Limit | None = None
    exit_code: int | None = None
    duration_ms: float = 0
    stdout: bytes = b""
    stdout_bytes: int = 0
    stderr: bytes = b""
    stderr_bytes: int = 0
    report: bytes = field(default=b"", repr=False)
    cleaned_up: bool = True

    @property
    def last_words(self) -> str:
        """Why a sandbox did not start."""
        return self.stderr.decode(errors="replace").strip().rpartition("\n")[2][:200] or "it gave no sign of life"


async def run(job: dict[str, Any], seconds: float) -> ProcessResult:
    """Raises OSError or Unavailable only if nothing was started."""
    sandbox = Sandbox(seconds)
    try:
        await sandbox.supervise(job)
    finally:
        await sandbox.close()
    return sandbox.result


@functools.cache
def inside(name: str, package: str = "versalist.sandbox.inside") -> CodeType:
    source = resources.files(package).joinpath(f"{name}.py").read_bytes()
    return compile(source, f"<{name}>", "exec", dont_inherit=True, optimize=2)


def _start(channel: socket.socket, forks: bool) -> subprocess.Popen[bytes]:
    reading, writing = os.pipe()
    with os.fdopen(reading, "rb"), os.fdopen(writing, "wb") as rules:
        command = confinement.command(reading, _BOOTSTRAP, forks=forks)
        rules.write(syscalls.seccomp_filter(platform.machine(), user_namespaces=forks))
        rules.close()
        # Not asyncio's subprocesses: they cost a thread each, and can be cancelled half started.
        return subprocess.Popen(
            command,
            stdin=channel.fileno(),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            pass_fds=[reading],
            env={},
            cwd="/",
            start_new_session=True,
        )


class Sandbox:
    """`channel` carries the job in and the report out. Closing it, as when the worker dies, ends the sandbox."""

    def __init__(self, seconds: float = 0, *, forks: bool = False) -> None:
        self.loop = asyncio.get_running_loop()
        self.result = ProcessResult()
        self.seconds = seconds
        self.started = time.monotonic()
        self.deadline = self.started + START_SECONDS
        self.begun = self.loop.create_future()
        self.over = self.loop.create_future()
        self.drained = self.loop.create_future()
        self.channel, far_end = socket.socketpair()
        with far_end:
            try:
                self.process = _start(far_end, forks)
            except BaseException:
                self.channel.close()
                raise
        assert self.process.stdout and self.process.stderr
        self.channel.setblocking(False)
        self.streams = (self.channel, self.process.stdout, self.process.stderr)
        keepers = {
            self.channel.fileno(): self._keep_report,
            self.process.stdout.fileno(): self._keep_stdout,
            self.process.stderr.fileno(): self._keep_stderr,
        }
        self.open_descriptors = set(keepers)
        for descriptor, keep in keepers.items():
            self.loop.add_reader(descriptor, self._read, descriptor, keep)

    async def send(self, script: str, job: dict[str, Any]) -> None:
        confined = {"limits": confinement.RESOURCE_LIMITS, "user": confinement.user_for(self.process.pid)}
        message = marshal.dumps((inside("supervisor"), inside(script), job | confined))
        # A sandbox that fails to start says why on stderr.
        with contextlib.suppress(OSError):
            async with asyncio.timeout(START_SECONDS):
                await self.loop.sock_sendall(self.channel, marshal.dumps(message))

    async def supervise(self, job: dict[str, Any]) -> None:
        await self.send("harness", job)
        while True:
            await asyncio.wait([self.over], timeout=min(MEMORY_CHECK_SECONDS, self.deadline - time.monotonic()))
            if self.over.done():
                return
            if time.monotonic() >= self.deadline:
                self._exceed(Limit.TIME)
            elif self._holds_too_much_memory():
                self._exceed(Limit.MEMORY)

    async def close(self) -> None:
        """bubblewrap exits after process 1, which exits last in the sandbox. So its exit confirms the clean-up."""
        self.result.duration_ms = round((time.monotonic() - self.started) * 1000, 1)
        try:
            with contextlib.suppress(OSError):
                self.channel.shutdown(socket.SHUT_WR)
            if not self.drained.done():
                await asyncio.wait([self.drained], timeout=STOP_SECONDS)
        finally:
            # No await from here on, so that a second cancellation can't skip it.
            if not self.drained.done():
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(self.process.pid, signal.SIGKILL)
            for descriptor in self.open_descriptors:
                self.loop.remove_reader(descriptor)
            for stream in self.streams:
                stream.close()
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.process.wait(None if self.drained.done() else STOP_SECONDS)
        code = self.process.returncode
        self.result.cleaned_up = code is not None and code >= 0
        self.result.exit_code = None if self.result.exceeded else code

    def _holds_too_much_memory(self) -> bool:
        try:
            return memory.ProcessTable().resident_bytes(self.process.pid) > confinement.TOTAL_MEMORY_BYTES
        except OSError:
            return False

    def _exceed(self, limit: Limit) -> None:
        self.result.exceeded = self.result.exceeded or limit
        if not self.over.done():
            self.over.set_result(None)

    def _read(self, descriptor: int, keep: Callable[[bytes], None]) -> None:
        try:
            chunk = os.read(descriptor, 65_536)
        except BlockingIOError:
            return
        except OSError:
            chunk = b""
        if chunk:
            keep(chunk)
            return
        self.loop.remove_reader(descriptor)
        self.open_descriptors.remove(descriptor)
        # bubblewrap holds stdout and stderr until it exits, whatever the program closes.
        if not self.open_descriptors:
            self.drained.set_result(None)
            if not self.over.done():
                self.over.set_result(None)

    def _keep_report(self, chunk: bytes) -> None:
        if not self.result.began:
            self.result.began = True
            self.begun.set_result(None)
            self.deadline = time.monotonic() + self.seconds
        self.result.report = (self.result.report + chunk)[-REPORT_BYTES:]

    def _keep_stdout(self, chunk: bytes) -> None:
        self.result.stdout += chunk[: confinement.STDOUT_BYTES - len(self.result.stdout)]
        self.result.stdout_bytes += len(chunk)
        if self.result.stdout_bytes > confinement.STDOUT_BYTES:
            self._exceed(Limit.OUTPUT)

    def _keep_stderr(self, chunk: bytes) -> None:
        self.result.stderr = (self.result.stderr + chunk)[-confinement.STDERR_BYTES :]
        self.result.stderr_bytes += len(chunk)
