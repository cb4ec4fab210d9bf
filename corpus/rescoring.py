"""Scores runs' stored outputs again, without calling their agents."""

from dataclasses import replace
from typing import Any

from accounts.actors import Actor
from catalog.access import access, public_cases
from catalog.challenges.versions import rubric_of
from catalog.models import Challenge, ChallengeVersion
from catalog.providers.endpoints import usable_models
from runs.comparing.matching import Identity, match_cases
from runs.engine.kept_answers import final_copy, unscored_copy
from runs.models import Origin, Run
from runs.outcomes import PROGRAM_FAILURES
from runs.recording.held_answers import hold_answers
from runs.recording.results import BATCH, record_trials
from runs.recording.trials import stored_trials
from runs.starting import hosted
from runs.starting.planning import Plan, scoring_snapshot
from versalist.errors import Conflict
from versalist.questions import as_asked
from versalist.records import Cause, TrialRecord, void_trial
from versalist.scoring.dimensions import DimensionSpec
from versalist.scoring.rubric import score_worst
from versalist.utils.batching import batched
from versalist.utils.hashing import content_hash

NOT_KEPT = "OUTPUT_NOT_KEPT"
_NO_OUTPUT = "The original run kept no output for this trial, so there is nothing to score."
_PUBLIC_ONLY = "Stored outputs were scored again, and a private case's are never stored."


def score_again(actor: Actor, original: Run, rubric: str, fields: dict[str, Any]) -> Run:
    """Opens the new run, with `fields`. Call it in a transaction, for the original's owner."""
    challenge = access(actor, Challenge, original.challenge_id)
    version = challenge.current if rubric == "current" else original.challenge_version
    earlier_position = match_cases(_questions(original.challenge_version), _questions(version))
    if not earlier_position and version.prompt != original.challenge_version.prompt:
        raise Conflict("The prompt has changed, so this run answered other questions. Run it again.", code=NOT_KEPT)
    answered = original.trials.exclude(output=None, reported__isnull=True).values_list("position", flat=True)
    if not set(answered).intersection(earlier_position.values()):
        raise Conflict("No output of this run was kept for any public case of that version.", code=NOT_KEPT)
    environment = original.environment_version
    snapshot = scoring_snapshot(actor.workspace, usable_models(actor), version, environment, scope_reason=_PUBLIC_ONLY)
    plan = Plan(version, original.skill_version, environment, original.model_id, original.trial_count, snapshot)
    run = hosted.open_planned(actor, plan, **fields)
    dimensions = rubric_of(version)
    for positions in batched(range(run.step_count), BATCH // run.trial_count):
        stored = stored_trials(original, [earlier_position[each] for each in positions if each in earlier_position])
        earlier = {
            (position, trial.number): trial
            for position in positions
            for trial in stored.get(earlier_position.get(position, -1), [])
        }
        trials = [
            _to_score(original, earlier.get((position, number)), position, number, dimensions)
            for position in positions
            for number in range(1, run.trial_count + 1)
        ]
        hold_answers(run, [trial for trial in trials if trial.category is None])
        record_trials(run, [trial for trial in trials if trial.category is not None])
    return run


def _questions(version: ChallengeVersion) -> dict[int, Identity]:
    """With the prompt filled in, since an output answers only the very question that was asked."""
    return {
        position: Identity(row.key, content_hash(as_asked(row.content, version.prompt).input), private=False)
        for _, position, row in public_cases(version, slice(None))
    }


def _to_score(
    original: Run, old: TrialRecord | None, position: int, number: int, rubric: list[DimensionSpec]
) -> TrialRecord:
    """A trial with a category is final. One without holds an answer for the job to score."""
    if (
        old
        and (category := old.category)
        and category in PROGRAM_FAILURES
        and original.origin == Origin.LOCAL
        and old.sandbox_ms is None
    ):
        return score_worst(final_copy(old, position), rubric, category)
    if old is None:
        old = void_trial(position, number, cause=Cause.UNKNOWN, missing=["agent_output"], error="")
    if not old.has_answer and not _was_silent(old):
        why = (old.error or "").removeprefix(_NO_OUTPUT).strip()
        return replace(final_copy(old, position), error=f"{_NO_OUTPUT} {why}".strip())
    return unscored_copy(old, position)


def _was_silent(trial: TrialRecord) -> bool:
    """Release 0.1.0 stored an empty reply as void."""
    return trial.score is not None or (trial.cause == Cause.INVALID_OUTPUT and trial.void_fields == ["agent_output"])
