"""A suite is a frozen copy of a challenge version plus extra private cases. It does not change the challenge."""

from collections.abc import Sequence
from typing import NamedTuple
from uuid import UUID

from django.db.models import Value

from accounts.actors import Actor
from catalog.access import is_maintainer
from catalog.challenges.versions import CASE_COLUMNS, insert_cases
from catalog.models import Case, Challenge, ChallengeVersion
from common.db.bulk import insert_selected
from versalist.challenges import CaseSpec
from versalist.utils.hashing import content_hash, keyed_digest


class Match(NamedTuple):
    position: int
    expected: str | None
    private: bool


def cases_with_inputs(version: ChallengeVersion, inputs: set[str]) -> dict[str, list[Match]]:
    key = version.challenge.workspace.digest_key_bytes
    by_digest = {keyed_digest(key, text): text for text in inputs}
    found: dict[str, list[Match]] = {}
    for digest, *case in version.cases.filter(input_digest__in=by_digest).values_list("input_digest", *Match._fields):
        found.setdefault(by_digest[digest], []).append(Match(*case))
    return found


def readable_matches(actor: Actor, challenge: Challenge, matches: list[Match]) -> list[Match]:
    """Drops private matches unless the actor is a maintainer: a match would confirm a guess at a private case."""
    return [match for match in matches if not match.private or is_maintainer(actor, challenge)]


def build_suite(base: ChallengeVersion, added: Sequence[CaseSpec], authors: set[UUID]) -> ChallengeVersion:
    """Returns an unsaved suite, or `base` itself if no case is added."""
    if not added:
        return base
    content = [base.cases_hash, [(case.key, case.input, case.expected) for case in added]]
    cases_hash = keyed_digest(base.challenge.workspace.digest_key_bytes, content)
    same = ("challenge", "number", "created_by_id", "title", "brief", "dimensions", "max_score", "rubric_hash")
    return ChallengeVersion(
        **{name: getattr(base, name) for name in same},
        extends=base,
        added_case_authors=sorted(map(str, authors)),
        cases_hash=cases_hash,
        content_hash=content_hash([base.content_hash, cases_hash]),
        case_count=base.case_count + len(added),
        public_case_count=base.public_case_count,
        mean_input_length=base.mean_input_length,
    )


def store_suite(suite: ChallengeVersion, added: Sequence[CaseSpec]) -> ChallengeVersion:
    if (base := suite.extends) is None:
        return suite
    same = {"extends": base, "content_hash": suite.content_hash, "added_case_authors": suite.added_case_authors}
    if stored := ChallengeVersion.with_suites.filter(**same).first():
        return stored
    suite.save(force_insert=True)
    insert_selected(Case, ("version_id", *CASE_COLUMNS), base.cases.values_list(Value(suite.id), *CASE_COLUMNS))
    insert_cases(suite, added, base.challenge.workspace.digest_key_bytes, base.case_count)
    return suite
