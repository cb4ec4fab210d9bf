"""A restore is the one way back from a deletion, so what was deleted returns. The access that ended with it does not.

Each function yields a line for the operator on each thing that it changes.
"""

from collections.abc import Iterator

from accounts.models import ApiKey, Invite, Membership, Role, Workspace
from catalog.models import Challenge, Credential, Skill, Visibility
from versalist_site.backup.revocations import Revocations
from versalist_site.removal.companies import unpublish


def companies(since: Revocations) -> Iterator[str]:
    """Its audit log went with it, so nothing says who had left by then, but for the admin who deleted it."""
    deleted_by = {event.details["company_id"]: event.actor_id for event in since.of("workspace.deleted")}
    for company in Workspace.objects.filter(id__in=deleted_by, deleted_at=None, is_personal=False):
        admin = Membership.objects.filter(workspace=company, user_id__in=[deleted_by[str(company.id)]])
        company.memberships.exclude(id__in=admin.values("id")).delete()
        admin.update(role=Role.ADMIN)
        ApiKey.objects.filter(membership__workspace=company).delete()
        Invite.objects.filter(inviter__workspace=company).delete()
        Credential.objects.filter(workspace=company).delete()
        unpublish(company)
        yield f"{company.name} was deleted. It is back with no keys, providers or members but the admin who did that"


def subjects(since: Revocations) -> Iterator[str]:
    for model in (Challenge, Skill):
        noun = model._meta.verbose_name
        for event in since.of(f"{noun}.deleted"):
            deleted = model.objects.filter(id=event.details["id"])
            if deleted.update(visibility=Visibility.PRIVATE, archived_at=event.created_at):
                yield f"The {noun} {event.subject} was deleted. It is back, private and archived"
