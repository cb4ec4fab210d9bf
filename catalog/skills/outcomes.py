"""Self-reported outcomes of using a skill version. They are unverified, so they never count as scores."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import timedelta
from typing import Literal
from uuid import UUID

from django.db import transaction
from django.db.models import Count, Q, QuerySet
from django.utils import timezone
from pydantic import Field
from typing_extensions import TypedDict

from accounts.actors import Actor, Permission
from accounts.audit import audit
from catalog.access import access, skill_version
from catalog.models import Skill, SkillOutcome, SkillVersion
from catalog.skills.versions import lock_skill
from versalist import limits
from versalist.errors import Refusal
from versalist.utils.validation import Strict


class OutcomeReport(Strict):
    outcome: Literal["success", "partial", "failure"]
    version: int | None = Field(default=None, ge=1, le=2**31 - 1, description="Default: the current one")
    note: str = Field(default="", max_length=2_000, description="Only the reporter's own workspace can read it")


class Outcomes(TypedDict):
    provenance: Literal["self_reported"]
    success: int
    partial: int
    failure: int
    total: int
    reporters: int


@transaction.atomic
def report_outcome(actor: Actor, reference: str, *, report: OutcomeReport) -> SkillOutcome:
    skill = access(actor, Skill, reference)
    version = skill_version(actor, skill, number=report.version)
    if skill.workspace_id in actor.roles:
        actor = actor.within(skill.workspace_id)
    actor.require(Permission.AUTHOR)
    lock_skill(skill.id)
    recent = version.outcomes.filter(reporter=actor.user, created_at__gt=timezone.now() - timedelta(days=1))
    if recent.count() >= limits.SKILL_OUTCOMES_A_DAY:
        message = f"One person can report {limits.SKILL_OUTCOMES_A_DAY} outcomes of a version in 24 hours."
        raise Refusal(message, code="RATE_LIMITED", status=429)
    made = SkillOutcome.objects.create(
        version=version, workspace=actor.workspace, reporter=actor.user, outcome=report.outcome, note=report.note
    )
    details = {"version": version.number, "outcome": report.outcome}
    audit("skill.outcome_reported", skill.slug, by=actor.user, workspace_id=actor.workspace.id, **details)
    return made


def outcomes_of(versions: Iterable[SkillVersion]) -> dict[UUID, Outcomes]:
    rows = (
        SkillOutcome.objects.filter(version_id__in=[version.id for version in versions])
        .values("version_id")
        .annotate(**{kind: Count("id", filter=Q(outcome=kind)) for kind in ("success", "partial", "failure")})
        .annotate(reporters=Count("reporter_id", distinct=True))
        .values_list("version_id", "success", "partial", "failure", "reporters")
    )
    return defaultdict(_tally, {version_id: _tally(*counts) for version_id, *counts in rows})


def _tally(success: int = 0, partial: int = 0, failure: int = 0, reporters: int = 0) -> Outcomes:
    return {
        "provenance": "self_reported",
        "success": success,
        "partial": partial,
        "failure": failure,
        "total": success + partial + failure,
        "reporters": reporters,
    }


def readable_reports(actor: Actor, version: SkillVersion) -> QuerySet[SkillOutcome]:
    """A note may describe the reporter's work, so it stays in their workspace, even on another's public skill."""
    reports = version.outcomes.filter(workspace_id__in=list(actor.roles))
    return reports.select_related("reporter").order_by("-created_at", "id")
