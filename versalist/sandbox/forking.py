"""A long-lived sandbox that forks a process for each trial. Each has its own files, processes, network and limits."""

import asyncio
import contextlib
import marshal
import os
import platform
import signal
import socket
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from versalist import limits
from versalist.sandbox import confinement, memory, syscalls
from versalist.sandbox.running import MEMORY_CHECK_SECONDS, START_SECONDS, STOP_SECONDS, Limit, Sandbox, inside

# Imported once, before forking, where a source uses them. The forker has rights, so it imports no others.
_PRELOADED = {
    *("asyncio", "base64", "collections", "copy", "csv", "dataclasses", "datetime", "decimal", "difflib", "enum"),
    *("fractions", "functools", "hashlib", "inspect", "itertools", "logging", "math", "os", "pathlib", "random"),
    *("re", "sqlite3", "statistics", "string", "subprocess", "tempfile", "textwrap", "threading", "typing"),
    *("unicodedata", "urllib.parse", "uuid", "zoneinfo"),
}
_REQUEST_BYTES = 512
# JSON takes up to 12 bytes for one character.
_REPLY_BYTES = confinement.STATE_BYTES + 12 * limits.TOOL_RESULT_CHARACTERS + 100_000


class NotStarted(Exception):
    """The sandbox failed before anybody's code began."""


class Stopped(Exception):
    """The process passed `limit`, or else it ended without a proper reply."""

    def __init__(self, limit: Limit | None = None) -> None:
        self.limit = limit


class Forker:
    """For one run, on one event loop. It starts at its first use, and again if it has died."""

    def __init__(self) -> None:
        self._sandbox: Sandbox | None = None
        self._watch: asyncio.Task[None] | None = None
        self._turn = asyncio.Lock()
        self._processes: set[Process] = set()

    async def fork(self, modules: Iterable[str]) -> "Process":
        """Raises NotStarted. The caller closes the process."""
        request = " ".join([str(confinement.user_for_trial() or 0), *_PRELOADED.intersection(modules)])
        with contextlib.ExitStack() as on_failure:
            try:
                channel, far_end = socket.socketpair()
                on_failure.enter_context(channel).setblocking(False)
                async with asyncio.timeout(START_SECONDS):
                    with far_end:
                        sandbox = await self._running()
                        socket.send_fds(sandbox.channel, [request.ljust(_REQUEST_BYTES).encode()], [far_end.fileno()])
                    await _readable(channel.fileno())
                said, descriptors, *_ = socket.recv_fds(channel, 1_000, 1)
            except (OSError, confinement.Unavailable) as error:
                raise NotStarted(str(error) or "it gave no sign of life") from None
            if not descriptors:
                raise NotStarted(said.decode() or sandbox.result.last_words)
            on_failure.pop_all()
        return Process(channel, descriptors[0], self._processes)

    async def close(self) -> None:
        """Ends every process that is left."""
        sandbox, self._sandbox = self._sandbox, None
        if self._watch:
            self._watch.cancel()
        if sandbox:
            await sandbox.close()

    async def _running(self) -> Sandbox:
        async with self._turn:
            if self._sandbox is None or self._sandbox.over.done() or not self._sandbox.result.began:
                await self.close()
                self._sandbox = sandbox = Sandbox(forks=True)
                await sandbox.send("forker", _job())
                await asyncio.wait([sandbox.begun, sandbox.over], return_when=asyncio.FIRST_COMPLETED)
                if not sandbox.result.began:
                    raise NotStarted(sandbox.result.last_words)
                self._watch = asyncio.create_task(self._watch_memory())
            return self._sandbox

    async def _watch_memory(self) -> None:
        while True:
            await asyncio.sleep(MEMORY_CHECK_SECONDS)
            if self._processes:
                table = memory.ProcessTable()
                for process in self._processes:
                    if table.resident_bytes(process.pid) > confinement.TOTAL_MEMORY_BYTES:
                        process.exceed(Limit.MEMORY)


def _job() -> dict[str, Any]:
    return {
        "functions": inside("functions"),
        "inputs": inside("scorer_inputs", "versalist"),
        "filter": syscalls.seccomp_filter(platform.machine()),
        "disk_bytes": confinement.DISK_BYTES,
        "request_bytes": _REQUEST_BYTES,
        "bounds": {
            "printed": confinement.PRINTED_BYTES,
            "result": limits.TOOL_RESULT_CHARACTERS,
            "reason": confinement.REASON_CHARACTERS,
            "state": confinement.STATE_BYTES,
        },
    }


async def _readable(descriptor: int) -> None:
    loop, ready = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(descriptor, ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_reader(descriptor)


class Process:
    """Process 1 of a trial's own namespace, so that its end is the end of all that it started."""

    def __init__(self, channel: socket.socket, descriptor: int, watched: set["Process"]) -> None:
        self._channel, self._descriptor, self._watched = channel, descriptor, watched
        self._exceeded: Limit | None = None
        os.set_inheritable(descriptor, False)
        self.pid = int(Path(f"/proc/self/fdinfo/{descriptor}").read_text().partition("\nPid:")[2].split()[0])
        watched.add(self)

    async def ask(self, request: tuple[Any, ...], seconds: float) -> bytes:
        """Raises Stopped. Between requests the process is paused, so that its threads use no core."""
        message = marshal.dumps(request)
        try:
            async with asyncio.timeout(seconds):
                self._signal(signal.SIGCONT)
                await asyncio.get_running_loop().sock_sendall(self._channel, len(message).to_bytes(4) + message)
                length = int.from_bytes(await self._receive(4))
                if length > _REPLY_BYTES:
                    raise Stopped
                return await self._receive(length)
        except TimeoutError:
            self.exceed(Limit.TIME)
            raise Stopped(self._exceeded) from None
        except OSError:
            raise Stopped(self._exceeded) from None
        finally:
            self._signal(signal.SIGSTOP)

    def exceed(self, limit: Limit) -> None:
        self._exceeded = self._exceeded or limit
        self._signal(signal.SIGKILL)

    async def close(self) -> bool:
        """Returns whether its end was seen."""
        self._watched.discard(self)
        try:
            self._signal(signal.SIGKILL)
            async with asyncio.timeout(STOP_SECONDS):
                await _readable(self._descriptor)
        except TimeoutError:
            return False
        finally:
            self._channel.close()
            os.close(self._descriptor)
        return True

    async def _receive(self, length: int) -> bytes:
        data = bytearray()
        while len(data) < length:
            if not (chunk := await asyncio.get_running_loop().sock_recv(self._channel, length - len(data))):
                raise Stopped(self._exceeded)
            data += chunk
        return bytes(data)

    def _signal(self, number: int) -> None:
        syscalls.signal_process(self._descriptor, number)
