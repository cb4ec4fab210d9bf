import io
import json
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.cli import clean_environment
from tests.support.local import as_json, is_alive, python, refusal
from tests.support.server import wait_for
from versalist.client.processes import Ending, run_shell

# Each leaves one process that is hard to find or to end, which then writes its id to `pid`.
LINGER = "open('draft', 'w').write(str(os.getpid())); os.rename('draft', 'pid'); time.sleep(200)"
IGNORE_SIGTERM = "signal.signal(signal.SIGTERM, signal.SIG_IGN)"


def child(*steps):
    return python("; ".join(["import os, signal, time", *steps, LINGER]))


CHILDREN = {
    "ignores SIGTERM": child(IGNORE_SIGTERM),
    "daemon": child("os.fork() and os._exit(0)", "os.setsid()", "os.fork() and os._exit(0)"),
    "orphan without environment": "env -i " + child("os.fork() and os._exit(0)", "os.setpgid(0, 0)"),
    "own session without environment": "env -i " + child("os.setsid()", IGNORE_SIGTERM),
}
UNTIL_READY = "until [ -e pid ]; do sleep 0.01; done"


def child_is_alive(project):
    return is_alive(int((project / "pid").read_text()))


@pytest.fixture
def start(tmp_path):
    """Starts the program, and returns once its command has written `pid`."""
    started = []

    def start(*arguments):
        command = [sys.executable, "-m", "versalist", *arguments, "--json"]
        started.append(subprocess.Popen(command, cwd=tmp_path, env=clean_environment(tmp_path), stdout=subprocess.PIPE))
        wait_for((tmp_path / "pid").exists)
        return started[-1]

    yield start
    for program in started:
        with program:
            program.terminate()


@pytest.mark.parametrize("kind", CHILDREN)
def test_a_timeout_ends_the_whole_tree(tmp_path, kind):
    command = f"echo begun; {CHILDREN[kind]} & sleep 200"
    run = as_json("run", "--command", command, "--timeout", 3, cwd=tmp_path, exits=1)

    assert (run["status"], run["exit_code"]) == ("timed_out", None)
    assert (tmp_path / run["stdout_log"]).read_text() == "begun\n"
    assert not child_is_alive(tmp_path)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_whole_tree_and_is_recorded(tmp_path, start, number):
    program = start("run", "--command", f"{CHILDREN['daemon']} & sleep 200")
    program.send_signal(number)

    assert json.loads(program.communicate(timeout=60)[0])["status"] == "interrupted"
    assert program.returncode == 128 + number
    assert not child_is_alive(tmp_path)


def test_a_command_may_clean_up_before_it_is_killed(tmp_path, start):
    program = start("run", "--command", "trap 'echo cleaned; exit' TERM; sleep 200 & touch pid; wait")
    program.terminate()
    assert (tmp_path / json.loads(program.communicate(timeout=60)[0])["stdout_log"]).read_text() == "cleaned\n"


def test_a_background_child_ends_with_the_command(tmp_path):
    run = as_json("run", "--command", f"{CHILDREN['daemon']} & {UNTIL_READY}", cwd=tmp_path)
    assert run["status"] == "completed"
    assert not child_is_alive(tmp_path)


def test_an_untraceable_child_holding_the_pipes_does_not_hang_the_run(tmp_path):
    try:
        run = as_json("run", "--command", f"env -i {CHILDREN['daemon']} & {UNTIL_READY}; echo done", cwd=tmp_path)
        assert (tmp_path / run["stdout_log"]).read_text() == "done\n"
    finally:
        if child_is_alive(tmp_path):
            os.kill(int((tmp_path / "pid").read_text()), signal.SIGKILL)


def test_an_unfinished_run_is_not_evaluated(tmp_path, start):
    start("run", "--command", child())
    assert "still running" in refusal("evaluate", "--command", "true", cwd=tmp_path)["message"]


def test_an_interrupted_evaluation_leaves_the_earlier_score(tmp_path, start):
    as_json("run", "--command", "true", cwd=tmp_path)
    as_json("evaluate", "--command", "true", "--score", 70, cwd=tmp_path)
    program = start("evaluate", "--command", child())
    program.send_signal(signal.SIGINT)

    assert json.loads(program.communicate(timeout=60)[0])["score"] is None
    assert as_json("compare", "--baseline", "latest", "--candidate", "latest", cwd=tmp_path)["candidate"]["score"] == 70


def test_threads_do_not_disturb_each_other(tmp_path):
    def echo(number):
        question, answer = tmp_path / str(number), io.BytesIO()
        question.write_text(f"{number} ")
        with question.open("rb") as stdin:
            environment = os.environ | {"NUMBER": str(number)}
            finished = run_shell(
                "sleep 200 & cat; echo $NUMBER", stdin=stdin, stdout=answer, stderr=answer, env=environment, timeout=60
            )
        return finished.exit_code, answer.getvalue().decode()

    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(echo, range(64))) == [(0, f"{number} {number}\n") for number in range(64)]


def test_an_event_stops_a_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    stop = threading.Event()
    with ThreadPoolExecutor() as threads:
        running = threads.submit(run_shell, child(), stdout=io.BytesIO(), stderr=io.BytesIO(), timeout=60, stop=stop)
        wait_for((tmp_path / "pid").exists)
        stop.set()
    assert running.result().ending is Ending.STOPPED
    assert not child_is_alive(tmp_path)


def test_a_failed_write_ends_the_command(tmp_path, monkeypatch):
    class FullDisk(io.BytesIO):
        def write(self, _):
            raise OSError("full")

    monkeypatch.chdir(tmp_path)
    with pytest.raises(OSError, match="full"):
        run_shell(f"{child()} & {UNTIL_READY}; yes", stdout=FullDisk(), stderr=io.BytesIO(), timeout=60)
    assert not child_is_alive(tmp_path)
