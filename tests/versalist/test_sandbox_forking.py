"""Trials that are open at once in one long-lived sandbox, under root and under an ordinary user."""

import asyncio
import socket
import time

import psutil
import pytest

from tests.support import needs, sandbox
from tests.support.server import wait_for
from versalist.sandbox import availability, confinement
from versalist.sandbox.forking import Forker
from versalist.sandbox.functions import Functions

USERS = ["root", "ordinary user"]
LEAVES_MARKS = """
import json, os, random, socket, tempfile
note = json.note = os.environ["NOTE"] = "mine"
for folder in ("/tmp", "/dev/shm", "."):
    open(f"{folder}/note", "w").close()
listener = socket.socket(socket.AF_UNIX)
listener.bind("\\0note")
seen = random.random()
"""
LOOKS_FOR_MARKS = """
import json, os, socket
seen = ["note" in globals(), hasattr(json, "note"), "NOTE" in os.environ, bool(os.listdir("/tmp"))]
try:
    socket.socket(socket.AF_UNIX).bind("\\0note")
    seen.append(False)
except OSError:
    seen.append(True)
"""
STARTS_THREADS = """
import threading, time
threading.stack_size(65_536)
seen = 0
try:
    while True:
        threading.Thread(target=time.sleep, args=[60]).start()
        seen += 1
except RuntimeError:
    pass
"""


@pytest.fixture(scope="module", params=USERS)
def worker(request):
    with sandbox.worker(request.param, sandbox.FORKING_WORKER) as worker:
        yield worker


def test_a_trial_keeps_its_marks_and_no_other_sees_them(worker):
    drawn = worker.call("first", LEAVES_MARKS)
    assert worker.call("second", LOOKS_FOR_MARKS) == [False] * 5
    assert worker.call("first", LOOKS_FOR_MARKS) == [True] * 5
    assert worker.call("second", "import random; seen = random.random()") != drawn


def test_a_trial_has_none_of_the_forkers_rights(worker):
    code = """
import ctypes, os
libc = ctypes.CDLL(None)
rights = ctypes.create_string_buffer(24)
assert libc.capget((0x20080522).to_bytes(8, "little"), rights) == 0 and not any(rights.raw)
assert libc.unshare(0x10000000) == libc.unshare(0x20000) == libc.umount(b"/tmp") == libc.setuid(0) == -1
assert os.getuid() and os.getgid() and os.getpid() == 1 and "hunter2" not in repr(os.environ)
assert not os.path.exists("/etc") and not os.access(os.path.dirname(os.__file__), os.W_OK)
seen = sum(libc.fcntl(number, 1) >= 0 for number in range(256))
"""
    # Three lead to /dev/null, and one to the worker.
    assert worker.call("rights", code) == 4


def test_a_listener_on_the_host_is_out_of_reach(worker):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        reply = worker.call("network", f"import socket; socket.create_connection({listener.getsockname()}, 5)")
    assert "OSError" in reply["types"]


def test_each_trial_has_its_own_limits(worker):
    assert [worker.call(name, STARTS_THREADS) for name in ("crowd", "another crowd")] == [confinement.PROCESSES - 1] * 2
    assert "No space left" in worker.call("disk", "open('full', 'wb').write(bytes(70_000_000))")["message"]
    assert worker.call("another disk", "seen = open('part', 'wb').write(bytes(1_000_000))") == 1_000_000


def test_memory_is_counted_over_a_trials_processes(worker):
    code = "import os, time\nos.fork(), os.fork()\nheld = b'x' * 300_000_000\ntime.sleep(60)"
    assert worker.call("memory", code) == {"stopped": "Limit.MEMORY"}


def test_nothing_runs_between_calls(worker):
    code = """
import itertools, os, subprocess, sys, threading, time
assert subprocess.check_output([sys.executable, "-Sc", "print(1)"]) == b"1\\n"
child = os.fork() or time.sleep(60)
threading.Thread(target=lambda: [None for _ in itertools.count() if False]).start()
seen = time.process_time()
"""
    before = worker.call("busy", code)
    time.sleep(0.5)
    assert worker.call("busy", "seen = time.process_time()") - before < 0.25
    assert "ProcessLookupError" in worker.call("busy", "os.kill(child, 0)")["types"]


@pytest.mark.parametrize("user", USERS)
def test_killing_the_worker_leaves_no_process(user):
    with sandbox.worker(user, sandbox.FORKING_WORKER) as worker:
        worker.call("waiting", "")
        processes = psutil.Process(worker.process.pid).children(recursive=True)
        worker.process.kill()
        assert len(processes) == 3
        wait_for(lambda: not any(map(is_alive, processes)))


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_forker_outlasts_cancelled_starts_and_its_own_death():
    needs.program("bwrap")
    me = psutil.Process()
    known, descriptors = set(me.children(recursive=True)), me.num_fds()

    async def load(forker):
        functions = Functions(forker, "state['loaded'] = True", 30)
        try:
            await functions.load_tools({})
            return functions.state()
        finally:
            await functions.close()

    async def trials():
        forker = Forker()
        for seconds in (0, 0.003, 0.02, 0.1, 0.001, 0.002):
            task = asyncio.create_task(load(forker))
            await asyncio.sleep(seconds)
            task.cancel()
            await asyncio.wait([task])
        assert await load(forker) == {"loaded": True}
        (bubblewrap,) = set(me.children()) - known
        processes = bubblewrap.children()
        bubblewrap.kill()
        await asyncio.to_thread(wait_for, lambda: not any(map(is_alive, processes)))
        assert await load(forker) == {"loaded": True}
        await forker.close()

    asyncio.run(trials())
    assert (set(me.children(recursive=True)) - known, me.num_fds() <= descriptors) == (set(), True)


def test_a_sandbox_that_cannot_make_namespaces_is_explained(monkeypatch):
    needs.program("bwrap")
    command = confinement.command
    monkeypatch.setattr(confinement, "command", lambda *arguments, forks: command(*arguments))
    monkeypatch.setattr(availability, "_cache", {})
    assert availability.unavailable_reason() is None
    assert "Operation not permitted. For Python scorers and tools" in availability.functions_unavailable_reason()


def test_a_python_that_is_installed_under_tmp_stays_readable_and_read_only(monkeypatch, tmp_path):
    needs.program("bwrap")
    (tmp_path / "module.py").write_text("here")
    tmp_path.chmod(0o755)
    contents = confinement._contents()
    mounts = ["--dir", "/tmp/python", "--ro-bind", str(tmp_path), "/tmp/python/lib"]
    monkeypatch.setattr(confinement, "_contents", lambda: [*contents[:-2], *mounts, *contents[-2:]])
    source = "import os\nstate['seen'] = [open('python/lib/module.py').read(), os.access('python', os.W_OK)]"

    async def load():
        functions = Functions(forker := Forker(), source, 30)
        await functions.load_tools({})
        await functions.close()
        await forker.close()
        return functions.state()

    assert asyncio.run(load()) == {"seen": ["here", False]}
