"""Authorized reads of governance objects, for workspace members who can open the challenge or skill concerned."""

from typing import Any, TypeVar
from uuid import UUID

from django.db.models import Model, Prefetch, Q, QuerySet

from accounts.actors import Actor
from accounts.models import Membership
from accounts.workspaces import admins_in
from catalog.access import maintains, own_skills_and_agents, visible
from catalog.models import Challenge, Skill
from governance.attempts import with_later_rejections
from governance.models import Amendment, Comparison, Decision, Finding, Release
from runs.models import Run
from versalist.errors import Forbidden, NotFound

Row = TypeVar("Row", bound=Model)

FINDING_STATUSES = {
    "open": Q(is_dismissed=False, closed_by=None),
    "closed": Q(is_dismissed=False, closed_by__isnull=False),
    "dismissed": Q(is_dismissed=True),
}


def _one(rows: QuerySet[Row], row_id: UUID) -> Row:
    if (found := rows.filter(pk=row_id).first()) is None:
        raise NotFound(f"There is no such {rows.model._meta.verbose_name}.")
    return found


def _skills(actor: Actor) -> QuerySet[Skill, Any]:
    return own_skills_and_agents(actor).values("id")


def _findings(actor: Actor) -> QuerySet[Finding]:
    found = Finding.objects.filter(
        workspace_id__in=list(actor.roles), challenge__in=visible(actor, Challenge).values("id")
    )
    return found.select_related("author", "challenge").order_by("-created_at", "-id")


def workspace_findings(actor: Actor, status: str | None = None) -> QuerySet[Finding]:
    wanted = FINDING_STATUSES[status] if status else Q()
    return _findings(actor).filter(wanted, workspace=actor.workspace).defer("input", "expected", "details")


def finding_for_editor(actor: Actor, finding_id: UUID) -> Finding:
    """The one place where a finding's text can be read."""
    finding = _one(_findings(actor), finding_id)
    if not maintains(actor, finding.workspace_id, finding.author_id):
        raise Forbidden("A finding is a private case. Only its author and the workspace's admins can open it.")
    return finding


def _amendments(actor: Actor) -> QuerySet[Amendment]:
    attempts = Comparison.objects.select_related("owner", "challenge", "decision__review__reviewer")
    found = Amendment.objects.filter(skill__in=_skills(actor)).order_by("-created_at", "-id")
    related = found.select_related("author", "skill__current_version", "base_version", "proposed_version")
    return related.defer("skill__current_version__content").prefetch_related(
        Prefetch("comparisons", with_later_rejections(attempts)),
        Prefetch("findings", Finding.objects.only("id", "digest", "author", "is_dismissed")),
    )


def workspace_amendments(actor: Actor) -> QuerySet[Amendment]:
    return (
        _amendments(actor).filter(workspace=actor.workspace).defer("base_version__content", "proposed_version__content")
    )


def access_amendment(actor: Actor, amendment_id: UUID) -> Amendment:
    return _one(_amendments(actor), amendment_id)


def _comparisons(actor: Actor) -> QuerySet[Comparison]:
    found = Comparison.objects.filter(amendment__skill__in=_skills(actor))
    return found.select_related("amendment", "owner", "challenge", "decision__review__reviewer")


def workspace_comparisons(actor: Actor) -> QuerySet[Comparison]:
    return _comparisons(actor).filter(amendment__workspace=actor.workspace)


def access_comparison(actor: Actor, comparison_id: UUID) -> Comparison:
    return _one(_comparisons(actor), comparison_id)


def access_decision(actor: Actor, decision_id: UUID) -> Decision:
    found = Decision.objects.filter(comparison__amendment__skill__in=_skills(actor))
    return _one(found.select_related("comparison__amendment"), decision_id)


def releases(actor: Actor) -> QuerySet[Release]:
    found = Release.objects.filter(skill__in=_skills(actor)).order_by("-created_at", "-number")
    related = found.select_related("skill", "version", "replaced_version", "released_by", "decision__comparison")
    return related.defer("version__content", "replaced_version__content")


def workspace_releases(actor: Actor) -> QuerySet[Release]:
    return releases(actor).filter(skill__workspace=actor.workspace)


def access_release(actor: Actor, release_id: UUID) -> Release:
    return _one(releases(actor), release_id)


def admins_of(amendment: Amendment) -> QuerySet[Membership]:
    return admins_in(amendment.workspace_id)


def runs_of_agent(agent_id: UUID) -> QuerySet[Run]:
    """Those of its checks, whoever may read them."""
    checks = Comparison.objects.filter(amendment__skill=agent_id)
    return Run.objects.filter(Q(id__in=checks.values("baseline")) | Q(id__in=checks.values("candidate")))
