"""A seccomp filter for what namespaces and resource limits leave open."""

import ctypes
import errno
import functools
import socket
import struct

# A machine's audit code, and its column in the tables below.
MACHINES = {"x86_64": (0xC000003E, 0), "aarch64": (0xC00000B7, 1)}

_REFUSED = {
    # Memory that no limit counts.
    "memfd_create": (319, 279),
    "memfd_secret": (447, 447),
    "shmget": (29, 194),
    "msgget": (68, 186),
    "semget": (64, 190),
    # The memory and descriptors of other processes, such as the supervisor.
    "ptrace": (101, 117),
    "process_vm_readv": (310, 270),
    "process_vm_writev": (311, 271),
    "pidfd_getfd": (438, 438),
    # The host's keyrings and kernel log, which no namespace hides.
    "add_key": (248, 217),
    "request_key": (249, 218),
    "keyctl": (250, 219),
    "syslog": (103, 116),
    # Large parts of the kernel that the standard library never uses.
    "bpf": (321, 280),
    "io_uring_setup": (425, 425),
    "perf_event_open": (298, 241),
    "userfaultfd": (323, 282),
    # Its flags are behind a pointer, where a filter can't look. The C library falls back to clone.
    "clone3": (435, 435),
}
_CLONE, _UNSHARE, _SOCKET = (56, 220), (272, 97), (41, 198)
_PIDFD_SEND_SIGNAL = 424
_NEW_USER_NAMESPACE = 0x10000000
_X32_CALLS = 0x40000000

_LOAD, _IF_EQUAL, _IF_AT_LEAST, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x35, 0x45, 0x06
_NUMBER, _MACHINE, _FIRST_ARGUMENT = 0, 4, 16


def _step(operation: int, value: int, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
    return struct.pack("=HBBI", operation, skip_if_true, skip_if_false, value)


def seccomp_filter(machine: str, *, user_namespaces: bool = False) -> bytes:
    """Only the forker may make `user_namespaces`. Each of its children then takes the whole filter."""
    audit_code, column = MACHINES[machine]
    allow, refuse = _step(_RETURN, 0x7FFF0000), _step(_RETURN, 0x00050000 | errno.ENOSYS)
    steps = [_step(_LOAD, _MACHINE), _step(_IF_EQUAL, audit_code, 1), refuse]
    steps += [_step(_LOAD, _NUMBER), _step(_IF_AT_LEAST, _X32_CALLS, 0, 1), refuse]
    for numbers in _REFUSED.values():
        steps += [_step(_IF_EQUAL, numbers[column], 0, 1), refuse]
    # In a new user namespace, a program could mount a tmpfs with no size limit.
    for numbers in () if user_namespaces else (_CLONE, _UNSHARE):
        steps += [_step(_IF_EQUAL, numbers[column], 0, 4), _step(_LOAD, _FIRST_ARGUMENT)]
        steps += [_step(_IF_ANY_BIT, _NEW_USER_NAMESPACE, 0, 1), refuse, allow]
    # A network namespace does not isolate every other socket family.
    families = (socket.AF_UNIX, socket.AF_INET, socket.AF_INET6)
    steps += [_step(_IF_EQUAL, _SOCKET[column], 0, len(families) + 2), _step(_LOAD, _FIRST_ARGUMENT)]
    steps += [_step(_IF_EQUAL, family, len(families) - place) for place, family in enumerate(families)]
    return b"".join([*steps, refuse, allow])


@functools.cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None)


def signal_process(descriptor: int, number: int) -> None:
    """Does nothing if the process has ended. Portable builds of Python lack `signal.pidfd_send_signal`."""
    _libc().syscall(_PIDFD_SEND_SIGNAL, descriptor, int(number), None, 0)
