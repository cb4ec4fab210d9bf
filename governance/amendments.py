"""Proposing and withdrawing a change to a skill."""

from uuid import UUID

from django.db import transaction
from pydantic import AliasChoices, Field

from accounts.actors import Actor, Permission
from accounts.audit import audit
from catalog.access import access, maintains, require_unarchived, skill_version
from catalog.models import Skill
from catalog.skills.files import manifest_of, store_blobs
from catalog.skills.versions import FileSpec, add_version, checked_files, lock_skill
from governance.access import access_amendment, workspace_findings
from governance.attempts import wording_hash
from governance.models import Amendment, AmendmentState
from versalist.errors import Conflict, Forbidden, Invalid, NotFound
from versalist.formats.skills.bundles import fingerprints
from versalist.formats.skills.folders import changes
from versalist.utils.validation import Strict

STALE = "AMENDMENT_STALE"


class AmendmentRequest(Strict):
    skill_bundle_id: UUID
    base_version_id: UUID
    proposed_content: str | None = Field(default=None, description="The text of SKILL.md. Left out, the base's stays")
    files: list[FileSpec] | None = Field(
        default=None,
        validation_alias=AliasChoices("files", "proposed_files"),
        description="All that are to be beside it. Left out, the base's stay",
    )
    rationale: str = Field(max_length=10_000)
    finding_ids: list[UUID] = Field(default=[], max_length=200)


@transaction.atomic
def propose(actor: Actor, *, request: AmendmentRequest) -> Amendment:
    """A proposal that leaves the folder as it is stands for a change of model."""
    skill = access(actor, Skill, request.skill_bundle_id)
    actor = actor.within(skill.workspace_id)
    actor.require(Permission.AUTHOR)
    skill, base = lock_skill(skill.id), skill_version(actor, skill, version_id=request.base_version_id)
    require_unarchived(skill)
    if base.id != skill.current_version_id:
        raise Conflict(
            f"Version {skill.current.number} is current, not {base.number}. Start from that one.", code=STALE
        )
    if not (rationale := request.rationale.strip()):
        raise Invalid("rationale: say why the change is needed.")
    findings = list(workspace_findings(actor).filter(id__in=request.finding_ids))
    if len(findings) < len(set(request.finding_ids)):
        raise NotFound("One of the findings is not in this workspace.")
    # A public skill's readers will see the note, so it does not quote the rationale.
    note = f"A change to v{base.number}"
    content = base.content if request.proposed_content is None else request.proposed_content
    files = checked_files(request.files or [])
    store_blobs(skill, files)
    manifest = None if request.files is None else fingerprints(files)
    amendment = Amendment.objects.create(
        workspace=actor.workspace,
        author=actor.user,
        skill=skill,
        base_version=base,
        proposed_version=add_version(actor, skill, content=content, note=note, is_proposal=True, manifest=manifest),
        rationale=rationale,
        wording_hash=wording_hash(content),
    )
    amendment.findings.set(findings)
    audit("amendment.proposed", amendment.id, by=actor.user, workspace_id=skill.workspace_id, skill=skill.slug)
    return amendment


def changed_files(amendment: Amendment) -> dict[str, str]:
    """Of those beside SKILL.md, by path: added, changed or removed."""
    return changes(manifest_of(amendment.base_version), manifest_of(amendment.proposed_version))


def lock_amendment(actor: Actor, amendment_id: UUID) -> Amendment:
    """Locks the amendment's skill, then reloads the amendment. Call it before changing the amendment's state."""
    lock_skill(access_amendment(actor, amendment_id).skill_id)
    return access_amendment(actor, amendment_id)


def require_a_skill(amendment: Amendment) -> None:
    if amendment.skill.is_agent:
        raise Conflict("This server cannot run an agent's code. Compare it with `versalist check`.", code="OWN_AGENT")


def require_open_and_current(amendment: Amendment) -> None:
    if amendment.state in (AmendmentState.RELEASED, AmendmentState.WITHDRAWN):
        raise Conflict(f"This change has been {amendment.state}.", code="AMENDMENT_CLOSED")
    require_unarchived(amendment.skill)
    if amendment.is_stale:
        message = f"This change was made to version {amendment.base_version.number}, which is no longer current."
        if amendment.skill.is_agent:
            message = "This check's baseline is not the released version. Check again with `--against released`."
        raise Conflict(message, code=STALE)


@transaction.atomic
def withdraw(actor: Actor, *, amendment_id: UUID) -> None:
    amendment = lock_amendment(actor, amendment_id)
    if not maintains(actor, amendment.workspace_id, amendment.author_id):
        raise Forbidden("Only its author and the workspace's admins can withdraw a proposed change.")
    if amendment.state != AmendmentState.OPEN:
        message = f"Only an open change can be withdrawn, and this has been {amendment.get_state_display().lower()}."
        raise Conflict(message, code="AMENDMENT_CLOSED")
    Amendment.objects.filter(id=amendment.id).update(state=AmendmentState.WITHDRAWN)
    audit("amendment.withdrawn", amendment.id, by=actor.user, workspace_id=amendment.workspace_id)
