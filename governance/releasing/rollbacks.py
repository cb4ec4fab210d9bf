"""Where a rollback leads: back through the promoted versions, one at a time."""

from typing import NamedTuple

from catalog.models import Skill, SkillVersion
from governance.models import Release


class Rollback(NamedTuple):
    # The promotion that made the current version current.
    undone: Release
    version: SkillVersion
    # The number of the last release that stays in force, or 0.
    kept: int


def next_rollback(skill: Skill) -> Rollback | None:
    """None if the current version is the one that the skill's releases began from.

    It goes by the order of the releases, since an agent's versions are numbered as they are first checked.
    """
    found = skill.releases.select_related("version", "replaced_version").order_by("number")
    chain = list(found.defer("package", "version__content", "replaced_version__content"))
    # A release of identical sides changed nothing.
    promotions = [each for each in chain if each.action == "promote" and each.candidate_id]
    in_force: list[Release] = []
    for release in chain:
        if release.action == "promote" and release.candidate_id:
            in_force.append(release)
        # Version 0.1 let a rollback be rolled back. That undid no promotion, and its version came back unchecked.
        elif in_force and release.decision_id == in_force[-1].decision_id:
            in_force.pop()
    if not promotions:
        return None
    current, first = skill.current_version_id, promotions[0].replaced_version
    if in_force and in_force[-1].version_id == current:
        undone = in_force.pop()
    elif current == first.id:
        return None
    else:
        undone = next(each for each in reversed(promotions) if each.version_id == current)
    return Rollback(undone, in_force[-1].version, in_force[-1].number) if in_force else Rollback(undone, first, 0)
