from collections.abc import Sequence
from typing import Any

from django.db import transaction

from accounts.actors import Actor
from catalog.access import cases_for_editor
from catalog.challenges.private_cases import guard_private_cases, withhold_newly_private
from catalog.models import Case, Challenge, ChallengeVersion, tag_lines, tags_from
from catalog.versioning import finish_saving, lock_for_saving, next_number
from common.db.bulk import insert_rows
from versalist.challenges import CaseSpec, ChallengeSpec, check_challenge
from versalist.errors import Conflict
from versalist.scoring.dimensions import DimensionSpec
from versalist.scoring.rubric import add_up
from versalist.utils.hashing import content_hash, keyed_digest

CASE_COLUMNS = ("position", "key", "private", "input_digest", "tag_lines", "expected", "input")


def save_challenge(
    actor: Actor,
    *,
    spec: ChallengeSpec,
    places: list[str] | None = None,
    confirmed: bool = False,
    must_be_new: bool = False,
    base_version: int | None = None,
) -> tuple[Challenge, bool]:
    """Returns the challenge, and whether this made a new version. An editor passes the version it started from."""
    check_challenge(spec, places)
    cases = sorted(spec.cases, key=lambda case: case.private)
    with transaction.atomic():
        challenge = lock_for_saving(actor, Challenge, spec.slug, must_be_new=must_be_new)
        previous = challenge.current_version
        if previous and base_version not in (None, previous.number):
            raise Conflict(f"Version {previous.number} was saved while you were editing. Reload, and edit that one.")
        version = build_version(
            actor,
            challenge,
            title=spec.title or (previous.title if previous else spec.slug),
            brief=previous.brief if previous and "brief" not in spec.model_fields_set else spec.brief,
            dimensions=[dimension.model_dump(exclude_none=True) for dimension in spec.dimensions],
            max_score=add_up(dimension.max_score for dimension in spec.dimensions),
            cases=cases,
        )
        is_new = previous is None or previous.content_hash != version.content_hash
        if is_new:
            if previous and not confirmed:
                guard_private_cases(previous, cases)
            store_version(actor, challenge, version, cases)
            if previous and version.private_case_count:
                withhold_newly_private(previous, version)
        finish_saving(actor, challenge, visibility=spec.visibility, new_version=is_new)
    return challenge, is_new


def build_version(
    actor: Actor,
    challenge: Challenge,
    *,
    title: str,
    brief: str,
    dimensions: list[dict[str, Any]],
    max_score: float,
    cases: Sequence[CaseSpec],
) -> ChallengeVersion:
    """Returns an unsaved version, with its hashes computed."""
    content = [(case.key, case.input, case.expected, case.private, case.tags) for case in cases]
    # Without the id, a teammate could test a guess at a private case by pushing it under another slug.
    cases_hash = keyed_digest(actor.workspace.digest_key_bytes, [challenge.id, content])
    rubric_hash = content_hash(dimensions)
    return ChallengeVersion(
        challenge=challenge,
        created_by=actor.user,
        title=title,
        brief=brief,
        dimensions=dimensions,
        max_score=max_score,
        rubric_hash=rubric_hash,
        cases_hash=cases_hash,
        content_hash=content_hash([title, brief, rubric_hash, cases_hash]),
        case_count=len(cases),
        public_case_count=sum(not case.private for case in cases),
        mean_input_length=sum(len(case.input) for case in cases) // len(cases),
    )


def store_version(actor: Actor, challenge: Challenge, version: ChallengeVersion, cases: Sequence[CaseSpec]) -> None:
    version.number = next_number(challenge)
    version.save(force_insert=True)
    insert_cases(version, cases, actor.workspace.digest_key_bytes)
    challenge.current_version = version


def insert_cases(version: ChallengeVersion, cases: Sequence[CaseSpec], key: bytes, first_position: int = 0) -> None:
    version_id = version.id.hex
    insert_rows(
        Case,
        ("version_id", *CASE_COLUMNS),
        (
            (
                version_id,
                position,
                case.key,
                case.private,
                keyed_digest(key, case.input),
                tag_lines(list(dict.fromkeys(case.tags))),
                case.expected,
                case.input,
            )
            for position, case in enumerate(cases, first_position)
        ),
    )


def rubric_of(version: ChallengeVersion) -> list[DimensionSpec]:
    return [DimensionSpec.model_validate(dimension) for dimension in version.dimensions]


def editable_cases(actor: Actor, challenge: Challenge) -> list[CaseSpec]:
    rows = cases_for_editor(actor, challenge, slice(0, challenge.current.case_count))
    return [
        CaseSpec(key=key, input=text, expected=expected, private=private, tags=tags_from(tags))
        for key, text, expected, private, tags in rows.values_list("key", "input", "expected", "private", "tag_lines")
    ]
