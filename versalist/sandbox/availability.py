"""Checks whether the sandbox works on this machine, by running a probe program in it."""

import asyncio
import threading
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor

from versalist.sandbox import confinement
from versalist.sandbox.attempts import Outcome, attempt
from versalist.sandbox.forking import Forker
from versalist.sandbox.functions import Ending, Functions, SourceFault

SUCCESS_CACHE_SECONDS = 300
FAILURE_CACHE_SECONDS = 5

_PROBE = """
import os, resource, zlib

def can_fork():
    try:
        child = os.fork()
    except BlockingIOError:
        return False
    if not child:
        os._exit(0)
    return bool(os.waitpid(child, 0))
"""
_PROBE_TESTS = """
assert can_fork(), "the kernel counts processes outside the sandbox against its limit"
resource.setrlimit(resource.RLIMIT_NPROC, (1, 1))
assert not can_fork(), "the kernel does not enforce the process limit"
"""
_REMEDY = (
    "It needs bubblewrap 0.8 or later, Linux 5.14 or later, and permission to create namespaces. "
    "On Ubuntu, give bwrap an AppArmor profile that allows `userns`. "
    "In a container, use seccomp and AppArmor profiles that allow namespaces and mounts."
)
_NESTING = "For Python scorers and tools, the sandbox must be able to create namespaces of its own."

Probe = Callable[[], Coroutine[None, None, str | None]]

_probing = threading.Lock()
# By bubblewrap's path and the probe: when the cached result expires, and the reason that the sandbox is unavailable.
_cache: dict[tuple[str, Probe], tuple[float, str | None]] = {}


def unavailable_reason() -> str | None:
    return _cached(_probe_tests)


def functions_unavailable_reason() -> str | None:
    """Scorers and tools need more than tests do: namespaces within the sandbox's own."""
    return unavailable_reason() or _cached(_probe_functions)


def _cached(probe: Probe) -> str | None:
    try:
        key = confinement.bubblewrap(), probe
    except confinement.Unavailable as error:
        return str(error)
    with _probing:
        expires, reason = _cache.get(key, (0, None))
        if time.monotonic() >= expires:
            # Use a new thread, since the caller's may already be running an event loop.
            with ThreadPoolExecutor(1) as thread:
                reason = thread.submit(asyncio.run, probe()).result()
            expires = time.monotonic() + (FAILURE_CACHE_SECONDS if reason else SUCCESS_CACHE_SECONDS)
            _cache[key] = (expires, reason)
        return reason


async def _probe_tests() -> str | None:
    result = await attempt(_PROBE, _PROBE_TESTS, seconds=10)
    if result.outcome is Outcome.PASSED:
        return None
    lead = "" if result.outcome is Outcome.SANDBOX_FAULT else "The sandbox failed its own check. "
    return f"{lead}{result.reason.rstrip('.')}. {_REMEDY}"


async def _probe_functions() -> str | None:
    functions = Functions(forker := Forker(), _PROBE + _PROBE_TESTS, seconds=10)
    try:
        await functions.load_tools({})
    except SourceFault as fault:
        lead = "" if fault.ending is Ending.SANDBOX_FAULT else "The sandbox failed its own check, which "
        return f"{lead}{fault.detail.rstrip('.')}. {_NESTING} {_REMEDY}"
    finally:
        await functions.close()
        await forker.close()
    return None
