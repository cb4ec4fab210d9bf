"""The results.json of a Terminal-Bench 1 run."""

from contextlib import suppress
from pathlib import Path

from versalist.errors import Refusal
from versalist.formats.importers.activity import elapsed_ms
from versalist.formats.importers.assembly import assemble, metric_headline, outcomes, set_times
from versalist.formats.importers.attempts import PASSED, Attempt
from versalist.formats.importers.import_limits import TrialCounter
from versalist.formats.importers.imported import ImportedCase, ImportedRun
from versalist.formats.importers.json_stream import JsonStream
from versalist.formats.importers.shapes import Count, Moment, Number, Shape, Text, each
from versalist.records import Category, Cause, Usage

METADATA_FILE = "run_metadata.json"
_FAULTS: dict[str, Category | Cause] = {
    "agent_timeout": Category.TIMEOUT,
    "context_length_exceeded": Category.OUTPUT_LIMIT,
    "output_length_exceeded": Category.OUTPUT_LIMIT,
    "fatal_llm_parse_error": Category.RUNTIME_ERROR,
    "unknown_agent_error": Category.RUNTIME_ERROR,
    "test_timeout": Cause.TIMEOUT,
    "parse_error": Cause.INVALID_OUTPUT,
}


class Trial(Shape):
    task_id: Text
    trial_name: Text = ""
    instruction: Text = ""
    is_resolved: bool | None = None
    failure_mode: Text = "unset"
    parser_results: dict[str, Text] = {}
    total_input_tokens: Count = None
    total_output_tokens: Count = None
    trial_started_at: Moment = None
    trial_ended_at: Moment = None
    agent_started_at: Moment = None
    agent_ended_at: Moment = None


class Results(Shape):
    id: Text = ""
    results: list[Trial]
    accuracy: Number = None


class Metadata(Shape):
    agent_name: Text = ""
    model_name: Text = ""


def read_results(path: Path) -> list[ImportedRun]:
    counter = TrialCounter()

    def read_trial(stream: JsonStream) -> Trial:
        counter.add((trial := Trial.read(stream)).task_id)
        return trial

    results, metadata = Results.read_file(path, results=each(read_trial)), Metadata()
    # The metadata only adds names. If it is damaged, the folder search reports that separately.
    with suppress(Refusal, OSError):
        metadata = Metadata.read_file(path.with_name(METADATA_FILE))
    trials = results.results
    attempts = [_attempt(trial, metadata.model_name) for trial in trials]
    run = assemble(
        attempts,
        tool="terminal-bench",
        task="Terminal-Bench",
        model_id=metadata.model_name,
        label=metadata.agent_name,
        main=PASSED,
        identity=[results.id, outcomes(attempts)],
    )
    set_times(run, [trial.trial_started_at for trial in trials], [trial.trial_ended_at for trial in trials])
    if results.accuracy is not None:
        run.headline = metric_headline("accuracy", results.accuracy, is_fraction=True)
    return [run]


def _attempt(trial: Trial, model: str) -> Attempt:
    attempt = Attempt(
        ImportedCase(trial.task_id, trial.instruction),
        # Names hold numbers such as "2-of-10", so sort by length first.
        order=(len(trial.trial_name), trial.trial_name),
        fault=_FAULTS.get(trial.failure_mode),
        duration_ms=elapsed_ms(trial.agent_started_at, trial.agent_ended_at),
    )
    if trial.failure_mode not in ("unset", "none"):
        attempt.error = f"Terminal-Bench recorded {trial.failure_mode}."
    if trial.is_resolved is not None:
        failed = [name for name, status in trial.parser_results.items() if status != "passed"]
        attempt.set_passed(trial.is_resolved, f"Did not pass: {', '.join(failed)}" if failed else "")
        attempt.fault = attempt.fault or Category.ASSERTION_FAILED
    elif attempt.fault == Category.RUNTIME_ERROR and not trial.agent_started_at:
        # Terminal-Bench uses the same failure mode for its own faults, such as a container that did not build.
        attempt.fault = Cause.UNKNOWN
    # Agents that count no tokens report 0.
    if trial.total_input_tokens or trial.total_output_tokens:
        usage = Usage(trial.total_input_tokens, trial.total_output_tokens)
        attempt.activity.reconcile_usage(usage, trial.agent_started_at, attempt.duration_ms, model)
    return attempt
