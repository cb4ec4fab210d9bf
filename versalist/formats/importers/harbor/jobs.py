"""Gathers Harbor's job and trial files, which make one run for each job, agent, model and dataset."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from versalist.errors import Invalid, Refusal
from versalist.formats.importers.activity import Activity
from versalist.formats.importers.assembly import assemble, metric_headline, set_times
from versalist.formats.importers.atif import read_trajectory
from versalist.formats.importers.harbor.schema import GroupStats, Job, Trial
from versalist.formats.importers.harbor.trials import attempt_of, listed_trials, model_id, task_stem, trajectory_files
from versalist.formats.importers.import_limits import TrialCounter
from versalist.formats.importers.imported import ImportedRun
from versalist.formats.importers.json_stream import JsonStream
from versalist.formats.importers.read_results import ReadResult, catch_errors, error_result
from versalist.formats.importers.shapes import each, finite
from versalist.utils.text import counted, quoted

RESULT_FILE = "result.json"
# What a trial's agent and verifier wrote, which may include other tools' reports.
TRIAL_FOLDERS = ("agent", "artifacts", "steps", "verifier")


@dataclass(slots=True)
class _JobFiles:
    path: Path
    job: Job | None = None
    trials: dict[str, Trial] = field(default_factory=dict)
    folders: dict[str, Path] = field(default_factory=dict)


class Jobs:
    def __init__(self) -> None:
        self._jobs: list[tuple[Path, Job]] = []
        self._trials: list[tuple[Path, Trial]] = []

    def add_job(self, path: Path) -> list[Path]:
        """Returns the result files of the job's trials. Sibling folders from other jobs are left out."""
        counters: defaultdict[str, TrialCounter] = defaultdict(TrialCounter)

        def read_trial(stream: JsonStream) -> Trial:
            trial = Trial.read_by_field(stream)
            counters[trial.group].add(trial.task_name)
            return trial

        job = Job.read_file(path, trial_results=each(read_trial))
        self._jobs.append((path, job))
        listed = {name for group, stats in job.stats.evals.items() for name in listed_trials(group, stats)}
        files = sorted(path.parent.glob(f"*/{RESULT_FILE}"))
        return [file for file in files if file.is_file() and (file.parent.name in listed or _job_id(file) == job.id)]

    def add_trial(self, path: Path) -> None:
        self._trials.append((path, Trial.read_file(path)))

    def runs(self) -> Iterator[ReadResult]:
        for job_id, gathered in self._gather().items():
            stats = gathered.job.stats.evals if gathered.job else {}
            groups = {name: listed_trials(name, listed) for name, listed in stats.items()}
            for name, trial in gathered.trials.items():
                groups.setdefault(trial.group, {})[name] = trial
            if not any(groups.values()):
                yield ReadResult(gathered.path, Invalid("This Harbor job has no finished trials."))
            total = sum(map(len, groups.values()))
            for group in sorted(filter(groups.get, groups)):
                found = _read_group(gathered, [job_id, group], list(groups[group].values()), stats.get(group), total)
                yield from catch_errors(gathered.path, found)

    def _gather(self) -> dict[str, _JobFiles]:
        by_id = {
            job.id: _JobFiles(path, job, {trial.trial_name: trial for trial in job.trial_results})
            for path, job in self._jobs
        }
        job_in_folder = {path.resolve().parent: job.id for path, job in self._jobs}
        for path, trial in self._trials:
            job_id = job_in_folder.get(path.resolve().parent.parent, trial.id)
            gathered = by_id.setdefault(trial.config.job_id or job_id, _JobFiles(path))
            gathered.trials[trial.trial_name], gathered.folders[trial.trial_name] = trial, path.parent
        return by_id


def _job_id(trial_file: Path) -> str | None:
    try:
        return Trial.read_file(trial_file).config.job_id
    except (Refusal, OSError):
        return None


def _read_group(
    gathered: _JobFiles, identity: list[str], trials: list[Trial], stats: GroupStats | None, job_size: int
) -> Iterator[ReadResult]:
    described = [trial for trial in trials if trial.trial_name in gathered.trials]
    full_names = {task_stem(trial.trial_name): trial.task_name for trial in described}
    attempts = []
    for trial in trials:
        activity, folder = Activity(), gathered.folders.get(trial.trial_name)
        if trial.trial_name not in gathered.trials:
            trial = trial.model_copy(update={"task_name": full_names.get(trial.task_name, trial.task_name)})
        for path in trajectory_files(trial, folder) if folder else []:
            try:
                activity.extend(read_trajectory(path))
            except (Refusal, OSError) as problem:
                yield error_result(path, problem)
        attempts.append(attempt_of(trial, activity))
    rewards = sorted({name for attempt in attempts for name in attempt.scores})
    main = "reward" if "reward" in rewards or not rewards else rewards[0]
    first = (described or trials)[0]
    listed = listed_trials(identity[1], stats) if stats else {}
    rewards_by_trial = {trial.trial_name: _reward_in_totals(trial, listed, main) for trial in trials}
    run = assemble(
        attempts,
        tool="harbor",
        task=first.source,
        model_id=model_id(first),
        label=first.agent_info.name,
        main=main,
        # The job's file and its trials' files give the same identity, but part of a job gives another.
        identity=[*identity, rewards_by_trial],
    )
    run.detail = len(described) + sum(bool(attempt.activity.trajectory) for attempt in attempts)
    timed = [gathered.job] if gathered.job else trials
    set_times(run, [each.started_at for each in timed], [each.finished_at for each in timed])
    if len(rewards) > 1 and main != "reward":
        run.notes.append(f"No reward is named “reward”, so trials are scored by {quoted(main)}.")
    if absent := len(trials) - len(described):
        run.notes.append(f"The job's totals are all there is of {counted(absent, 'trial')}.")
    if gathered.job:
        _add_job_results(run, gathered.job, stats or GroupStats(), main, job_size)
    yield ReadResult(gathered.path, run)


def _reward_in_totals(trial: Trial, listed: dict[str, Trial], name: str) -> float | None:
    """Only a trial's own file says that its reward is invalid, and the job's totals may still list it."""
    source = trial if trial.reward_valid and not trial.is_void else listed.get(trial.trial_name)
    return source.verifier_result.rewards.get(name) if source else None


def _add_job_results(run: ImportedRun, job: Job, stats: GroupStats, main: str, job_size: int) -> None:
    metrics = stats.metrics[0] if stats.metrics else {}
    name = main if main in metrics else next(iter(metrics), "")
    if (value := finite(metrics.get(name))) is not None:
        run.headline = metric_headline(name, value, is_fraction=name in ("mean", main) and run.max_score == 1)
    if not job.finished_at and job_size < (job.n_total_trials or 0):
        run.ending, run.error = "failed", f"The job stopped after {job_size:,} of {job.n_total_trials:,} trials."
