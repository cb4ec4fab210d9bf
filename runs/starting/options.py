"""What a reader could run a challenge with."""

from typing_extensions import TypedDict

from accounts.actors import Actor, Permission
from catalog.access import access
from catalog.environments import PYTHON_SANDBOX, version_for, why_unavailable
from catalog.models import Challenge, EnvironmentVersion
from catalog.providers.endpoints import usable_models
from runs.models.snapshot import CallSettings
from runs.recording.spending import spending_today, why_cap_cannot_hold
from runs.starting.planning import make_plan
from runs.starting.sandbox_policy import sandbox_seconds
from versalist import limits
from versalist.errors import Refusal


class ModelOption(TypedDict):
    id: str
    provider: str
    runnable: bool
    # Why it cannot run, or why it runs on public cases only.
    reason: str | None
    evaluation_scope: str | None
    case_count: int | None
    estimated_cost_usd: float | None
    # False if this model or a judge has no known price. The warning then names it.
    cap_holds: bool | None
    cap_warning: str | None


class SandboxStatus(TypedDict):
    required: bool
    available: bool
    reason: str | None
    timeout_seconds: int | None


class RunOptions(TypedDict):
    can_run: bool
    models: list[ModelOption]
    sandbox: SandboxStatus
    max_trials: int
    daily_cap_usd: float
    spent_today_usd: float
    # The part of it that is for calls which reported no token counts.
    assumed_today_usd: float


def run_options(actor: Actor, reference: str) -> RunOptions:
    challenge, available = access(actor, Challenge, reference), usable_models(actor)
    environment = version_for(actor, challenge, None)
    models: list[ModelOption] = []
    for model in available.values():
        try:
            plan = make_plan(
                actor.workspace,
                available,
                challenge=challenge,
                version=challenge.current,
                skill=None,
                environment=environment,
                model_id=model.id,
                trials=1,
                settings=CallSettings(),
            )
            reason = plan.snapshot.scope_reason
        except Refusal as refusal:
            plan, reason = None, refusal.message
        models.append(
            {
                "id": model.id,
                "provider": model.credential.provider,
                "runnable": plan is not None,
                "reason": reason,
                "evaluation_scope": plan.scope if plan else None,
                "case_count": plan.case_count if plan else None,
                "estimated_cost_usd": plan.estimated_cost if plan and plan.is_fully_priced else None,
                "cap_holds": plan.is_fully_priced if plan else None,
                "cap_warning": why_cap_cannot_hold(plan.unpriced_models) if plan else None,
            }
        )
    spending = spending_today(actor.workspace.id)
    return {
        "can_run": actor.can(Permission.RUN),
        "models": models,
        "sandbox": _sandbox_status(actor, challenge, environment),
        "max_trials": limits.TRIALS,
        "daily_cap_usd": actor.workspace.daily_cap_usd,
        "spent_today_usd": spending.usd,
        "assumed_today_usd": spending.assumed_usd,
    }


def _sandbox_status(actor: Actor, challenge: Challenge, environment: EnvironmentVersion | None) -> SandboxStatus:
    try:
        seconds = sandbox_seconds(actor.workspace, challenge.current, environment)
    except Refusal as refusal:
        return {"required": True, "available": False, "reason": refusal.message, "timeout_seconds": None}
    reason = why_unavailable(PYTHON_SANDBOX)
    return {"required": seconds is not None, "available": reason is None, "reason": reason, "timeout_seconds": seconds}
