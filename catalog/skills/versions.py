from uuid import UUID

from django.db import transaction
from pydantic import Field

from accounts.actors import Actor
from catalog.access import skill_version
from catalog.models import Skill, SkillVersion
from catalog.skills.files import Manifest, manifest_of, store_blobs, store_manifest
from catalog.versioning import finish_saving, lock_for_saving, next_number
from versalist.errors import Conflict, Invalid
from versalist.formats.skills.bundles import BundleFile, bundle_hash, check_files, fingerprints
from versalist.formats.skills.front_matter import description_of
from versalist.utils.validation import Slug, Strict, Visibility, within_text_limit


class FileSpec(Strict):
    path: str
    content_base64: str
    executable: bool = False


class SkillSpec(Strict):
    slug: Slug
    content: str = Field(description="The text of SKILL.md")
    files: list[FileSpec] | None = Field(default=None, description="Those beside it. Left out, the current ones stay")
    note: str = Field(default="", max_length=200)
    visibility: Visibility | None = None
    base_version_id: UUID | None = Field(default=None, description="Refuse a change unless this version is current")


@transaction.atomic
def save_skill(actor: Actor, *, spec: SkillSpec, must_be_new: bool = False) -> tuple[Skill, bool]:
    """Returns the skill, and whether this made a new version."""
    files = checked_files(spec.files or [])
    skill = lock_for_saving(actor, Skill, spec.slug, must_be_new=must_be_new)
    current = skill.current_version
    base = skill_version(actor, skill, version_id=spec.base_version_id) if spec.base_version_id else current
    manifest = manifest_of(current) if spec.files is None else fingerprints(files)
    is_new = current is None or current.content_hash != bundle_hash(spec.content, manifest)
    if is_new and skill.is_released:
        message = f"{skill.slug} has a signed release, so only a release can change it. Suggest a change instead."
        raise Conflict(message, code="SKILL_RELEASED")
    if is_new and base != current:
        message = f"{skill.slug} has changed since your version: version {skill.current.number} is current."
        raise Conflict(message, code="SKILL_MOVED")
    if is_new:
        store_blobs(skill, files)
        skill.current_version = add_version(actor, skill, content=spec.content, note=spec.note, manifest=manifest)
    finish_saving(actor, skill, visibility=spec.visibility, new_version=is_new)
    return skill, is_new


def checked_files(sent: list[FileSpec]) -> list[BundleFile]:
    files = [BundleFile.from_json(each.model_dump()) for each in sent]
    check_files(files)
    return files


def add_version(
    actor: Actor,
    skill: Skill,
    *,
    content: str,
    note: str = "",
    is_proposal: bool = False,
    manifest: Manifest | None = None,
) -> SkillVersion:
    """The caller holds the skill's row lock. Without a manifest, the current version's files are kept."""
    if not within_text_limit(content, "The skill").strip():
        raise Invalid("The skill has no instructions.", field="content")
    manifest = manifest_of(skill.current_version) if manifest is None else manifest
    version = SkillVersion.objects.create(
        skill=skill,
        number=next_number(skill),
        content=content,
        description=description_of(content),
        content_hash=bundle_hash(content, manifest),
        note=note,
        is_proposal=is_proposal,
        created_by=actor.user,
    )
    store_manifest(version, manifest)
    return version


def lock_skill(skill_id: UUID) -> Skill:
    return Skill.with_agents.select_for_update(no_key=True).get(id=skill_id)
