"""The memory that a sandbox's processes hold together. The kernel's own limit is per process."""

import os
from collections import defaultdict
from pathlib import Path


def _parent_and_bytes(process: int) -> tuple[int, int]:
    try:
        fields = Path(f"/proc/{process}/stat").read_bytes().rpartition(b")")[2].split()
        return int(fields[1]), int(fields[21]) * os.sysconf("SC_PAGE_SIZE")
    except (OSError, IndexError):
        return 0, 0


def own_bytes(process: int) -> int:
    return _parent_and_bytes(process)[1]


class ProcessTable:
    """Every process of the machine, at one moment."""

    def __init__(self) -> None:
        self._children: dict[int, list[int]] = defaultdict(list)
        self._bytes: dict[int, int] = {}
        for process in map(int, filter(str.isdigit, os.listdir("/proc"))):  # noqa: PTH208
            parent, self._bytes[process] = _parent_and_bytes(process)
            self._children[parent].append(process)

    def resident_bytes(self, ancestor: int) -> int:
        total, waiting = 0, [ancestor]
        while waiting:
            total += self._bytes.get(process := waiting.pop(), 0)
            waiting += self._children.pop(process, [])
        return total
