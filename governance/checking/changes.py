"""The agent, the versions and the change that a check is about. Each is made when it is first named."""

from django.db.models import Q
from django.utils import timezone

from accounts.actors import Actor
from accounts.audit import audit
from catalog.access import can_open, require_unarchived
from catalog.models import Agent, Challenge, SkillVersion
from catalog.versioning import next_number
from governance.models import Amendment, AmendmentState, Finding
from governance.sides import Side, is_baseline, is_one_program, name_of, source_of
from versalist.errors import Forbidden

_FINDINGS_NAMED = 200


def lock_agent(actor: Actor, name: str) -> Agent:
    agent, is_new = Agent.objects.select_for_update(no_key=True).get_or_create(
        workspace=actor.workspace, slug=name, defaults={"author": actor.user, "is_agent": True}
    )
    require_unarchived(agent)
    if not can_open(actor, agent):
        raise Forbidden(f"Only its author and the workspace's admins can check {name}.")
    if is_new:
        audit("agent.created", name, by=actor.user, workspace_id=agent.workspace_id)
    return agent


def change_between(actor: Actor, agent: Agent, baseline: Side, candidate: Side) -> Amendment:
    """Checking the same two versions again adds an attempt to the change that they have."""
    current = agent.current_version
    base = current if current and is_baseline(current.source, baseline, candidate) else _version(actor, agent, baseline)
    proposed = base if is_one_program(baseline, candidate) else _version(actor, agent, candidate)
    changes = Amendment.objects.filter(skill=agent)
    unreleased = changes.filter(state__in=(AmendmentState.OPEN, AmendmentState.ROLLED_BACK))
    if (change := unreleased.filter(base_version=base, proposed_version=proposed).first()) is None:
        change = Amendment.objects.create(
            workspace=actor.workspace,
            author=actor.user,
            skill=agent,
            base_version=base,
            proposed_version=proposed,
            wording_hash=name_of(candidate),
        )
        audit("amendment.proposed", change.id, by=actor.user, workspace_id=agent.workspace_id, agent=agent.slug)
    change.branch, change.is_superseded = _branch_of(candidate), False
    change.save(update_fields=["branch", "is_superseded"])
    _supersede(change, is_clean=candidate["clean"])
    Agent.objects.filter(id=agent.id).update(updated_at=timezone.now())
    return change


def name_findings(change: Amendment, challenge: Challenge) -> None:
    """A check names none, so it answers those that are its agent's or nobody's, and its release can close them."""
    still_open = Finding.objects.filter(
        workspace=change.workspace_id, challenge=challenge, is_dismissed=False, closed_by=None
    )
    answered = still_open.filter(Q(skill=change.skill_id) | Q(skill=None)).order_by("created_at")
    change.findings.add(*answered.only("id")[:_FINDINGS_NAMED])


def _version(actor: Actor, agent: Agent, side: Side) -> SkillVersion:
    known = agent.versions.filter(content_hash=name_of(side), source__command_hash=side["command_hash"]).first()
    return known or SkillVersion.objects.create(
        skill=agent,
        number=next_number(agent),
        content_hash=name_of(side),
        source=source_of(side),
        is_proposal=True,
        created_by=actor.user,
    )


def _branch_of(side: Side) -> str:
    """CI often checks a pull request out with no branch."""
    return side["branch"] or (f"#{side['pull_request']}" if side["pull_request"] else "")


def _supersede(change: Amendment, *, is_clean: bool) -> None:
    """Someone's experiment does not hide what CI found of their branch."""
    earlier = Amendment.objects.filter(
        skill=change.skill_id, branch=change.branch, state=AmendmentState.OPEN, is_superseded=False
    )
    if not (change.branch and is_clean):
        earlier = earlier.filter(author=change.author_id)
    earlier.exclude(id=change.id).update(is_superseded=True)
