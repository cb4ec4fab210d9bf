"""Records what the policy says of a comparison."""

from uuid import UUID

from django.db import transaction

from accounts.actors import Actor, Permission
from accounts.audit import audit
from governance.access import access_comparison
from governance.deciding import notices, policy
from governance.deciding.evidence import Measurement, fingerprint, measure
from governance.models import Amendment, AmendmentState, Comparison, ComparisonStatus, Decision, Finding
from runs.models import Run, RunStatus
from versalist.errors import Conflict


def decide_when_both_runs_end(run: Run) -> None:
    """Decides automatically, so that nobody can look at a result and then choose whether it counts."""
    if not (run.is_paired and run.group_id):
        return
    comparison = _lock(run.group_id)
    sides = [comparison.baseline, comparison.candidate]
    if any(side and side.is_active for side in sides):
        return
    is_complete = all(side and side.status != RunStatus.CANCELLED and not side.stopped_early for side in sides)
    comparison.status = ComparisonStatus.FINISHED if is_complete else ComparisonStatus.FAILED
    comparison.save(update_fields=["status"])
    if run.status != RunStatus.CANCELLED:
        notices.notify_ended(comparison)
    if all(sides):
        measured = measure(*_runs_of(comparison))
        if is_complete or policy.apply_policy(measured.evidence).outcome == "reject":
            _record_decision(comparison, measured)


@transaction.atomic
def decide(actor: Actor, *, comparison_id: UUID) -> Decision:
    """Returns the comparison's one decision. If an interrupted comparison has none, decides on what it did score."""
    actor.require(Permission.RUN, access_comparison(actor, comparison_id).amendment.workspace_id)
    comparison = _lock(comparison_id)
    if comparison.status == ComparisonStatus.RUNNING:
        raise Conflict("The comparison is still running.", code="COMPARISON_RUNNING")
    if decision := decision_of(comparison):
        return decision
    if Decision.objects.filter(comparison__amendment=comparison.amendment_id, outcome="reject").exists():
        raise Conflict("A comparison that was cut short cannot replace a rejection.", code="COMPARISON_INCOMPLETE")
    return _record_decision(comparison, measure(*_runs_of(comparison)))


def _lock(comparison_id: UUID) -> Comparison:
    return Comparison.objects.select_for_update(no_key=True).get(id=comparison_id)


def _runs_of(comparison: Comparison) -> tuple[Run, Run]:
    if comparison.baseline is None or comparison.candidate is None:
        raise Conflict("One of this comparison's runs was deleted.", code="EVIDENCE_DELETED")
    return comparison.baseline, comparison.candidate


def _record_decision(comparison: Comparison, measured: Measurement) -> Decision:
    baseline, candidate = _runs_of(comparison)
    result = policy.apply_policy(measured.evidence)
    checks = [
        {
            "name": name,
            "value": None if (value := getattr(measured.evidence, name)) is None else float(value),
            "limit": limit.value,
            "passed": name not in result.missed,
            "unit": limit.unit,
            **({"basis": measured.statistics["cost_basis"]} if name == "cost" else {}),
        }
        for name, limit in measured.evidence.limits.items()
    ]
    decision = Decision.objects.create(
        comparison=comparison,
        policy=policy.POLICY,
        outcome=result.outcome,
        checks=checks,
        gaps=result.gaps,
        statistics=measured.statistics,
        runs={"baseline": fingerprint(baseline), "candidate": fingerprint(candidate)},
        passed_findings=[
            each["digest"] for each in comparison.findings.values() if each["position"] in measured.passed_positions
        ],
    )
    rolled_back = Amendment.objects.filter(id=comparison.amendment_id, state=AmendmentState.ROLLED_BACK)
    rolled_back.update(state=AmendmentState.OPEN)
    audit("decision.recorded", decision.id, by=None, workspace_id=baseline.workspace_id, outcome=decision.outcome)
    if decision.outcome == "manual_review":
        notices.notify_reviewers(comparison)
    return decision


def decision_of(comparison: Comparison) -> Decision | None:
    return getattr(comparison, "decision", None)


def decisions_of(amendment: Amendment) -> list[Decision]:
    """Newest first, by when each comparison was registered."""
    return [decision for comparison in amendment.comparisons.all() if (decision := decision_of(comparison))]


def latest_decision(amendment: Amendment) -> Decision | None:
    return next(iter(decisions_of(amendment)), None)


def is_comparing(amendment: Amendment) -> bool:
    return any(comparison.status == ComparisonStatus.RUNNING for comparison in amendment.comparisons.all())


def finding_passes(decision: Decision | None, finding: Finding) -> bool:
    """Compares digests, so a finding that was edited after the comparison does not pass."""
    return decision is not None and finding.digest in decision.passed_findings
