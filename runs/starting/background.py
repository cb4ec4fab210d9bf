"""Background runs: a pinned target and a model, started by a program and limited in number."""

from uuid import UUID

from django.conf import settings
from pydantic import Field

from accounts.actors import Actor
from accounts.workspaces import lock_workspace
from catalog.access import access_skill_version
from runs.models import ACTIVE, Run
from runs.starting import hosted
from runs.starting.planning import RunRequest
from versalist import limits
from versalist.errors import Refusal
from versalist.utils.validation import OutputsChoice, Strict, Visibility


class Target(Strict):
    challenge_id: UUID
    skill_bundle_version_id: UUID
    environment_version_id: UUID | None = None

    def request(self, actor: Actor, *, model_id: str, trials: int, visibility: Visibility) -> RunRequest:
        return RunRequest(
            challenge_id=self.challenge_id,
            skill_bundle_id=access_skill_version(actor, self.skill_bundle_version_id).skill_id,
            skill_bundle_version_id=self.skill_bundle_version_id,
            environment_version_id=self.environment_version_id,
            model_id=model_id,
            trials=trials,
            visibility=visibility,
        )


class BackgroundRequest(Target):
    model_id: str = Field(max_length=300)
    trials: int = Field(default=1, ge=1, le=limits.TRIALS)
    visibility: Visibility = "workspace"
    outputs_visibility: OutputsChoice = None


def require_background_runs() -> None:
    if not settings.BACKGROUND_RUNS:
        message = "The operator has turned off background runs, sweeps and registered comparisons."
        raise Refusal(message, code="SECURITY_REVIEW_REQUIRED", status=503)


def start_background_run(actor: Actor, *, request: BackgroundRequest, idempotency_key: UUID) -> Run:
    require_background_runs()
    wanted = request.request(actor, model_id=request.model_id, trials=request.trials, visibility=request.visibility)
    wanted.outputs_visibility = request.outputs_visibility
    return hosted.start_run(actor, request=wanted, idempotency_key=idempotency_key, check_run_limit=_check_run_limit)


def _check_run_limit(actor: Actor) -> None:
    lock_workspace(actor.workspace.id)
    under_way = Run.objects.filter(
        workspace=actor.workspace, status__in=ACTIVE, is_background=True, group_id=None, owner=actor.user
    )
    if under_way.count() >= limits.BACKGROUND_RUNS:
        message = f"You have {limits.BACKGROUND_RUNS} background runs under way. Wait for one to end, or cancel one."
        raise Refusal(message, code="RUN_LIMIT_EXCEEDED", status=429)
