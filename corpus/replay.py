"""A new run from an old one: its stored outputs scored again, or its saved snapshot run again."""

from dataclasses import replace
from typing import Any, Literal
from uuid import UUID

from pydantic import Field

from accounts.actors import Actor, Permission
from catalog.access import POLICY_BLOCKED, access, public_cases, require_runnable
from catalog.challenges.versions import rubric_of
from catalog.models import Challenge, ChallengeVersion
from catalog.providers.endpoints import usable_models
from corpus.records import access_record
from runs.engine.program_events import without_test_runs
from runs.models import Origin, Run
from runs.outcomes import PROGRAM_FAILURES
from runs.recording.held_answers import hold_answers
from runs.recording.results import BATCH, record_trials
from runs.recording.spending import require_budget
from runs.recording.trials import stored_trials
from runs.starting import hosted
from runs.starting.planning import Plan, scoring_snapshot
from versalist.errors import Conflict, Forbidden
from versalist.records import Cause, TrialRecord, TrialStatus, void_trial
from versalist.scoring.dimensions import DimensionSpec
from versalist.scoring.rubric import score_worst
from versalist.utils.batching import batched
from versalist.utils.validation import Strict

NOT_KEPT = "OUTPUT_NOT_KEPT"
_PUBLIC_ONLY = "Stored outputs were scored again, and a private case's are never stored."


class ReplayRequest(Strict):
    mode: Literal["replay_verifiers", "replay_full"]
    rubric: Literal["original", "current"] = Field(
        default="current", description="For replay_verifiers: the run's own version of the challenge, or the newest"
    )


def replay(actor: Actor, *, record_id: UUID, request: ReplayRequest, idempotency_key: UUID) -> Run:
    run_access = access_record(actor, record_id)
    original = run_access.run
    if not run_access.is_owner:
        raise Forbidden("Only a run's owner can replay it.", code=POLICY_BLOCKED)
    actor.require(Permission.RUN, code=POLICY_BLOCKED)
    require_runnable(original.challenge)

    def start(identity: dict[str, Any]) -> Run:
        fields = {name: getattr(original, name) for name in ("skill", "visibility", "comparison_role", "origin")}
        fields |= {"replay_of": original, "replay_mode": request.mode, **identity}
        if request.mode == "replay_verifiers":
            return _score_again(actor, original, request.rubric, fields)
        if not original.calls_its_agent:
            raise Conflict("This server did not call this run's agent, so it has no snapshot to run again.")
        plan = hosted.plan_again(actor, original)
        require_budget(actor.workspace, plan.estimated_cost)
        return hosted.open_planned(actor, plan, **fields)

    return hosted.start_idempotently(actor, idempotency_key, {"replay_of": record_id, **request.model_dump()}, start)


def _score_again(actor: Actor, original: Run, rubric: str, fields: dict[str, Any]) -> Run:
    challenge = access(actor, Challenge, original.challenge_id)
    version = challenge.current if rubric == "current" else original.challenge_version
    earlier_position = _earlier_positions(original.challenge_version, version)
    answered = original.trials.filter(output__isnull=False).values_list("position", flat=True)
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


def _earlier_positions(earlier: ChallengeVersion, version: ChallengeVersion) -> dict[int, int]:
    """For each public case of `version`, where the same key and input stood in the earlier one."""
    before = {(case.row.key, case.row.input_digest): case.position for case in public_cases(earlier, slice(None))}
    now = ((case.position, (case.row.key, case.row.input_digest)) for case in public_cases(version, slice(None)))
    return {position: before[same] for position, same in now if same in before}


def _to_score(
    original: Run, old: TrialRecord | None, position: int, number: int, rubric: list[DimensionSpec]
) -> TrialRecord:
    """A trial with a category is final. One without holds an answer for the job to score."""
    if old and old.category in PROGRAM_FAILURES and original.origin == Origin.LOCAL and old.sandbox_ms is None:
        return score_worst(replace(old, position=position), rubric, old.category)  # type: ignore[arg-type]
    if old is None or not (old.output or "").strip():
        missing = "The original run kept no output for this trial, so there is nothing to score."
        return void_trial(position, number, cause=Cause.UNKNOWN, missing=["agent_output"], error=missing)
    trajectory = without_test_runs(old.trajectory)
    return TrialRecord(
        position,
        number,
        TrialStatus.VOID,
        output=old.output,
        duration_ms=old.duration_ms,
        model_ms=old.model_ms,
        usage=old.usage,
        trajectory=trajectory,
        command_count=sum(event["type"] == "command" for event in trajectory),
    )
