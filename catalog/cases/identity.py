"""Follows one case through the versions of its challenge. Each edit gives it a new row, and may move or rename it."""

from django.db.models import Q

from catalog.cases.keys import is_numbered
from catalog.cases.storage import StoredCase, cases_ever_in, find_cases
from catalog.models import Case, ChallengeVersion


def case_now(version: ChallengeVersion, case: Case) -> StoredCase | None:
    """What `case` has become in this later version. None if it is gone."""
    alike = find_cases(version, Q(key=case.key) | Q(input_digest=case.input_digest))
    named = next((each for each in alike if each.row.key == case.key), None)
    if named and (named.id == case.id or not is_numbered(case.key) or _was_always_taken(version, case)):
        return named
    # Renamed, unless that is a twin which stood beside it.
    beside = {each.row.key for each in find_cases(case.version, Q(input_digest=case.input_digest))} - {case.key}
    renamed = [each for each in alike if each.row.input_digest == case.input_digest and each.row.key not in beside]
    return renamed[0] if len(renamed) == 1 else None


def _was_always_taken(version: ChallengeVersion, case: Case) -> bool:
    """A number that falls free is given to the next new case."""
    ids = list(cases_ever_in(version).filter(key=case.key).values_list("id", flat=True))
    since = version.challenge.versions.filter(number__gt=case.version.number).values_list("case_ranges", flat=True)
    return all(any(first <= each < first + count for first, count in ranges for each in ids) for ranges in since)
