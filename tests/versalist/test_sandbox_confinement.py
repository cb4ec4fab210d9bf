import asyncio
import os
import socket
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from tests.support import needs, sandbox
from versalist.errors import Invalid
from versalist.sandbox import availability, confinement
from versalist.sandbox.attempts import attempt
from versalist.sandbox.availability import unavailable_reason

ADD = "def add(a, b):\n    return a + b\n"
SUMS = "assert add(1, 2) == 3\n"
USERS = ["root", "ordinary user"]
MANY_PROCESSES = """
import os, time
for _ in range(200):
    if not os.fork():
        time.sleep(60)
        os._exit(0)
"""
MEMORY_IN_PARTS = """
import os, time
os.fork(), os.fork()
held = b"x" * 300_000_000
time.sleep(60)
"""
MANY_FILES = "for name in range(100):\n    with open(str(name), 'wb') as file: file.write(bytes(1_000_000))\n"
# Bubblewrap, the supervisor, the program and its child make four.
STUBBORN = """
import os, signal, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
if not os.fork():
    os.setsid()
os.closerange(0, 100)
time.sleep(60)
"""


@pytest.fixture(autouse=True)
def bubblewrap():
    return needs.program("bwrap")


@pytest.fixture(scope="module", params=USERS)
def worker(request):
    with sandbox.worker(request.param) as worker:
        yield worker


def eventually(condition):
    deadline = time.monotonic() + 30
    while not (found := condition()) and time.monotonic() < deadline:
        time.sleep(0.02)
    return found


def four_new_processes(parent, known=()):
    found = [process for process in psutil.Process(parent).children(recursive=True) if process not in known]
    return found if len(found) == 4 else None


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


ENDINGS = {
    "right": (ADD, "passed", "1 assertion held"),
    "wrong": ("def add(a, b): return 4", "assertion_failed", "Line 1 of the tests failed: assert add(1, 2) == 3"),
    "crash": ("def add(a, b): return a / 0", "runtime_error", "ZeroDivisionError"),
    "segfault": ("import os; os.kill(os.getpid(), 11)", "runtime_error", "signal"),
    "syntax error": ("def add(:", "runtime_error", "SyntaxError"),
    "flood": ("while True: print('x' * 1000)", "output_limit", "200,000 bytes"),
    "memory": (f"{ADD}held = bytearray(600_000_000)", "runtime_error", "MemoryError"),
    "memory in parts": (ADD + MEMORY_IN_PARTS, "runtime_error", "1,024 MB"),
    "processes": (ADD + MANY_PROCESSES, "runtime_error", "BlockingIOError"),
    "disk": (ADD + MANY_FILES, "runtime_error", "No space left"),
    "early exit": (f"{ADD}import os; os._exit(0)", "runtime_error", "exited with code 0 before"),
    "kills all it can": (f"{ADD}import os; os.kill(0, 9)", "runtime_error", "signal"),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_each_ending_has_its_outcome(worker, ending):
    program, outcome, reason = ENDINGS[ending]
    result = worker.run(program, SUMS)
    assert (result.outcome, result.cleaned_up) == (outcome, True), result
    assert reason in result.reason


def test_an_endless_loop_times_out_and_keeps_its_output(worker):
    result = worker.run("print('thinking')\nwhile True: pass", SUMS, seconds=1)
    assert (result.outcome, result.stdout, result.exit_code, result.cleaned_up) == ("timeout", "thinking\n", None, True)


def test_the_host_is_out_of_sight(worker):
    with tempfile.NamedTemporaryFile() as secret:
        Path(secret.name).chmod(0o644)
        tests = f"""
import importlib.util, os, sys
for path in {[secret.name, __file__, "/etc", "/proc/1", "/bin/sh"]!r}:
    assert not os.path.exists(path), path
assert "hunter2" not in repr(os.environ)
assert os.getuid() and os.getgid()
for folder, _, files in os.walk("/"):
    assert not (folder.endswith("-packages") and os.listdir(folder)), folder
    assert folder == "/tmp" or not os.access(folder, os.W_OK), folder
"""
        result = worker.run("", tests)
    assert result.outcome == "passed", result


def test_nothing_outlives_an_attempt(worker):
    assert worker.run("open('note', 'w').close()", "import os; assert os.path.exists('note')").outcome == "passed"
    assert worker.run("", "import os; assert not os.path.exists('note')").outcome == "passed"


def test_a_listener_on_the_host_is_out_of_reach(worker):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        result = worker.run(f"import socket; socket.create_connection({listener.getsockname()}, 5)\n{ADD}", SUMS)
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert result.outcome == "runtime_error"
    assert "ConnectionRefusedError" in result.reason


def test_the_calls_that_would_lift_a_cap_are_refused(worker):
    tests = """
import ctypes, errno
libc = ctypes.CDLL(None, use_errno=True)
for call in (lambda: libc.unshare(0x10000000), lambda: libc.memfd_create(b"x", 0), lambda: libc.shmget(0, 4096, 0o600)):
    assert (call(), ctypes.get_errno()) == (-1, errno.ENOSYS)
assert libc.setuid(0) == -1
"""
    result = worker.run("", tests)
    assert result.outcome == "passed", result


def test_the_standard_library_works(worker):
    program = """
import asyncio, bz2, decimal, hashlib, lzma, multiprocessing, sqlite3, subprocess, sys, tempfile, uuid, zlib
from concurrent.futures import ThreadPoolExecutor
def square(n): return n * n
"""
    tests = """
with multiprocessing.Pool(2) as processes, ThreadPoolExecutor(8) as threads:
    assert processes.map(square, [2, 3]) == list(threads.map(square, [2, 3])) == [4, 9]
assert sqlite3.connect("data.db").execute("select 1").fetchone() == (1,)
assert asyncio.run(asyncio.sleep(0, "é")) == "é"
assert subprocess.check_output([sys.executable, "-c", "print(1)"]) == b"1\\n"
assert sys.stdin.read() == ""
"""
    result = worker.run(program, tests)
    assert result.outcome == "passed", result


@pytest.mark.parametrize("user", USERS)
def test_killing_the_worker_leaves_no_process(user):
    with sandbox.worker(user) as worker:
        worker.begin(STUBBORN, SUMS)
        processes = eventually(lambda: four_new_processes(worker.process.pid))
        worker.process.kill()
        assert eventually(lambda: all(map(is_gone, processes)))


@pytest.mark.parametrize("cancellations", [1, 2])
def test_cancelling_leaves_no_process(cancellations):
    known = psutil.Process().children(recursive=True)

    async def start_and_cancel():
        task = asyncio.create_task(attempt(STUBBORN, SUMS, seconds=60))
        processes = await asyncio.to_thread(eventually, lambda: four_new_processes(os.getpid(), known))
        for _ in range(cancellations):
            task.cancel()
            await asyncio.sleep(0)
        with pytest.raises(asyncio.CancelledError):
            await task
        return processes

    processes = asyncio.run(start_and_cancel())
    assert eventually(lambda: all(map(is_gone, processes))) if cancellations > 1 else all(map(is_gone, processes))


def test_cancelling_during_the_start_leaves_no_process_or_descriptor():
    me = psutil.Process()
    before = (me.children(recursive=True), me.num_fds())

    async def cancel_after(seconds):
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(attempt(f"{STUBBORN}#{'x' * 500_000}", SUMS, seconds=60), seconds)

    for seconds in (0.0001, 0.003, 0.01, 0.02):
        asyncio.run(cancel_after(seconds))
    assert set(me.children(recursive=True)) <= set(before[0])
    assert me.num_fds() <= before[1]


def test_attempts_from_many_threads_do_not_share_limits_or_results():
    crowd = "import threading, time\nfor _ in range(30): threading.Thread(target=time.sleep, args=[9]).start()\n"

    async def several(first):
        programs = [f"{crowd}time.sleep(0.2); print({number})" for number in range(first, first + 3)]
        return await asyncio.gather(*(attempt(program, "assert True", seconds=30) for program in programs))

    with ThreadPoolExecutor(2) as threads:
        results = [result for batch in threads.map(asyncio.run, map(several, (0, 3))) for result in batch]
    assert [(result.outcome, result.stdout) for result in results] == [("passed", f"{n}\n") for n in range(6)]


@pytest.mark.parametrize(("size", "outcome"), [(200_000, "passed"), (200_001, "output_limit")])
def test_stdout_may_reach_its_limit_but_not_pass_it(size, outcome):
    result = sandbox.run(f"{ADD}print(end='x' * {size})", SUMS)
    assert (result.outcome, len(result.stdout), result.stdout_bytes) == (outcome, 200_000, size)


def test_stderr_keeps_its_tail_without_changing_the_outcome():
    result = sandbox.run(f"{ADD}import sys; sys.stderr.write('x' * 5_000_000 + '\\0end')", SUMS)
    assert (result.outcome, result.stderr_bytes, len(result.stderr)) == ("passed", 5_000_004, 16_000)
    assert result.stderr.endswith("x\ufffdend")


@pytest.mark.parametrize("seconds", [0.5, 301, float("nan")])
def test_a_deadline_out_of_range_is_refused(seconds):
    with pytest.raises(Invalid, match="1 to 300"):
        sandbox.run(ADD, SUMS, seconds=seconds)


def test_without_bubblewrap_nothing_runs_until_it_is_installed(monkeypatch, tmp_path, bubblewrap):
    (tmp_path / "ldd").symlink_to(needs.program("ldd"))
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "apt install bubblewrap" in unavailable_reason()
    assert sandbox.run(f"open({str(tmp_path / 'ran')!r}, 'w')", SUMS).outcome == "sandbox_fault"
    assert not (tmp_path / "ran").exists()
    (tmp_path / "bwrap").symlink_to(bubblewrap)
    assert unavailable_reason() is None


def test_a_bubblewrap_that_cannot_start_is_explained_and_tried_again(monkeypatch, tmp_path, bubblewrap):
    broken = tmp_path / "bwrap"
    broken.write_text("#!/bin/sh\necho 'bwrap: No permissions to create a new namespace' >&2\nexit 1\n")
    broken.chmod(0o755)
    monkeypatch.setattr(confinement, "bubblewrap", lambda: str(broken))
    monkeypatch.setattr(availability, "FAILURE_CACHE_SECONDS", 0)
    result = sandbox.run(ADD, SUMS)
    assert (result.outcome, result.outcome.is_void, result.cleaned_up) == ("sandbox_fault", True, True)
    assert "No permissions to create a new namespace. It needs" in unavailable_reason()
    broken.unlink()
    broken.symlink_to(bubblewrap)
    assert unavailable_reason() is None
