"""Registering a comparison: everything is frozen first, and only then do its two runs start."""

from dataclasses import dataclass, replace
from datetime import date
from typing import Any
from uuid import UUID

from django.db import transaction
from pydantic import Field

from accounts.actors import Actor, Permission
from accounts.audit import audit
from catalog.access import POLICY_BLOCKED, access
from catalog.cases.storage import CaseRow
from catalog.challenges.suites import build_suite, store_suite
from catalog.environments import version_for
from catalog.models import Challenge
from catalog.providers.approvals import require_approval
from catalog.providers.endpoints import HostedModel, pick_model, usable_models
from catalog.providers.trust import may_judge_a_comparison
from governance.access import access_comparison
from governance.amendments import lock_amendment, require_open_and_current
from governance.deciding.suite import freeze_findings
from governance.models import Amendment, Comparison, ComparisonStatus
from runs.models.snapshot import CallSettings
from runs.recording.spending import require_budget
from runs.starting import hosted
from runs.starting.background import require_background_runs
from runs.starting.planning import Plan, deciding_model_ids, make_plan
from versalist import limits
from versalist.errors import Conflict, Forbidden

NO_CAPTURE = "Trace capture is off in this workspace. An admin can turn it on at /settings/payloads."


class ComparisonRequest(CallSettings):
    amendment_id: UUID
    challenge_id: UUID
    model_id: str = Field(max_length=300)
    environment_version_id: UUID | None = Field(default=None, description="Default: the challenge's binding")
    trials: int = Field(default=1, ge=1, le=limits.TRIALS)


@dataclass(frozen=True, slots=True)
class ComparisonPlan:
    baseline: Plan
    candidate: Plan
    snapshot_date: date
    added_cases: list[CaseRow]
    findings: dict[str, dict[str, Any]]

    @property
    def call_count(self) -> int:
        return self.baseline.call_count + self.candidate.call_count

    @property
    def estimated_cost(self) -> float:
        return (self.baseline.estimated_cost or 0) + (self.candidate.estimated_cost or 0)


def plan_comparison(actor: Actor, amendment: Amendment, request: ComparisonRequest) -> ComparisonPlan:
    require_background_runs()
    actor = actor.within(amendment.workspace_id)
    actor.require(Permission.RUN, code=POLICY_BLOCKED)
    require_open_and_current(amendment)
    available, challenge = usable_models(actor), access(actor, Challenge, request.challenge_id)
    snapshot_date = _require_capture_and_approval(actor, pick_model(available, request.model_id))
    findings = freeze_findings(actor.workspace.id, challenge)
    baseline = make_plan(
        actor.workspace,
        available,
        challenge=challenge,
        version=build_suite(challenge.current, findings.added, findings.authors),
        skill=amendment.base_version,
        environment=version_for(actor, challenge, request.environment_version_id),
        model_id=request.model_id,
        trials=request.trials,
        settings=CallSettings(
            **request.model_dump(include=set(CallSettings.model_fields)) | {"seed": request.seed or 0}
        ),
    )
    if reason := baseline.snapshot.scope_reason:
        raise Forbidden(f"A comparison runs every case and finding. {reason}", code=POLICY_BLOCKED)
    for judge in (available[judge_id] for judge_id in deciding_model_ids(baseline.version)):
        # A member could otherwise give their own endpoint the name of the judge, or of the played user.
        if not may_judge_a_comparison(judge.credential, challenge):
            require_approval(actor, judge)
    return ComparisonPlan(
        baseline,
        replace(baseline, skill_version=amendment.proposed_version),
        snapshot_date,
        findings.added,
        findings.by_id,
    )


def _require_capture_and_approval(actor: Actor, model: HostedModel) -> date:
    try:
        approval = require_approval(actor, model)
    except Forbidden as refusal:
        if actor.workspace.captures_traces:
            raise
        raise Forbidden(f"{NO_CAPTURE} Also, {refusal.message}", code=refusal.code) from None
    if not actor.workspace.captures_traces:
        raise Forbidden(NO_CAPTURE, code=POLICY_BLOCKED)
    return approval.snapshot_date


@transaction.atomic
def register_comparison(actor: Actor, *, request: ComparisonRequest) -> Comparison:
    amendment = lock_amendment(actor, request.amendment_id)
    planned, actor = plan_comparison(actor, amendment, request), actor.within(amendment.workspace_id)
    require_budget(actor.workspace, planned.estimated_cost)
    suite = store_suite(planned.baseline.version, planned.added_cases)
    comparison = Comparison(
        amendment=amendment,
        owner=actor.user,
        challenge_id=suite.challenge_id,
        model_id=request.model_id,
        snapshot_date=planned.snapshot_date,
        baseline_model_id=request.model_id,
        baseline_snapshot_date=planned.snapshot_date,
        seed=request.seed or 0,
        trials=request.trials,
        findings=planned.findings,
    )
    pair = {"skill": amendment.skill, "group_id": comparison.id, "is_paired": True}
    comparison.baseline, comparison.candidate = (
        hosted.open_planned(actor, replace(plan, version=suite), comparison_role=role, **pair)
        for role, plan in (("baseline", planned.baseline), ("candidate", planned.candidate))
    )
    comparison.save(force_insert=True)
    audit("comparison.registered", comparison.id, by=actor.user, workspace_id=amendment.workspace_id)
    return comparison


def may_cancel(actor: Actor, comparison: Comparison) -> bool:
    return actor.owns_or_administers(comparison.owner_id, comparison.amendment.workspace_id)


def cancel_comparison(actor: Actor, *, comparison_id: UUID) -> None:
    comparison = access_comparison(actor, comparison_id)
    if not may_cancel(actor, comparison):
        raise Forbidden("Only whoever registered a comparison, or an admin, can cancel it.")
    if comparison.status != ComparisonStatus.RUNNING:
        raise Conflict("This comparison has ended.", code="COMPARISON_ENDED")
    hosted.cancel_active_runs(actor, run_ids=filter(None, (comparison.baseline_id, comparison.candidate_id)))
