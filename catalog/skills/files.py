"""The files beside a version's SKILL.md. A skill stores each distinct content once, for all its versions."""

from uuid import UUID

from typing_extensions import TypedDict

from catalog.models import Skill, SkillBlob, SkillFile, SkillVersion
from versalist.errors import NotFound
from versalist.formats.skills.bundles import BundleFile, Fingerprint

Manifest = dict[str, Fingerprint]


class FileSummary(TypedDict):
    path: str
    size: int
    sha256: str
    executable: bool


def file_summaries(version: SkillVersion) -> list[FileSummary]:
    rows = sorted(version.files.values_list("path", "blob__size", "blob__sha256", "executable"))
    return [{"path": path, "size": size, "sha256": sha256, "executable": runs} for path, size, sha256, runs in rows]


def manifest_of(version: SkillVersion | None) -> Manifest:
    files = file_summaries(version) if version else []
    return {each["path"]: Fingerprint(each["sha256"], each["executable"]) for each in files}


def read_files(version: SkillVersion, path: str | None = None) -> list[BundleFile]:
    files = version.files.all() if path is None else version.files.filter(path=path)
    rows = files.values_list("path", "blob__data", "executable")
    found = [BundleFile(name, bytes(data), executable) for name, data, executable in rows]
    if path is not None and not found:
        raise NotFound("This version has no such file.")
    return sorted(found, key=lambda file: file.path)


def store_blobs(skill: Skill, files: list[BundleFile]) -> None:
    by_hash = {file.fingerprint.sha256: file.data for file in files}
    known = _blob_ids(skill.id, list(by_hash))
    SkillBlob.objects.bulk_create(
        SkillBlob(skill=skill, sha256=sha256, size=len(data), data=data)
        for sha256, data in by_hash.items()
        if sha256 not in known
    )


def store_manifest(version: SkillVersion, manifest: Manifest) -> None:
    blob_ids = _blob_ids(version.skill_id, [each.sha256 for each in manifest.values()])
    SkillFile.objects.bulk_create(
        SkillFile(version=version, path=path, blob_id=blob_ids[each.sha256], executable=each.executable)
        for path, each in manifest.items()
    )


def _blob_ids(skill_id: UUID, hashes: list[str]) -> dict[str, int]:
    return dict(SkillBlob.objects.filter(skill_id=skill_id, sha256__in=hashes).values_list("sha256", "id"))
