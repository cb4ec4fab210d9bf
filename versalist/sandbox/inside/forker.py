"""Process 1 of a long-lived sandbox. It forks a process for each trial, which starts far sooner than Python does.

It keeps the right to make namespaces, so it runs nobody's code, and it reads no trial's data for a later one to find.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import ctypes
import gc
import posix
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType
    from typing import Any

NEW_MOUNTS, NEW_IPC, NEW_USERS, NEW_PIDS, NEW_NETWORK = 0x20000, 0x8000000, 0x10000000, 0x20000000, 0x40000000
NO_SETUID_OR_DEVICES, BIND_RECURSIVELY = 0x6, 0x5000
PIDFD_OPEN, SET_SECCOMP, FILTER_MODE, CAPABILITY_VERSION = 434, 22, 2, 0x20080522

libc = ctypes.CDLL(None, use_errno=True)


class Filter(ctypes.Structure):
    _fields_ = [("steps", ctypes.c_ushort), ("rules", ctypes.c_char_p)]


def checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), posix.strerror(ctypes.get_errno()))
    return result


def descriptor_of_this_process() -> int:
    return checked(libc.syscall(PIDFD_OPEN, posix.getpid(), 0))


def main(load: "Callable[[CodeType], dict[str, Any]]", supervisor: "dict[str, Any]", job: "dict[str, Any]") -> None:
    serve, inputs = load(job["functions"])["serve"], load(job["inputs"])
    worker, itself = _socket.socket(fileno=posix.dup(0)), descriptor_of_this_process()
    rules = Filter(len(job["filter"]) // 8, job["filter"])
    # The kernel then reaps the children.
    _signal.signal(_signal.SIGCHLD, _signal.SIG_IGN)
    worker.send(b"started\n")
    while True:
        request, attached, *_ = worker.recvmsg(job["request_bytes"], _socket.CMSG_SPACE(4))
        if not request:
            posix._exit(0)
        channel = _socket.socket(fileno=int.from_bytes(attached[0][2], sys.byteorder))
        user, *modules = request.decode().split()
        for module in modules:
            if module not in sys.modules:
                preload(module)
        # A collection in the child would copy every page that it shares with this process.
        gc.freeze()
        try:
            checked(libc.unshare(NEW_PIDS))
            is_child = not posix.fork()
        except OSError as error:
            # Ending here would also end the trials that are under way.
            is_child = False
            tell(channel, error)
        if is_child:
            try:
                worker.close()
                posix.close(itself)
                enter(channel, int(user) or None, rules, supervisor, job)
                serve(channel.detach(), inputs, job["bounds"])
            finally:
                posix._exit(1)
        checked(libc.setns(itself, NEW_PIDS))
        channel.close()


def tell(channel: _socket.socket, error: OSError) -> None:
    try:  # noqa: SIM105
        channel.send(str(error).encode())
    except OSError:
        pass


def preload(module: str) -> None:
    try:  # noqa: SIM105
        __import__(module)
    except ImportError:
        # This build of Python lacks it. The source's own import will say so, with its line.
        pass


def enter(
    channel: _socket.socket, user: int | None, rules: Filter, supervisor: "dict[str, Any]", job: "dict[str, Any]"
) -> None:
    """Confines this process, and hands the worker the descriptor that ends it. Or tells the worker what failed."""
    try:
        _signal.signal(_signal.SIGCHLD, _signal.SIG_DFL)
        posix.setsid()
        checked(libc.unshare(NEW_MOUNTS | NEW_IPC | NEW_NETWORK))
        mount_own_disk(job["disk_bytes"])
        if user is None:
            # The kernel counts processes by user and user namespace, and every trial here has the same user.
            checked(libc.unshare(NEW_USERS))
        supervisor["confine"](job["limits"], user)
        checked(libc.capset(CAPABILITY_VERSION.to_bytes(4, sys.byteorder) + bytes(4), bytes(24)))
        checked(libc.prctl(SET_SECCOMP, ctypes.c_ulong(FILTER_MODE), ctypes.byref(rules)))
        supervisor["replace_with_nothing"](0, 1, 2)
        itself = descriptor_of_this_process()
    except OSError as error:
        tell(channel, error)
        raise
    channel.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, itself.to_bytes(4, sys.byteorder))])
    posix.close(itself)


def mount_own_disk(size: int) -> None:
    checked(libc.mount(b"tmpfs", b"/tmp", b"tmpfs", ctypes.c_ulong(NO_SETUID_OR_DEVICES), b"size=%d" % size))
    # The working folder is still the /tmp beneath, which is read-only, and empty unless Python is installed there.
    for name in posix.listdir(b"."):
        posix.mkdir(b"/tmp/" + name)
        checked(libc.mount(name, b"/tmp/" + name, None, ctypes.c_ulong(BIND_RECURSIVELY), None))
    posix.chdir("/tmp")
