"""Checks whether the sandbox works on this machine, by running a probe program in it."""

import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from versalist.sandbox import confinement
from versalist.sandbox.attempts import Outcome, attempt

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

_probing = threading.Lock()
# By bubblewrap's path: when the cached result expires, and the reason that the sandbox is unavailable.
_cache: dict[str, tuple[float, str | None]] = {}


def unavailable_reason() -> str | None:
    try:
        bubblewrap = confinement.bubblewrap()
    except confinement.Unavailable as error:
        return str(error)
    with _probing:
        expires, reason = _cache.get(bubblewrap, (0, None))
        if time.monotonic() >= expires:
            reason = _probe()
            expires = time.monotonic() + (FAILURE_CACHE_SECONDS if reason else SUCCESS_CACHE_SECONDS)
            _cache[bubblewrap] = (expires, reason)
        return reason


def _probe() -> str | None:
    # Use a new thread, since the caller's may already be running an event loop.
    with ThreadPoolExecutor(1) as thread:
        result = thread.submit(asyncio.run, attempt(_PROBE, _PROBE_TESTS, seconds=10)).result()
    if result.outcome is Outcome.PASSED:
        return None
    lead = "" if result.outcome is Outcome.SANDBOX_FAULT else "The sandbox failed its own check. "
    return f"{lead}{result.reason.rstrip('.')}. {_REMEDY}"
