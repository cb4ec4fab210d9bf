"""The sandbox's files and limits, as arguments for bubblewrap."""

import functools
import os
import platform
import secrets
import shutil
import sys
from pathlib import Path

from versalist.limits import MB
from versalist.sandbox import syscalls
from versalist.sandbox.installation import this_python

PROCESS_MEMORY_BYTES = 512 * MB
TOTAL_MEMORY_BYTES = 1024 * MB
DISK_BYTES = 64 * MB
PROCESSES = 64
OPEN_FILES = 256
STDOUT_BYTES = 200_000
STDERR_BYTES = 16_000
# For a scorer or a tool: what one call may print, what a trial may hold between calls, and what it may hand back.
PRINTED_BYTES = 16 * MB
WAITING_MEMORY_BYTES = 128 * MB
STATE_BYTES = 2 * MB
REASON_CHARACTERS = 4_000

RESOURCE_LIMITS = {
    "RLIMIT_AS": PROCESS_MEMORY_BYTES,
    "RLIMIT_NPROC": PROCESSES,
    "RLIMIT_NOFILE": OPEN_FILES,
    "RLIMIT_CORE": 0,
    "RLIMIT_MSGQUEUE": 0,
}
_NOBODY = "65534"
# Far above the ids of accounts and of containers.
_FIRST_SPARE_USER = 1_900_000_000
_MOST_PIDS = 2**22


class Unavailable(Exception):
    """This machine lacks something that a sandbox needs. The message says how to get it."""


def bubblewrap() -> str:
    if sys.platform != "linux":
        raise Unavailable("The sandbox needs Linux. Run the worker on a Linux machine or virtual machine.")
    if platform.machine() not in syscalls.MACHINES:
        raise Unavailable(f"The sandbox needs an x86-64 or ARM64 machine, and this one is {platform.machine()}.")
    if found := shutil.which("bwrap"):
        return found
    raise Unavailable(
        "bubblewrap is not installed. Install it with `apt install bubblewrap` or `dnf install bubblewrap`."
    )


def _is_host_root() -> bool:
    """Root of a rootless container is an ordinary user to the kernel."""
    id_map = Path("/proc/self/uid_map")
    return os.geteuid() == 0 and (not id_map.exists() or id_map.read_text().split()[:2] == ["0", "0"])


def user_for(sandbox_pid: int) -> int | None:
    """The process limit is per user and does not apply to root. So under root, each sandbox gets its own user id."""
    return _FIRST_SPARE_USER + sandbox_pid if _is_host_root() else None


def user_for_trial() -> int | None:
    """Drawn from above the sandboxes' ids. Two trials that drew the same would share only their process limit."""
    return user_for(_MOST_PIDS + secrets.randbelow(2**27))


def command(filter_descriptor: int, script: str, *, forks: bool = False) -> list[str]:
    """A sandbox that `forks` makes namespaces and a /tmp for each child, which then gives up the right to."""
    arguments = [bubblewrap(), "--as-pid-1", "--die-with-parent", "--seccomp", str(filter_descriptor)]
    arguments += ["--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"]
    arguments += ["--hostname", "sandbox", "--cap-drop", "ALL"]
    if _is_host_root():
        # Only root may be able to reach Python's files, so it mounts them and the supervisor changes user.
        arguments += ["--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID"]
    else:
        arguments += ["--unshare-user", "--uid", _NOBODY, "--gid", _NOBODY]
    arguments += _contents()
    if forks:
        arguments += ["--cap-add", "CAP_SYS_ADMIN", "--remount-ro", "/tmp"]
    return [*arguments, str(this_python().executable), "-SsPBu", "-c", script]


@functools.cache
def _contents() -> list[str]:
    python = this_python()
    arguments = ["--perms", "1777", "--size", str(DISK_BYTES), "--tmpfs", "/tmp", "--chdir", "/tmp"]
    readable = [python.executable, *python.folders, *python.libraries, Path("/usr/share/zoneinfo")]
    # bubblewrap would make some of these parents private to root.
    for folder in sorted({Path("/dev"), *(parent for path in readable for parent in path.parents[:-1])}):
        arguments += ["--dir", str(folder)]
    for path in readable:
        arguments += ["--ro-bind-try", str(path), str(path)]
    for path in python.package_folders:
        arguments += ["--tmpfs", str(path), "--remount-ro", str(path)]
    for device in ("/dev/null", "/dev/urandom"):
        arguments += ["--dev-bind", device, device]
    # There is no /proc, but the loader reads this link to find the libraries of a relocatable Python.
    arguments += ["--symlink", str(python.executable), "/proc/self/exe", "--symlink", "/tmp", "/dev/shm"]
    environment = {
        "HOME": "/tmp",
        "LD_LIBRARY_PATH": ":".join(sorted({str(library.parent) for library in python.libraries})),
        # Otherwise each thread reserves 64 MB of the memory limit.
        "MALLOC_ARENA_MAX": "1",
        "PYTHONHASHSEED": "0",
        "PYTHONUTF8": "1",
    }
    for name, value in environment.items():
        arguments += ["--setenv", name, value]
    return [*arguments, "--remount-ro", "/"]
