"""Which credentials may get private cases or judge. Whoever controls one reads its prompts and sets its answers."""

from uuid import UUID

from accounts.actors import actor_for
from catalog.access import maintains
from catalog.models import Challenge, ChallengeVersion, Credential


def may_carry_private_cases(credential: Credential, challenge: Challenge, version: ChallengeVersion) -> bool:
    # A suite's added cases belong to the workspace that runs it, which is the credential's.
    case_authors = [(credential.workspace_id, UUID(author)) for author in version.added_case_authors]
    if (version.extends or version).private_case_count:
        case_authors.append((challenge.workspace_id, challenge.author_id))
    return _is_trusted_by(credential, case_authors)


def may_judge_a_comparison(credential: Credential, challenge: Challenge) -> bool:
    """Verdicts count only in the credential's workspace, so approval there suffices even for another's challenge."""
    return credential.is_approved or _is_trusted_by(credential, [(challenge.workspace_id, challenge.author_id)])


def _is_trusted_by(credential: Credential, case_authors: list[tuple[UUID, UUID]]) -> bool:
    """For every (workspace, author): the credential is approved there, or its owner maintains the author's work."""
    approved_in = credential.workspace_id if credential.is_approved else None
    unapproved = [(workspace_id, author_id) for workspace_id, author_id in case_authors if workspace_id != approved_in]
    if not unapproved:
        return True
    holder = actor_for(credential.owner)
    return all(maintains(holder, workspace_id, author_id) for workspace_id, author_id in unapproved)
