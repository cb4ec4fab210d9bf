"""Process 1 of the sandbox. When it exits, the kernel kills every other process there."""

import _thread
import posix
import resource

STOPPED = 137


def fork_confined(limits: dict[str, int], user: int | None) -> int:
    """Returns only in the confined child, with the descriptor of the socket to the worker."""
    if child := posix.fork():
        _thread.start_new_thread(_exit_when_worker_hangs_up, ())
        _exit_with(child)
    posix.setsid()
    confine(limits, user)
    channel = posix.dup(0)
    replace_with_nothing(0)
    return channel


def confine(limits: dict[str, int], user: int | None) -> None:
    if user is not None:
        posix.setgroups([])
        posix.setgid(user)
        posix.setuid(user)
    for name, limit in limits.items():
        kind = getattr(resource, name)
        ceiling = resource.getrlimit(kind)[1]
        allowed = limit if ceiling == resource.RLIM_INFINITY else min(limit, ceiling)
        resource.setrlimit(kind, (allowed, allowed))


def replace_with_nothing(*descriptors: int) -> None:
    nothing = posix.open("/dev/null", posix.O_RDWR)
    for descriptor in descriptors:
        posix.dup2(nothing, descriptor)
    posix.close(nothing)


def _exit_when_worker_hangs_up() -> None:
    try:
        posix.read(0, 1)
    finally:
        posix._exit(STOPPED)


def _exit_with(child: int) -> None:
    code = STOPPED
    try:
        # Process 1 adopts orphans, which count against the process limit until it reaps them.
        while (ended := posix.wait())[0] != child:
            pass
        code = posix.waitstatus_to_exitcode(ended[1])
    finally:
        posix._exit(code if code >= 0 else 128 - code)
