"""Where records are kept under .versalist/, and how they are found."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from versalist.client.local.records import Evaluation, Run, Status, read_record, write_record
from versalist.errors import Conflict, Invalid, NotFound, Refusal
from versalist.utils.text import quoted

RUNS = Path(".versalist/runs")
# Those of `evaluate`.
RECORDS = Path(".versalist/records")
STDOUT_LOG = "stdout.log"
STDERR_LOG = "stderr.log"

# Ids sort by start time. The prefix distinguishes them from the server's UUIDs.
_DATED_ID = re.compile(r"(run|eval)-\d{8}-\d{6}-\d{6}")
_PLAIN_NAME = re.compile(r"\w[\w-]{0,99}", re.ASCII)


def run_folder(run_id: str) -> Path:
    return RUNS / run_id


def evaluation_folder(run_id: str, evaluation_id: str) -> Path:
    return _evaluations_of(run_id) / evaluation_id


def new_run_id() -> str:
    run_id = _claim_folder(RUNS, "run")
    keep_out_of_commits()
    return run_id


def keep_out_of_commits() -> None:
    """Logs and answers can hold secrets."""
    with suppress(FileExistsError), (RUNS.parent / ".gitignore").open("x") as file:
        file.write("*\n")


def new_evaluation_id(run_id: str) -> str:
    return _claim_folder(_evaluations_of(run_id), "eval")


def save_run(run: Run) -> None:
    write_record(run_folder(run.run_id) / "run.json", run)


def save_evaluation(evaluation: Evaluation) -> None:
    write_record(evaluation_folder(evaluation.run_id, evaluation.evaluation_id) / "evaluation.json", evaluation)


def finished_run(reference: str) -> Run:
    """`reference` is a run id, or `latest`."""
    run_id = _latest_run_id() if reference == "latest" else reference
    if not _PLAIN_NAME.fullmatch(run_id):
        raise Invalid(f"{quoted(reference)} is not a run id. Give the name of a folder in {RUNS}, or `latest`.")
    if not run_folder(run_id).is_dir():
        raise NotFound(f"There is no run {run_id} in {RUNS.absolute()}.")
    # Paths are built from the id, so use the folder's name and don't trust the id in the file.
    run = replace(read_record(run_folder(run_id) / "run.json", Run), run_id=run_id)
    if run.status == Status.RUNNING:
        raise Conflict(f"Run {run_id} is still running, or was killed before its result was saved.")
    return run


def latest_scored_evaluation(run_id: str) -> Evaluation:
    for evaluation_id in _ids_newest_first(_evaluations_of(run_id)):
        path = evaluation_folder(run_id, evaluation_id) / "evaluation.json"
        if path.exists() and (evaluation := read_record(path, Evaluation)).score is not None:
            return evaluation
    raise Conflict(
        f"Run {run_id} has not been evaluated. Use: versalist evaluate --run {run_id} --command VERIFIER",
        code="NOT_EVALUATED",
    )


@contextmanager
def refusing_system_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Refusal(f"Could not use {error.filename or RUNS}: {error.strerror}.", code="STORAGE_ERROR") from None


def _evaluations_of(run_id: str) -> Path:
    return run_folder(run_id) / "evaluations"


def _latest_run_id() -> str:
    if run_ids := _ids_newest_first(RUNS):
        return run_ids[0]
    raise NotFound(f"There are no runs in {RUNS.absolute()}. Record one with: versalist run --command AGENT")


def _ids_newest_first(parent: Path) -> list[str]:
    return sorted((path.name for path in parent.glob("*") if _DATED_ID.fullmatch(path.name)), reverse=True)


def _claim_folder(parent: Path, prefix: str) -> str:
    parent.mkdir(parents=True, exist_ok=True)
    while True:
        name = f"{prefix}-{datetime.now(UTC):%Y%m%d-%H%M%S-%f}"
        with suppress(FileExistsError):
            (parent / name).mkdir()
            return name
