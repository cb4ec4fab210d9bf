"""Runs an agent or a verifier, and keeps its logs and its record."""

import os
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Any

from versalist.client.local import git, store
from versalist.client.local.records import Evaluation, Record, Run, Status
from versalist.client.processes import Ending, run_shell
from versalist.utils.text import storable


@dataclass(frozen=True)
class Launch:
    command: str
    timeout: float
    stdin: IO[bytes] | None
    stop: threading.Event
    # Called with the folder that the logs go to.
    on_start: Callable[[Path], None]


def record_run(launch: Launch, *, label: str | None) -> Run:
    run = Run(run_id=store.new_run_id(), label=label and storable(label), **_initial_fields(launch))
    # Saved first, so that `latest` can't fall back to an older run if this one is killed.
    store.save_run(run)
    run = _execute(launch, run, store.run_folder(run.run_id), _variables_of(run))
    store.save_run(run)
    return run


def record_evaluation(launch: Launch, run: Run, *, score: float | None) -> Evaluation:
    evaluation_id = store.new_evaluation_id(run.run_id)
    started = Evaluation(
        run_id=run.run_id, evaluation_id=evaluation_id, passed=False, score=None, **_initial_fields(launch)
    )
    folder = store.run_folder(run.run_id).absolute()
    variables = _variables_of(run) | {
        "VERSALIST_RUN_STATUS": run.status,
        "VERSALIST_RUN_EXIT_CODE": "" if run.exit_code is None else str(run.exit_code),
        "VERSALIST_RUN_STDOUT": str(folder / store.STDOUT_LOG),
        "VERSALIST_RUN_STDERR": str(folder / store.STDERR_LOG),
    }
    evaluation = _execute(launch, started, store.evaluation_folder(run.run_id, evaluation_id), variables)
    if evaluation.status != Status.INTERRUPTED:
        passed = evaluation.status == Status.COMPLETED
        if score is None:
            score = 100 if passed else 0
        evaluation = replace(evaluation, passed=passed, score=score)
    store.save_evaluation(evaluation)
    return evaluation


def _initial_fields(launch: Launch) -> dict[str, Any]:
    return {
        "command": storable(launch.command),
        "timeout_seconds": launch.timeout,
        "git_revision": git.revision(),
        "git_dirty": git.is_dirty(),
        "started_at": datetime.now(UTC).isoformat(timespec="milliseconds"),
    }


def _variables_of(run: Run) -> dict[str, str]:
    return {
        "VERSALIST_RUN_ID": run.run_id,
        "VERSALIST_RUN_DIR": str(store.run_folder(run.run_id).absolute()),
        "VERSALIST_RUN_LABEL": run.label or "",
    }


def _execute(launch: Launch, record: Record, folder: Path, variables: dict[str, str]) -> Record:
    with (folder / store.STDOUT_LOG).open("wb") as stdout, (folder / store.STDERR_LOG).open("wb") as stderr:
        launch.on_start(folder)
        finished = run_shell(
            launch.command,
            stdin=launch.stdin,
            stdout=stdout,
            stderr=stderr,
            env=os.environ | variables,
            timeout=launch.timeout,
            stop=launch.stop,
        )
    status = {
        Ending.EXITED: Status.COMPLETED if finished.exit_code == 0 else Status.FAILED,
        Ending.TIMED_OUT: Status.TIMED_OUT,
        Ending.STOPPED: Status.INTERRUPTED,
    }[finished.ending]
    return replace(record, status=status, exit_code=finished.exit_code, duration_ms=finished.duration_ms)
