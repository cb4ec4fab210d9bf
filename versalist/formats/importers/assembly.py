"""Turns any format's attempts into a run's cases, dimensions and trials."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import count

from versalist.errors import Invalid
from versalist.formats.importers.activity import microseconds
from versalist.formats.importers.attempts import Attempt
from versalist.formats.importers.import_limits import TrialCounter
from versalist.formats.importers.imported import Headline, ImportedCase, ImportedRun
from versalist.formats.importers.scales import Scale, find_scales
from versalist.formats.importers.texts import case_key, clipped, display_name
from versalist.records import TrialRecord, Verdict
from versalist.utils.hashing import content_hash
from versalist.utils.text import counted

UNKNOWN_MODEL = "unknown"
_NUMBER = re.compile(r"[0-9]{1,20}")
_MAX_TAGS = 20


def assemble(
    attempts: Sequence[Attempt],
    *,
    tool: str,
    task: str,
    model_id: str | None,
    label: str = "",
    main: str,
    identity: object,
) -> ImportedRun:
    """`main` names the score that becomes the trial's score. `identity` is JSON-like data unique to this run."""
    if not attempts:
        raise Invalid("The file holds no results.")
    notes: list[str] = []
    scales = find_scales(attempts, main, notes)
    by_case = _by_case(attempts)
    keys = sorted(by_case, key=lambda key: (_NUMBER.sub(lambda digits: digits[0].zfill(20), key), key))
    trials = [
        _trial(attempt, position, number, scales, main)
        for position, key in enumerate(keys)
        for number, attempt in enumerate(by_case[key], 1)
    ]
    span_ids = count(1)
    for trial in trials:
        for event in trial.events:
            event.span_id = f"{next(span_ids):016x}"
    return ImportedRun(
        tool=tool,
        task=display_name(task) or tool,
        model_id=display_name(model_id or "") or UNKNOWN_MODEL,
        label=display_name(label),
        identity=content_hash([tool, identity]),
        dimensions=[scale.dimension for scale in scales.values()],
        cases=[_case(key, by_case[key][0].case) for key in keys],
        trials=trials,
        max_score=scales[main].dimension.max_score,
        lowest_score=scales[main].dimension.lowest,
        notes=notes,
    )


def set_times(run: ImportedRun, starts: Iterable[datetime | None], ends: Iterable[datetime | None] = ()) -> None:
    """Sets the run's earliest start and latest end. An event with no time gets the run's start."""
    run.started_at = min(filter(None, starts), default=None)
    run.finished_at = max(filter(None, ends), default=None)
    started_us = microseconds(run.started_at)
    for trial in run.trials:
        for event in trial.events:
            event.started_us = event.started_us or started_us


def outcomes(attempts: Iterable[Attempt]) -> str:
    """A hash of the results, for a run's identity: a resumed or rescored log keeps its ids but is another run."""
    return content_hash(
        sorted(
            content_hash(
                [
                    attempt.case.key,
                    attempt.passed,
                    attempt.duration_ms,
                    {name: verdict.score for name, verdict in attempt.scores.items()},
                ]
            )
            for attempt in attempts
        )
    )


def passed_headline(passed: int, total: int, noun: str) -> Headline | None:
    if not 0 <= passed <= total or not total:
        return None
    return Headline(f"{passed:,} of {counted(total, noun)} passed", 100 * passed / total)


def metric_headline(name: str, value: float, *, is_fraction: bool) -> Headline:
    return Headline(f"{display_name(name)} {value:.4g}", 100 * value if is_fraction and 0 <= value <= 1 else None)


def _by_case(attempts: Sequence[Attempt]) -> dict[str, list[Attempt]]:
    by_case: dict[str, list[Attempt]] = {}
    counter = TrialCounter()
    for attempt in sorted(attempts, key=lambda attempt: attempt.order):
        counter.add(key := case_key(attempt.case.key))
        by_case.setdefault(key, []).append(attempt)
    return by_case


def _case(key: str, case: ImportedCase) -> ImportedCase:
    return replace(
        case,
        key=key,
        input=clipped(case.input) if case.input.strip() else key,
        expected=clipped(case.expected) if case.expected else None,
        tags=list(filter(None, map(display_name, case.tags[:_MAX_TAGS]))),
    )


def _trial(attempt: Attempt, position: int, number: int, scales: dict[str, Scale], main: str) -> TrialRecord:
    verdicts = {
        scale.dimension.id: scale.rescale(verdict)
        for name, verdict in attempt.scores.items()
        if (scale := scales.get(name))
    }
    dimension = scales[main].dimension
    score = verdicts[dimension.id].score if dimension.id in verdicts else None
    trial = attempt.as_trial(position, number, score, dimension.max_score)
    if trial.score is not None:
        # A crash scores zero on every dimension. Leaving it out would raise their means.
        zeros = {scale.dimension.id: Verdict(0.0) for scale in scales.values()} if score is None else {}
        trial.verdicts = zeros | verdicts
    return trial
