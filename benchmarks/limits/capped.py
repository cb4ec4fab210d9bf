"""`versalist` under a cap on memory, which its child processes inherit. It notes its own peak as it exits."""

import atexit
import os
import re
import resource
import sys
from pathlib import Path

CAP_MB = 2048
PEAK_FILE = "peak-mb"


def peak_mb(pid="self"):
    """Linux's own high-water mark. That of `getrusage` starts at the parent's."""
    return _status_mb(pid, "VmHWM")


def cap(pid):
    """The kernel also counts addresses that an allocator keeps, empty, from earlier requests. Those are allowed for."""
    empty_mb = max(0, _status_mb(pid, "VmData") - _status_mb(pid, "RssAnon"))
    resource.prlimit(pid, resource.RLIMIT_DATA, ((CAP_MB + empty_mb) * 2**20, resource.RLIM_INFINITY))


def _status_mb(pid, name):
    return int(re.search(rf"{name}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) // 1024


if __name__ == "__main__":
    cap(os.getpid())
    atexit.register(lambda: Path(PEAK_FILE).write_text(str(peak_mb())))

    from versalist.client.cli.main import main

    sys.exit(main())
