"""Registering a comparison: everything is frozen first, and only then do its two runs start."""

from dataclasses import dataclass, replace
from datetime import date
from typing import Any
from uuid import UUID

from django.db import transaction
from pydantic import Field

from accounts.actors import Actor, Permission, actor_for
from accounts.audit import audit
from catalog.access import POLICY_BLOCKED, access
from catalog.cases.storage import CaseRow
from catalog.challenges.suites import build_suite, cases_asking, readable_matches, store_suite
from catalog.challenges.versions import rubric_of
from catalog.environments import version_for
from catalog.models import Challenge
from catalog.providers.approvals import require_approval
from catalog.providers.endpoints import HostedModel, pick_model, usable_models
from catalog.providers.trust import may_judge_a_comparison
from governance.access import access_comparison
from governance.amendments import lock_amendment, require_open_and_current
from governance.findings import CONFLICTING, finding_row
from governance.models import Amendment, Comparison, ComparisonStatus, Finding
from runs.models.snapshot import CallSettings
from runs.recording.spending import require_budget
from runs.starting import hosted
from runs.starting.background import require_background_runs
from runs.starting.planning import Plan, judge_ids, make_plan
from versalist import limits
from versalist.challenges import CaseSpec, check_case
from versalist.errors import Conflict, Forbidden, Invalid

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
    counted = Finding.objects.filter(workspace=actor.workspace, challenge=challenge, is_dismissed=False)
    findings = list(counted.select_related("author").order_by("created_at"))
    added, positions = _merge_findings(challenge, findings)
    authors = {each.author_id for each in findings if positions[each.id] >= challenge.current.case_count}
    baseline = make_plan(
        actor.workspace,
        available,
        challenge=challenge,
        version=build_suite(challenge.current, added, authors),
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
    for judge in (available[judge_id] for judge_id in judge_ids(baseline.version)):
        # A member could otherwise give their own endpoint the judge's name.
        if not may_judge_a_comparison(judge.credential, challenge):
            require_approval(actor, judge)
    frozen = {str(each.id): {"digest": each.digest, "position": positions[each.id]} for each in findings}
    return ComparisonPlan(
        baseline, replace(baseline, skill_version=amendment.proposed_version), snapshot_date, added, frozen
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


def _merge_findings(challenge: Challenge, findings: list[Finding]) -> tuple[list[CaseRow], dict[UUID, int]]:
    """Returns the cases to add, and each finding's position in the suite. A repeated input counts once.

    Two findings merge only if each author can open the other's. Otherwise the case count would confirm a guess.
    """
    version, rubric = challenge.current, rubric_of(challenge.current)
    rows = [finding_row(finding, challenge.workspace.digest_key_bytes) for finding in findings]
    existing = cases_asking(version, {row.input_digest for row in rows})
    authors = {author.id: actor_for(author) for author in {finding.author for finding in findings}}
    added: list[CaseRow] = []
    placed: dict[tuple[UUID | None, str], list[tuple[int, CaseRow]]] = {}
    positions = {}
    for finding, row in zip(findings, rows, strict=True):
        fix = f"Edit or dismiss it at /governance/findings/{finding.id}."
        author = authors[finding.author_id]
        readable = readable_matches(author, challenge, existing.get(row.input_digest, []))
        same = (
            None if author.can(Permission.ADMINISTER, finding.workspace_id) else finding.author_id,
            row.input_digest,
        )
        matches = [(case.position, case.row) for case in readable] + placed.get(same, [])
        if matches and not any(row.is_scored_like(other) for _, other in matches):
            raise Conflict(f"A finding repeats a case's input with another expected value. {fix}", code=CONFLICTING)
        # An ordinary case cannot stand for a critical finding.
        alike = [at for at, other in matches if row.is_scored_like(other) and other.critical >= row.critical]
        if not alike:
            try:
                check_case(CaseSpec.model_validate(finding.case), rubric, version.prompt)
            except Invalid:
                raise Conflict(f"The rubric can no longer score a finding. {fix}", code=CONFLICTING) from None
            alike = [version.case_count + len(added)]
            placed.setdefault(same, []).append((alike[0], row))
            added.append(row)
        positions[finding.id] = alike[0]
    return added, positions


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
