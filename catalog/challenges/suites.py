"""A suite is a challenge version plus extra private cases. It does not change the challenge."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.db.models import Q

from accounts.actors import Actor
from catalog.access import is_maintainer
from catalog.cases.storage import CaseRow, StoredCase, case_ids, cases_of, find_cases, save_with_cases
from catalog.challenges.versions import rubric_of
from catalog.models import Challenge, ChallengeVersion
from versalist.questions import as_asked
from versalist.scoring.case_needs import case_needs
from versalist.utils.hashing import content_hash, keyed_digest


def cases_asking(version: ChallengeVersion, digests: set[str]) -> dict[str, list[StoredCase]]:
    """By input digest."""
    found: dict[str, list[StoredCase]] = {}
    for case in find_cases(version, Q(input_digest__in=digests)):
        found.setdefault(case.row.input_digest, []).append(case)
    return found


def readable_matches(actor: Actor, challenge: Challenge, matches: list[StoredCase]) -> list[StoredCase]:
    """Drops private matches unless the actor is a maintainer: a match would confirm a guess at a private case."""
    return [match for match in matches if not match.row.private or is_maintainer(actor, challenge)]


def build_suite(base: ChallengeVersion, added: Sequence[CaseRow], authors: set[UUID]) -> ChallengeVersion:
    """Returns an unsaved suite, or `base` itself if no case is added."""
    if not added:
        return base
    return _extended(base, base.case_count, added, authors)


def public_part(version: ChallengeVersion) -> ChallengeVersion:
    """Returns an unsaved suite without its private cases, or the version itself if it has none."""
    return _extended(version, version.public_case_count, [], set()) if version.private_case_count else version


def _extended(base: ChallengeVersion, kept: int, added: Sequence[CaseRow], authors: set[UUID]) -> ChallengeVersion:
    """The first `kept` cases of `base`, and then those that are added."""
    cases_hash = keyed_digest(base.challenge.workspace.digest_key_bytes, [base.cases_hash, list(map(list, added))])
    same = ("challenge", "number", "created_by_id", "title", "brief", "prompt", "agent", "dimensions", "max_score")
    return ChallengeVersion(
        **{name: getattr(base, name) for name in same},
        extends=base,
        added_case_authors=sorted(map(str, authors)),
        rubric_hash=base.rubric_hash,
        case_needs=_needs(base, kept, added),
        cases_hash=cases_hash,
        content_hash=content_hash([base.content_hash, cases_hash]),
        case_count=kept + len(added),
        public_case_count=base.public_case_count,
        mean_input_length=base.mean_input_length,
    )


def _needs(base: ChallengeVersion, kept: int, added: Sequence[CaseRow]) -> dict[str, Any]:
    """An added case may bring a label or a judge of its own."""
    if not base.case_needs and not case_needs(rubric_of(base), [as_asked(row.content, base.prompt) for row in added]):
        return {}
    asked = [
        as_asked(row.content, base.prompt) for row in [*(case.row for case in cases_of(base, range(kept))), *added]
    ]
    return case_needs(rubric_of(base), asked[: base.public_case_count], asked[base.public_case_count :])


def store_suite(suite: ChallengeVersion, added: Sequence[CaseRow]) -> ChallengeVersion:
    if (base := suite.extends) is None:
        return suite
    same = {"extends": base, "content_hash": suite.content_hash, "added_case_authors": suite.added_case_authors}
    if stored := ChallengeVersion.with_suites.filter(**same).first():
        return stored
    save_with_cases(suite, [*case_ids(base)[: suite.case_count - len(added)], *added])
    return suite
