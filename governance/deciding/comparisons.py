"""Registering a comparison: everything is frozen first, and only then do its two runs start."""

from dataclasses import dataclass, replace
from datetime import date
from functools import partial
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
from governance.amendments import lock_amendment, require_a_skill, require_open_and_current
from governance.deciding.budgets import BudgetView, budget_view, first_round_cost
from governance.deciding.challenge_limits import limits_for
from governance.deciding.policy.budget import Forecast, budget_for, forecast
from governance.deciding.policy.rules import Goal, Limits, Rules
from governance.deciding.suite import freeze_findings
from governance.models import Amendment, Comparison
from runs.models.snapshot import CallSettings
from runs.recording.results import lock_run
from runs.recording.spending import require_budget
from runs.starting import hosted
from runs.starting.background import require_background_runs
from runs.starting.planning import Plan, deciding_model_ids, make_plan
from versalist import limits
from versalist.errors import Conflict, Forbidden
from versalist.utils.complaints import invalid_field
from versalist.utils.validation import OutputsChoice, Strict

NO_CAPTURE = "Trace capture is off in this workspace. An admin can turn it on at /settings/payloads."


class Aim(Strict):
    goal: Goal = Field(default="improve", description="`improve` needs a gain, and `hold` a loss ruled out")
    trials: int = Field(default=1, ge=1, le=limits.TRIALS, description="The least number for each case")
    max_trials: int | None = Field(
        default=None, ge=1, le=limits.TRIALS, description="Lowers the budget to this many a case and side, on average"
    )


class ComparisonRequest(Aim, CallSettings):
    amendment_id: UUID
    challenge_id: UUID
    model_id: str = Field(max_length=300)
    baseline_model_id: str | None = Field(default=None, max_length=300, description="Default: the same model")
    environment_version_id: UUID | None = Field(default=None, description="Default: the challenge's binding")
    seed: int | None = Field(default=None, ge=0, le=2_000_000_000, description="Each trial's own is derived from it")
    outputs_visibility: OutputsChoice = None


@dataclass(frozen=True, slots=True)
class ComparisonPlan:
    # Each side's first round.
    baseline: Plan
    candidate: Plan
    snapshot_date: date
    baseline_snapshot_date: date
    added_cases: list[CaseRow]
    findings: dict[str, dict[str, Any]]
    rules: Rules
    forecast: Forecast

    @property
    def budget(self) -> BudgetView:
        return budget_view(self.rules, self.forecast, self.baseline, self.candidate)

    @property
    def unpriced_models(self) -> list[str]:
        return sorted({*self.baseline.unpriced_models, *self.candidate.unpriced_models})

    @property
    def likely_priced_cost(self) -> float:
        rounds = self.forecast.likely_trials / self.forecast.least_trials
        return first_round_cost(self.baseline, self.candidate) * rounds


def plan_comparison(actor: Actor, amendment: Amendment, request: ComparisonRequest) -> ComparisonPlan:
    require_background_runs()
    actor = actor.within(amendment.workspace_id)
    actor.require(Permission.RUN, code=POLICY_BLOCKED)
    require_a_skill(amendment)
    require_open_and_current(amendment)
    available, challenge = usable_models(actor), access(actor, Challenge, request.challenge_id)
    model = pick_model(available, request.model_id)
    baseline_model = pick_model(available, request.baseline_model_id or model.id)
    dates = {each.id: _require_capture_and_approval(actor, each) for each in (model, baseline_model)}
    if not amendment.changes_skill and baseline_model.id == model.id:
        raise invalid_field(
            "baseline_model_id", "this change keeps the skill as it is, so the two sides must differ in model"
        )
    findings = freeze_findings(actor.workspace.id, challenge, challenge.current)
    settings = request.model_dump(include=set(CallSettings.model_fields)) | {"seed": request.seed or 0}
    plan_side = partial(
        make_plan,
        actor.workspace,
        available,
        challenge=challenge,
        version=build_suite(challenge.current, findings.added, findings.authors),
        environment=version_for(actor, challenge, request.environment_version_id),
        trials=request.trials,
        settings=CallSettings(**settings),
    )
    baseline = plan_side(skill=amendment.base_version, model_id=baseline_model.id)
    candidate = plan_side(skill=amendment.proposed_version, model_id=model.id)
    if reason := baseline.snapshot.scope_reason or candidate.snapshot.scope_reason:
        raise Forbidden(f"A comparison runs every case and finding. {reason}", code=POLICY_BLOCKED)
    for judge in (available[judge_id] for judge_id in deciding_model_ids(baseline.version)):
        # A member could otherwise give their own endpoint the name of the judge, or of the played user.
        if not may_judge_a_comparison(judge.credential, challenge):
            require_approval(actor, judge)
    rules = rules_for(request, candidate.case_count, limits_for(actor.workspace.id, challenge.id))
    approved_on = dates[model.id], dates[baseline_model.id]
    return ComparisonPlan(baseline, candidate, *approved_on, findings.added, findings.by_id, rules, forecast(rules))


def rules_for(request: Aim, cases: int, allowed: Limits) -> Rules:
    if request.max_trials and request.max_trials < request.trials:
        raise invalid_field("max_trials", f"it cannot be less than trials, which is {request.trials}")
    most_trials = request.max_trials and 2 * cases * request.max_trials
    budget = budget_for(cases, trials=request.trials, goal=request.goal, most_trials=most_trials)
    return Rules(cases=cases, budget=budget, goal=request.goal, limits=allowed, trials=request.trials)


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
    require_budget(actor.workspace, planned.likely_priced_cost, subject="comparison")
    suite = store_suite(planned.baseline.version, planned.added_cases)
    comparison = Comparison(
        amendment=amendment,
        owner=actor.user,
        challenge_id=suite.challenge_id,
        model_id=planned.candidate.model_id,
        snapshot_date=planned.snapshot_date,
        baseline_model_id=planned.baseline.model_id,
        baseline_snapshot_date=planned.baseline_snapshot_date,
        goal=request.goal,
        limits=planned.rules.limits.model_dump(mode="json"),
        budget=planned.budget,
        seed=request.seed or 0,
        trials=request.trials,
        findings=planned.findings,
    )
    pair = {"skill": amendment.skill, "group_id": comparison.id, "is_paired": True}
    pair["outputs_visibility"] = request.outputs_visibility or ""
    comparison.baseline, comparison.candidate = (
        hosted.open_planned(actor, replace(plan, version=suite), comparison_role=role, **pair)
        for role, plan in (("baseline", planned.baseline), ("candidate", planned.candidate))
    )
    comparison.save(force_insert=True)
    audit("comparison.registered", comparison.id, by=actor.user, workspace_id=amendment.workspace_id)
    return comparison


def may_cancel(actor: Actor, comparison: Comparison) -> bool:
    return actor.owns_or_administers(comparison.owner_id, comparison.amendment.workspace_id)


@transaction.atomic
def cancel_comparison(actor: Actor, *, comparison_id: UUID) -> None:
    comparison = access_comparison(actor, comparison_id)
    if not may_cancel(actor, comparison):
        raise Forbidden("Only whoever registered a comparison, or an admin, can cancel it.")
    # In the order in which a job locks them between rounds.
    runs = map(lock_run, sorted(filter(None, (comparison.baseline_id, comparison.candidate_id))))
    if not (active := [run.id for run in runs if run and run.is_active]):
        raise Conflict("This comparison has ended.", code="COMPARISON_ENDED")
    audit("comparison.cancelled", comparison.id, by=actor.user, workspace_id=comparison.amendment.workspace_id)
    hosted.cancel_active_runs(actor, run_ids=active)
