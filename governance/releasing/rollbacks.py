"""Where a rollback leads: back through the promoted versions, one at a time."""

from typing import NamedTuple

from catalog.models import Skill, SkillVersion
from governance.models import Release


class Rollback(NamedTuple):
    # The promotion that made the current version current.
    undone: Release
    version: SkillVersion


def next_rollback(skill: Skill) -> Rollback | None:
    """None if the current version is the one that the skill's releases began from."""
    chain = skill.releases.select_related("version", "replaced_version")
    promotions: dict[int, Release] = {}
    rolled_back: set[int] = set()
    for release in chain.defer("package", "version__content", "replaced_version__content").order_by("number"):
        if release.action == "promote":
            promotions[release.version.number] = release
            rolled_back.discard(release.version.number)
        elif release.version.number < release.replaced_version.number:
            rolled_back.add(release.replaced_version.number)
    if (undone := promotions.get(skill.current.number)) is None:
        return None
    version = undone.replaced_version
    # Version 0.1 let a rollback be rolled back, so a promotion may have replaced a version that came back unchecked.
    while version.number in rolled_back:
        version = promotions[version.number].replaced_version
    return Rollback(undone, version)
