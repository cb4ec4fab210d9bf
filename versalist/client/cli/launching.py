"""What `run` and `evaluate` share: their options, and how they report on a command."""

import argparse
import os
import sys
import threading
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from versalist import limits
from versalist.client.cli.arguments import shell_command, timeout_seconds
from versalist.client.cli.output import report, say
from versalist.client.local.records import Execution, Status
from versalist.client.local.store import STDERR_LOG, STDOUT_LOG
from versalist.utils.text import figure

if TYPE_CHECKING:
    from versalist.client.local.recording import Launch

DEFAULT_TIMEOUT_SECONDS = 900
_SHOWN_BYTES = 2000
_SHOWN_LINES = 10


def add_launch_options(parser: argparse.ArgumentParser, *, subject: str) -> None:
    parser.add_argument("--command", required=True, type=shell_command, help=f"the shell command that runs {subject}")
    parser.add_argument(
        "--timeout",
        type=timeout_seconds,
        default=DEFAULT_TIMEOUT_SECONDS,
        metavar="SECONDS",
        help=f"when to end all its processes (default: %(default)s, at most {limits.COMMAND_SECONDS:,})",
    )


def launch_from(options: argparse.Namespace, stop: threading.Event) -> "Launch":
    from versalist.client.local.recording import Launch

    def announce(folder: Path) -> None:
        if sys.stderr.isatty():
            say(f"Running for up to {figure(options.timeout)} s. To watch: tail -f {folder}/*.log", sys.stderr)

    # Don't pass a terminal as stdin: the command would wait at a prompt that only the log shows.
    stdin = sys.stdin.buffer if sys.stdin and not sys.stdin.isatty() else None
    return Launch(options.command, options.timeout, stdin, stop, announce)


def outcome_of(record: Execution) -> str:
    if record.status == Status.TIMED_OUT:
        return f"timed out after {figure(record.timeout_seconds)} s"
    ending = "was interrupted" if record.status == Status.INTERRUPTED else f"exited with code {record.exit_code}"
    return f"{ending} after {figure((record.duration_ms or 0) / 1000)} s"


def report_execution(record: Execution, folder: Path, headline: str, *, as_json: bool) -> None:
    stdout_log, stderr_log = folder / STDOUT_LOG, folder / STDERR_LOG
    failed = record.status in (Status.FAILED, Status.TIMED_OUT)
    if failed and not as_json and (last_lines := _last_lines(stderr_log) or _last_lines(stdout_log)):
        say(last_lines, sys.stderr)
    result = asdict(record) | {"stdout_log": str(stdout_log), "stderr_log": str(stderr_log)}
    report(result, f"{headline}\nRecord and logs: {folder}", as_json=as_json)


def _last_lines(log: Path) -> str:
    try:
        with log.open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - _SHOWN_BYTES))
            text = file.read(_SHOWN_BYTES).decode(errors="replace")
    except FileNotFoundError:
        return ""
    return "\n".join(text.rstrip().splitlines()[-_SHOWN_LINES:])
