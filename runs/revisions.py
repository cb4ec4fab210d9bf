"""Which revision of each scorer marked a run. Two revisions may give one answer different verdicts."""

from catalog.models import ChallengeVersion
from runs.models import Run
from versalist.scoring.dimensions import SCORERS

# By the scorer's kind. A retry has several, where it carries over trials from before an upgrade.
Revisions = dict[str, list[int]]


def current_revisions(version: ChallengeVersion) -> Revisions:
    return {kind: [SCORERS[kind].revision] for kind in _kinds(version)}


def revisions_of(run: Run) -> Revisions:
    """A run that recorded none was marked by the first."""
    return run.snapshot.get("scorer_revisions") or {kind: [1] for kind in _kinds(run.challenge_version)}


def with_carried(revisions: Revisions, original: Run) -> Revisions:
    earlier = revisions_of(original)
    return {kind: sorted({*numbers, *earlier.get(kind, [])}) for kind, numbers in revisions.items()}


def marked_differently(first: Run, second: Run) -> bool:
    """Whether a scorer that both runs use marked their trials in more than one revision."""
    ours, theirs = revisions_of(first), revisions_of(second)
    return any(len({*ours[kind], *theirs[kind]}) > 1 for kind in ours.keys() & theirs.keys())


def _kinds(version: ChallengeVersion) -> list[str]:
    """An imported challenge's dimensions have no scorer."""
    in_rubric = {each["scorer"]["kind"] for each in version.dimensions if each.get("scorer")}
    return sorted(in_rubric.union(version.case_needs.get("check_kinds", [])))
