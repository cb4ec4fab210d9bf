"""Joins a workspace's findings to a challenge's cases, as a comparison freezes them."""

from dataclasses import dataclass
from typing import Any
from uuid import UUID

from accounts.actors import Permission, actor_for
from catalog.cases.storage import CaseRow, StoredCase
from catalog.challenges.suites import cases_asking, readable_matches
from catalog.challenges.versions import rubric_of, setup_of
from catalog.models import Challenge, ChallengeVersion
from governance.findings import CONFLICTING, finding_row
from governance.models import Comparison, Finding
from versalist.challenges import CaseSpec, check_case
from versalist.errors import Conflict, Invalid


@dataclass(frozen=True, slots=True)
class FrozenFindings:
    added: list[CaseRow]
    # Whose findings the added cases stand for.
    authors: set[UUID]
    # As `Comparison.findings` stores them.
    by_id: dict[str, dict[str, Any]]


def freeze_findings(workspace_id: UUID, challenge: Challenge, version: ChallengeVersion) -> FrozenFindings:
    """Findings with one input become one case: an admin's, or else the oldest.

    Authors cannot read each other's findings, so one that expects something else is not refused, which would tell
    a right guess from a wrong one. It gets no position, and so never passes.
    """
    counted = Finding.objects.filter(workspace_id=workspace_id, challenge=challenge, is_dismissed=False)
    findings = list(counted.select_related("author").order_by("created_at", "id"))
    actors = {author.id: actor_for(author) for author in {finding.author for finding in findings}}
    findings.sort(key=lambda finding: not actors[finding.author_id].can(Permission.ADMINISTER, workspace_id))
    rows = [finding_row(finding, challenge.workspace.digest_key_bytes) for finding in findings]
    existing = cases_asking(version, {row.input_digest for row in rows})
    frozen = FrozenFindings([], set(), {})
    indexes: dict[str, int] = {}
    for finding, row in zip(findings, rows, strict=True):
        readable = readable_matches(actors[finding.author_id], challenge, existing.get(row.input_digest, []))
        if (position := _position_among(readable, finding, row)) is None:
            _require_scorable(challenge, finding)
            frozen.authors.add(finding.author_id)
            index = indexes.setdefault(row.input_digest, len(frozen.added))
            if index == len(frozen.added):
                frozen.added.append(row)
            elif row.critical:
                frozen.added[index] = frozen.added[index]._replace(critical=True)
            if row.is_scored_like(frozen.added[index]):
                position = version.case_count + index
        frozen.by_id[str(finding.id)] = {"digest": finding.digest, "position": position, "critical": row.critical}
    return frozen


def critical_positions(comparison: Comparison) -> set[int]:
    """A critical finding makes the case that stands for it critical, though the challenge's own case is not."""
    frozen = comparison.findings.values()
    return {each["position"] for each in frozen if each.get("critical") and each["position"] is not None}


def _position_among(cases: list[StoredCase], finding: Finding, row: CaseRow) -> int | None:
    """That of the challenge's own case which stands for the finding."""
    alike = [case for case in cases if row.is_scored_like(case.row)]
    if cases and not alike:
        raise _conflict("A finding repeats a case's input with another expected value.", finding)
    return alike[0].position if alike else None


def _require_scorable(challenge: Challenge, finding: Finding) -> None:
    try:
        check_case(
            CaseSpec.model_validate(finding.case),
            rubric_of(challenge.current),
            challenge.current.prompt,
            setup_of(challenge.current),
        )
    except Invalid:
        raise _conflict("The rubric can no longer score a finding.", finding) from None


def _conflict(problem: str, finding: Finding) -> Conflict:
    return Conflict(f"{problem} Edit or dismiss it at /governance/findings/{finding.id}.", code=CONFLICTING)
