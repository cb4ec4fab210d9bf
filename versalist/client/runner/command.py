"""An agent that is a shell command: a case on stdin, its answer on stdout."""

import io
import os
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any
from urllib.parse import quote

from versalist import limits
from versalist.client.processes import Ending, run_shell
from versalist.client.runner.agents import OpenRun, Step, Task, agent_environment
from versalist.client.runner.loops import in_thread
from versalist.formats.otlp.spans import CASE_KEY, RUN_ID, TRIAL
from versalist.utils.text import storable

_STDERR_BYTES = 16_000
# The shell's exit codes for a command that cannot be executed or found.
_DID_NOT_START = (126, 127)


class _OutputTooLarge(Exception):
    pass


class _LimitedBuffer(io.BytesIO):
    def __init__(self, most_bytes: int) -> None:
        super().__init__()
        self._most_bytes = most_bytes

    def write(self, data: Any) -> int:
        if self.tell() + len(data) > self._most_bytes:
            raise _OutputTooLarge
        return super().write(data)


class _TailBuffer(io.BytesIO):
    tail = b""

    def write(self, data: Any) -> int:
        self.tail = (self.tail + data)[-_STDERR_BYTES:]
        return len(data)


@contextmanager
def _skill_file(skill: str | None) -> Iterator[str]:
    if not skill:
        yield ""
        return
    with tempfile.NamedTemporaryFile(suffix=".md") as file:
        file.write(skill.encode())
        file.flush()
        yield file.name


@contextmanager
def _in_file(question: bytes) -> Iterator[IO[bytes]]:
    with tempfile.TemporaryFile() as file:
        file.write(question)
        file.seek(0)
        yield file


@contextmanager
def _piped(question: bytes) -> Iterator[IO[bytes]]:
    """For what must not reach a disk."""
    reading, writing = os.pipe()

    def write() -> None:
        with suppress(BrokenPipeError), os.fdopen(writing, "wb") as pipe:
            pipe.write(question)

    with os.fdopen(reading, "rb") as pipe:
        in_thread(write)
        yield pipe


class CommandIO:
    """How a command is asked, and how it answers. This is the plain way: text in, and text out."""

    most_bytes = limits.TEXT_BYTES

    def question(self, task: Task) -> bytes:
        return task.input.encode()

    def step(self, task: Task, printed: str, *, has_failed: bool) -> Step:
        return task.step(agent_output=printed.removesuffix("\n"))


@dataclass(frozen=True)
class CommandAgent:
    command: str
    timeout: float
    concurrency: int
    server: str
    run: OpenRun
    skill: str | None
    io: CommandIO
    folder: Path | None = None
    variables: Mapping[str, str | None] = field(default_factory=dict)

    def answer_all(self, tasks: list[Task], deliver: Callable[[Step], None], stop: threading.Event) -> str | None:
        """If the command never starts, the run is broken. If it starts at least once, each failure scores zero."""
        not_started: list[Step] = []
        ever_started = False
        with _skill_file(self.skill) as skill_file, ThreadPoolExecutor(self.concurrency) as threads:

            def answer(task: Task) -> None:
                nonlocal ever_started
                step, exit_code = (None, None) if stop.is_set() else self._answer(task, skill_file, stop)
                if step and exit_code in _DID_NOT_START:
                    not_started.append(step)
                elif step:
                    ever_started = True
                    deliver(step)

            list(threads.map(answer, tasks))
        for step in not_started:
            deliver(step if ever_started else step | {"failure_category": None, "agent_output": None})
        return f"The command did not start. {not_started[0]['error']}" if not_started and not ever_started else None

    def _answer(self, task: Task, skill_file: str, stop: threading.Event) -> tuple[Step | None, int | None]:
        most_bytes = self.io.most_bytes
        error = f"The command wrote more than {most_bytes // limits.MB} MB."
        too_large = task.step(failure_category="output_limit", error=error)
        stdout, stderr = _LimitedBuffer(most_bytes), _TailBuffer()
        with (_piped if task.case.get("private") else _in_file)(self.io.question(task)) as stdin:
            environment = self._environment(task, skill_file)
            try:
                finished = run_shell(
                    self.command,
                    stdin=stdin,
                    stdout=stdout,
                    stderr=stderr,
                    env=environment,
                    folder=self.folder,
                    timeout=self.timeout,
                    stop=stop,
                )
            except _OutputTooLarge:
                return too_large, None
        output, errors = (storable(data.decode(errors="replace")) for data in (stdout.getvalue(), stderr.tail))
        if len(output.encode()) > most_bytes:
            return too_large, None
        step = self.io.step(task, output, has_failed=finished.exit_code != 0) | {"duration_ms": finished.duration_ms}
        if finished.ending == Ending.TIMED_OUT:
            step |= {
                "failure_category": "timeout",
                "error": f"The command ran past {self.timeout:g} s.\n{errors}".strip(),
            }
        elif finished.exit_code:
            step |= {
                "failure_category": "runtime_error",
                "error": f"It exited with {finished.exit_code}.\n{errors}".strip(),
            }
        return (None if finished.ending == Ending.STOPPED else step), finished.exit_code

    def _environment(self, task: Task, skill_file: str) -> dict[str, str]:
        """In place of the user's API key, the agent gets a token that can only add spans to this run."""
        names = {RUN_ID: self.run.id, CASE_KEY: task.key, TRIAL: task.trial}
        attributes = [
            os.environ.get("OTEL_RESOURCE_ATTRIBUTES"),
            *(f"{k}={quote(str(v), safe='')}" for k, v in names.items()),
        ]
        exporter = {"PROTOCOL": "http/protobuf", "HEADERS": f"x-api-key={self.run.trace_token}"}
        return {
            **agent_environment(self.variables),
            **{
                f"OTEL_EXPORTER_OTLP_{scope}{name}": value
                for scope in ("", "TRACES_")
                for name, value in exporter.items()
            },
            "OTEL_EXPORTER_OTLP_ENDPOINT": self.server,
            "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": f"{self.server}/v1/traces",
            "OTEL_TRACES_EXPORTER": "otlp",
            "OTEL_METRICS_EXPORTER": "none",
            "OTEL_LOGS_EXPORTER": "none",
            "OTEL_RESOURCE_ATTRIBUTES": ",".join(filter(None, attributes)),
            "VERSALIST_RUN_ID": self.run.id,
            "VERSALIST_CASE_KEY": task.key,
            "VERSALIST_TRIAL": str(task.trial),
            **({"VERSALIST_SEED": str(task.case["seed"])} if "seed" in task.case else {}),
            **({"VERSALIST_SKILL_FILE": skill_file} if self.skill else {}),
        }
