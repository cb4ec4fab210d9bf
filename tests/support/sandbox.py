"""Ways to make an attempt: here, or in a worker process that can be killed or belong to an ordinary user."""

import asyncio
import json
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support import needs
from versalist.sandbox.attempts import SandboxResult, attempt

NOBODY = 65534
AS_NOBODY = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
WORKER = """
import asyncio, dataclasses, json, sys
from versalist.sandbox.attempts import attempt
for line in sys.stdin:
    print(json.dumps(dataclasses.asdict(asyncio.run(attempt(**json.loads(line))))), flush=True)
"""
# Each line is a trial's name, and code for its process. The trials all stay open until the worker ends.
FORKING_WORKER = """
import asyncio, json, sys
from versalist.sandbox.forking import Forker, Stopped
TOOL = compile("def run(code): exec(code, globals()); return globals().pop('seen', None)", "<source>", "exec")
async def main():
    forker, trials = Forker(), {}
    while line := await asyncio.to_thread(sys.stdin.readline):
        name, code = json.loads(line)
        if name not in trials:
            trials[name] = await forker.fork(["inspect", "random"])
            await trials[name].ask(("load_tools", TOOL, "{}"), 30)
        try:
            reply = await trials[name].ask(("call_tool", "run", json.dumps({"code": code}), False), 30)
            print(reply.partition(b"\\n")[0].decode(), flush=True)
        except Stopped as stop:
            print(json.dumps({"stopped": str(stop.limit)}), flush=True)
asyncio.run(main())
"""


def run(program, tests, *, seconds=30, entry_point=None):
    return asyncio.run(attempt(program, tests, seconds=seconds, entry_point=entry_point))


class Worker:
    def __init__(self, process):
        self.process = process

    def begin(self, program, tests, *, seconds=30):
        print(json.dumps({"program": program, "tests": tests, "seconds": seconds}), file=self.process.stdin, flush=True)

    def run(self, program, tests, *, seconds=30):
        self.begin(program, tests, seconds=seconds)
        return SandboxResult(**json.loads(self.process.stdout.readline()))

    def call(self, trial, code):
        """For FORKING_WORKER: what the code left in `seen`, or else the whole reply."""
        print(json.dumps([trial, code]), file=self.process.stdin, flush=True)
        reply = json.loads(self.process.stdout.readline())
        return json.loads(reply["text"]) if "text" in reply else reply


def python_for_nobody():
    """The tests' own Python may be in root's home."""
    for python in (sys.executable, "/usr/local/bin/python3", "/usr/bin/python3"):
        try:
            subprocess.run([python, "-Sc", "from enum import StrEnum"], check=True, cwd="/", **AS_NOBODY)
        except (OSError, subprocess.CalledProcessError):
            continue
        return python
    return needs.lacks("no Python 3.11 is open to an ordinary user")


@contextmanager
def worker(user, script=WORKER):
    needs.program("bwrap")
    is_root = os.geteuid() == 0
    if user == "root" and not is_root:
        pytest.skip("the tests are not running as root")
    python, identity = (python_for_nobody(), AS_NOBODY) if is_root and user != "root" else (sys.executable, {})
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(needs.ROOT / "versalist", Path(folder, "versalist"))
        Path(folder).chmod(0o755)
        environment = {"PATH": os.environ["PATH"], "WORKER_SECRET": "hunter2"}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen([python, "-Sc", script], cwd=folder, env=environment, **pipes, **identity) as process:
            try:
                yield Worker(process)
            finally:
                process.kill()
