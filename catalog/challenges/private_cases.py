"""What a new version of a challenge does to the privacy of its cases."""

from collections.abc import Sequence

from catalog.models import Case, ChallengeVersion
from common.db.bulk import bulk_update
from versalist.challenges import CaseSpec
from versalist.errors import Conflict
from versalist.utils.text import counted

CONFIRMATION_REQUIRED = "CONFIRMATION_REQUIRED"


def guard_private_cases(previous: ChallengeVersion, cases: Sequence[CaseSpec]) -> None:
    """Refuses to drop or publish private cases. One that keeps either its key or its input is not dropped."""
    was_private = list(previous.cases.filter(private=True).values_list("key", "input"))
    if not was_private:
        return
    private = [case for case in cases if case.private]
    private_keys, private_inputs = {case.key for case in private}, {case.input for case in private}
    public_inputs = {case.input for case in cases if not case.private}
    public_keys = {case.key for case in cases if not case.private}
    newly_public = public_inputs.difference(previous.cases.filter(private=False).values_list("input", flat=True))
    published = dropped = 0
    for key, text in was_private:
        if text in newly_public or (key in public_keys and text not in private_inputs):
            published += 1
        elif key not in private_keys and text not in private_inputs:
            dropped += 1
    dropped = max(dropped, len(was_private) - len(private) - published)
    changes = [f"{verb} {counted(n, 'private case')}" for verb, n in (("drop", dropped), ("publish", published)) if n]
    if changes:
        raise Conflict(
            f"This would {' and '.join(changes)}, so it needs your confirmation.",
            code=CONFIRMATION_REQUIRED,
        )


def withhold_newly_private(previous: ChallengeVersion, version: ChallengeVersion) -> None:
    """Earlier versions and their runs must not go on showing a case that is private now."""
    if digests := _only_private(version) - _only_private(previous):
        shown = Case.objects.filter(version__challenge=version.challenge, private=False, made_private_in=None)
        rows = shown.values_list("id", "input_digest").iterator()
        bulk_update(
            Case, [{"id": case, "made_private_in": version.number} for case, digest in rows if digest in digests]
        )


def _only_private(version: ChallengeVersion) -> set[str]:
    digests = version.cases.values_list("input_digest", flat=True)
    return set(digests.filter(private=True)).difference(digests.filter(private=False))
