"""An amendment's release-readiness gates and status."""

from typing import Any, Literal
from uuid import UUID

from typing_extensions import TypedDict

from governance.deciding import policy
from governance.deciding.decisions import decisions_of, finding_passes, is_comparing, latest_decision
from governance.deciding.reviews import allows_promotion, awaits_review, review_of
from governance.models import Amendment, AmendmentState, Decision
from versalist.stats.paired import NOISE_LEVEL
from versalist.utils.text import figure, format_p_value, signed

State = Literal["passed", "failed", "waived", "advice", "waiting"]

STATUSES = {
    "draft": ("Not compared", "No comparison has been decided yet."),
    "comparing": ("Comparing", "A comparison is running."),
    "rejected": ("Rejected", "Rejected"),
    "needs_review": ("Needs review", "An admin must review it"),
    "ready": ("Ready", "Ready to release."),
    "blocked": ("Blocked", "It cannot be released"),
    "stale": ("Stale", "The skill has changed since this was proposed."),
    "released": ("Released", "Released and signed."),
    "rolled_back": ("Rolled back", "It was released, then rolled back."),
    "withdrawn": ("Withdrawn", "Withdrawn."),
}


class Gate(TypedDict):
    name: str
    label: str
    state: State
    passed: bool
    blocking: bool
    value: str
    limit: str


def _gate(name: str, label: str, holds: bool | None, value: str, limit: str, *, blocking: bool = True) -> Gate:
    state: State = "waiting" if holds is None else "passed" if holds else "failed" if blocking else "advice"
    return Gate(name=name, label=label, state=state, passed=bool(holds), blocking=blocking, value=value, limit=limit)


def _amount(value: float | None, unit: str) -> str:
    if value is None:
        return "not measured"
    return {
        "cases": figure(value),
        "points": f"{figure(value)} points",
        "percent": f"{value:+.2f}".removesuffix(".00") + "%",
    }[unit]


def check_gates(decision: Decision | None) -> list[Gate]:
    """The evidence gate, and one gate for each of the policy's limits."""
    checks: dict[str, Any] = {check["name"]: check for check in decision.checks} if decision else {}
    gaps = "; ".join(decision.gaps) or "complete" if decision else ""
    gates = [_gate(policy.EVIDENCE, "Evidence", not decision.gaps if decision else None, gaps, "no gaps")]
    limits = policy.LIMITS | ({policy.CRITICAL: policy.CRITICAL_LIMIT} if policy.CRITICAL in checks else {})
    for name, limit in limits.items():
        check = checks.get(name, {})
        value = _amount(check["value"], limit.unit) if check else ""
        if name == "improvement" and decision and (interval := decision.statistics["interval"]):
            value += f" (95% interval {signed(interval[0])} to {signed(interval[1])})"
        if check.get("basis") == "tokens":
            value += " in tokens, as the model has no price"
        bound = f"at {'least' if limit.is_minimum else 'most'} {_amount(limit.value, limit.unit)}"
        gates.append(_gate(name, limit.label, check.get("passed"), value, bound))
    review = review_of(decision) if decision else None
    for gate in gates:
        if review and gate["name"] in review.waivers:
            gate["state"] = "waived"
    return gates


def gates_of(amendment: Amendment, *, can_sign: bool) -> list[Gate]:
    decision = latest_decision(amendment)
    gates = check_gates(decision)
    if decision and not _has_its_runs(decision):
        gates[0] = _gate(policy.EVIDENCE, "Evidence", False, "a run was deleted", "no gaps")
    is_current = not amendment.is_stale or amendment.state == AmendmentState.RELEASED
    return [
        *gates,
        _findings_gate(amendment, decision),
        _gate("base_current", "Base version", is_current, f"v{amendment.base_version.number}", "still current"),
        _review_gate(decision),
        _gate("signing_available", "Signing key", can_sign, "available" if can_sign else "none", "available"),
        _noise_gate(decision),
        *_earlier_rejection_gates(amendment, decision),
    ]


def _has_its_runs(decision: Decision) -> bool:
    return bool(decision.comparison.baseline_id and decision.comparison.candidate_id)


def _findings_gate(amendment: Amendment, decision: Decision | None) -> Gate:
    frozen = decision.comparison.findings if decision else {}
    # One author's repeats count once. Across authors that would tell each what the other saved.
    cases: dict[tuple[UUID, int | UUID], bool] = {}
    for finding in (each for each in amendment.findings.all() if not each.is_dismissed):
        position = frozen.get(str(finding.id), {}).get("position")
        case = (finding.author_id, finding.id if position is None else position)
        cases[case] = cases.get(case, True) and finding_passes(decision, finding)
    value = "none named" if not cases else f"{sum(cases.values())} of {len(cases)} pass" if decision else ""
    return _gate(
        "findings_pass", "Its findings", all(cases.values()) if decision else None, value, "all pass", blocking=False
    )


def _review_gate(decision: Decision | None) -> Gate:
    holds, value = (True, "not needed") if decision else (None, "")
    if decision and decision.outcome == "manual_review":
        holds, value = None, "waits for an admin"
        if review := review_of(decision):
            holds = review.approved
            value = f"{'approved' if holds else 'declined'} by {review.reviewer.display_name}"
    return _gate("review_settled", "Review", holds, value, "settled")


def _noise_gate(decision: Decision | None) -> Gate:
    holds, value = None, ""
    if decision:
        statistics = decision.statistics
        # A stored decision that has no two-sided p was judged by its one-sided one.
        holds, p_value = statistics["beyond_noise"], statistics.get("p_value_two_sided", statistics["p_value"])
        value = "no gain" if p_value is None else f"p {format_p_value(p_value)}"
        if not holds and p_value is not None and p_value <= NOISE_LEVEL:
            value = "the void trials could undo it"
    return _gate("beyond_noise", "Gain beyond noise", holds, value, "p at most 0.05", blocking=False)


def _earlier_rejection_gates(amendment: Amendment, latest: Decision | None) -> list[Gate]:
    """A pass after a rejection may be due to luck or to easier cases."""
    rejections = [each for each in decisions_of(amendment) if each.outcome == "reject" and each != latest]
    if latest is None or not rejections:
        return []
    suites = {each.runs["candidate"]["challenge_hash"] for each in (latest, *rejections)}
    value = f"{len(rejections)}, on {'the same' if len(suites) == 1 else 'other'} cases"
    return [_gate("earlier_rejections", "Earlier rejections", False, value, "none", blocking=False)]


def status_of(amendment: Amendment, *, can_sign: bool) -> str:
    if amendment.state in (AmendmentState.RELEASED, AmendmentState.WITHDRAWN):
        return amendment.state
    if is_comparing(amendment) and not amendment.is_stale:
        return "comparing"
    if amendment.state == AmendmentState.ROLLED_BACK:
        return amendment.state
    if amendment.is_stale:
        return "stale"
    if (decision := latest_decision(amendment)) is None:
        return "draft"
    if allows_promotion(decision):
        return "ready" if can_sign and _has_its_runs(decision) else "blocked"
    return "needs_review" if awaits_review(decision) else "rejected"


def summary_of(status: str, gates: list[Gate]) -> str:
    words = STATUSES[status][1]
    reported_state = "advice" if status == "ready" else "failed"
    if status == "needs_review" and any(gate["name"] == "cases" and gate["value"] == "0" for gate in gates):
        return "No case was scored on both sides, so nothing is known. Mend what stopped its runs, and compare again."
    faults = "; ".join(_fault_in(gate) for gate in gates if gate["state"] == reported_state)
    if status == "ready" and faults:
        return f"{words} But note {faults}."
    return words if words.endswith(".") else f"{words}. {faults[:1].upper()}{faults[1:]}."


def _fault_in(gate: Gate) -> str:
    if gate["name"] == "beyond_noise":
        return f"that it shows no gain beyond noise ({gate['value']})"
    return f"{gate['label'].lower()}: {gate['value']}"
