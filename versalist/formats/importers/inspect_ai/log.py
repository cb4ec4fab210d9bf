"""Reads an Inspect AI log, JSON or zipped (.eval), as a run."""

from collections.abc import Sequence
from pathlib import Path

from versalist.errors import Invalid, Refusal
from versalist.formats.importers.archives import Archive
from versalist.formats.importers.assembly import assemble, metric_headline, outcomes, set_times
from versalist.formats.importers.attempts import Attempt
from versalist.formats.importers.import_limits import TrialCounter
from versalist.formats.importers.imported import Headline, ImportedRun
from versalist.formats.importers.inspect_ai.chunks import ChunkedSamples
from versalist.formats.importers.inspect_ai.samples import attempt_of, problem_text, read_sample
from versalist.formats.importers.inspect_ai.schema import Log, Results, ScoreSummary
from versalist.formats.importers.json_stream import JsonStream, whole_document
from versalist.formats.importers.shapes import each
from versalist.formats.importers.texts import without_credentials
from versalist.utils.text import counted, quoted

# A log that is still being written has no header.json yet.
_HEADERS = ("header.json", "_journal/start.json")
_MEAN_METRICS = ("accuracy", "mean")
_SPREAD_METRICS = ("bootstrap_stderr", "std", "stderr", "var")


def is_log(archive: Archive) -> bool:
    return any(name in archive.members for name in _HEADERS)


def read_json_log(path: Path) -> list[ImportedRun]:
    samples = _Samples()
    return [_run(Log.read_file(path, samples=each(samples.read)), samples.attempts)]


def read_zipped_log(archive: Archive) -> ImportedRun:
    samples = _Samples()
    name = next(name for name in _HEADERS if name in archive.members)
    names = [name for name in archive.members if name.startswith("samples/") and name.endswith(".json")]
    chunked = ChunkedSamples(archive, names)
    try:
        with whole_document(archive.open(name)) as stream:
            log = Log.read_by_field(stream)
        for name in names:
            if name not in chunked.parts:
                with whole_document(archive.open(name)) as stream:
                    samples.read(stream)
        for name in chunked.folders:
            samples.add(attempt_of(chunked.read(name)))
    except Refusal as refusal:
        raise type(refusal)(f"In {quoted(name)}: {refusal.message}") from None
    return _run(log, samples.attempts)


class _Samples:
    def __init__(self) -> None:
        self.attempts: list[Attempt] = []
        self._counter = TrialCounter()

    def read(self, stream: JsonStream) -> None:
        self.add(read_sample(stream))

    def add(self, attempt: Attempt) -> None:
        self.attempts.append(attempt)
        self._counter.add(attempt.case.key)


def _run(log: Log, attempts: Sequence[Attempt]) -> ImportedRun:
    if not attempts:
        raise Invalid(
            "This Inspect AI log holds no samples. It stopped before the first, or ran with --no-log-samples."
        )
    spec, summary = log.eval, _headline_summary(log.results)
    run = assemble(
        attempts,
        tool="inspect",
        task=spec.task,
        model_id=spec.model,
        label=spec.solver,
        main=_main_score(attempts, summary, [scorer.name for scorer in spec.scorers]),
        identity=[spec.task, spec.model, spec.task_id, spec.run_id, spec.created, log.status, outcomes(attempts)],
    )
    set_times(run, [log.stats.started_at or spec.created], [log.stats.completed_at])
    run.headline = _headline(summary, log.results.headline.metric, run.max_score) if summary else None
    if log.status == "cancelled":
        run.ending = "cancelled"
    elif log.status != "success":
        run.ending = "failed"
        run.error = without_credentials(problem_text(log.error) or "The evaluation did not finish.")
    if missing := set(spec.dataset.sample_ids) - {attempt.case.key for attempt in attempts}:
        run.notes.append(f"The log has no result for {counted(len(missing), 'planned sample')}.")
    return run


def _headline_summary(results: Results) -> ScoreSummary | None:
    choice = results.headline
    measured = [summary for summary in results.scores if summary.metrics]
    chosen = [
        summary
        for summary in measured
        if choice.scorer in ("", summary.scorer)
        and choice.score in ("", summary.name)
        and choice.reducer in ("", summary.reducer)
    ]
    return next(iter(chosen or measured), None)


def _main_score(attempts: Sequence[Attempt], summary: ScoreSummary | None, scorers: list[str]) -> str:
    # A sample that lacks the first score must not put another in its place.
    by_key = sorted(attempts, key=lambda attempt: (-len(attempt.scores), attempt.case.key))
    names = list(dict.fromkeys(name for attempt in by_key for name in attempt.scores))
    if summary is None:
        declared = [name for scorer in scorers for name in names if scorer in (name, name.partition(".")[0])]
        return next(iter(declared or names), "score")
    named = [name for name in (f"{summary.scorer}.{summary.name}", summary.name) if name in names]
    parts = [name for name in names if name.startswith(f"{summary.name}.")]
    # Keep the headline's scorer even if it failed on every sample: another scorer's scores are no substitute.
    return next(iter(named or parts), summary.name)


def _headline(summary: ScoreSummary, chosen_metric: str, max_score: float) -> Headline | None:
    metric = min(summary.metrics, key=lambda name: (name != chosen_metric, name in _SPREAD_METRICS))
    if (value := summary.metrics[metric].value) is None:
        return None
    return metric_headline(f"{summary.name} {metric}", value, is_fraction=metric in _MEAN_METRICS and max_score == 1)
