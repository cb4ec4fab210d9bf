"""Challenges created by imports. They hold cases so that runs can be compared, and have no scorers."""

import secrets
from typing import Any

from django.db import transaction
from django.db.models import ProtectedError
from django.utils.text import slugify

from accounts.actors import Actor
from accounts.workspaces import lock_workspace
from catalog.cases.storage import CaseRow
from catalog.challenges.versions import build_version, store_version
from catalog.models import Challenge, ChallengeVersion
from catalog.versioning import finish_saving
from versalist.utils.hashing import content_hash


def imported_version(
    actor: Actor,
    challenge: Challenge,
    *,
    task: str,
    dimensions: list[dict[str, Any]],
    max_score: float,
    cases: list[CaseRow],
) -> ChallengeVersion:
    """Gets or creates the version with exactly these cases. Call it in the transaction that stores the run."""
    lock_workspace(actor.workspace.id)
    version = build_version(actor, challenge, title=task, dimensions=dimensions, max_score=max_score, cases=cases)
    if same := challenge.versions.filter(content_hash=version.content_hash, max_score=max_score).first():
        return same
    # It shares no case with another version, since its text must go when its own last run does.
    store_version(challenge, version, cases)
    finish_saving(actor, challenge, visibility=None, new_version=True)
    return version


def remove_imported_version(version: ChallengeVersion) -> None:
    """Does nothing while a run still uses it."""
    challenge = version.challenge
    lock_workspace(challenge.workspace_id)
    try:
        with transaction.atomic():
            version.delete()
    except ProtectedError:
        return
    challenge.current_version = challenge.versions.order_by("number").last()
    if challenge.current_version:
        challenge.save(update_fields=["current_version"])
    else:
        challenge.delete()


def imported_challenge(actor: Actor, *, tool: str, task: str, private: bool, keys: set[str] | None) -> Challenge:
    """Gets or creates the task's challenge. With `keys`, one of the same name matches only if its case keys overlap.

    A private import gets a separate challenge, so that the workspace does not learn the task's name.
    """
    lock_workspace(actor.workspace.id)
    here = Challenge.objects.filter(workspace=actor.workspace)
    name = _name(actor, tool, task, private)
    same_name = list(here.filter(import_key__startswith=name).order_by("created_at"))
    if keys is not None:
        same_name = _with_overlapping_cases(same_name, keys)
    if same_name:
        return same_name[0]
    import_key = name + secrets.token_hex(8)
    slug = slugify(f"{tool} {task}".replace("/", " ").replace(".", " "))[:70]
    if here.filter(slug=slug).exists():
        slug = f"{slug}-{import_key[-8:]}"
    return Challenge.objects.create(
        workspace=actor.workspace,
        author=actor.user,
        slug=slug,
        import_key=import_key,
        visibility="private" if private else "workspace",
    )


def make_private(actor: Actor, challenge: Challenge, *, tool: str, task: str) -> None:
    """For one that only the actor's private runs use. It becomes what a private import would have made."""
    key = _name(actor, tool, task, True) + secrets.token_hex(8)
    Challenge.objects.filter(id=challenge.id).update(visibility="private", author=actor.user, import_key=key)


def show_to_workspace(actor: Actor, challenge: Challenge, *, tool: str, task: str) -> None:
    """For one whose run is no longer private. Later private imports of the task get another."""
    key = _name(actor, tool, task, False) + secrets.token_hex(8)
    Challenge.objects.filter(id=challenge.id, visibility="private").update(visibility="workspace", import_key=key)


def _name(actor: Actor, tool: str, task: str, private: bool) -> str:
    return content_hash([tool, task, private and actor.user_id])[:48]


def _with_overlapping_cases(challenges: list[Challenge], keys: set[str]) -> list[Challenge]:
    """The challenges that share at least half of the smaller set of keys, most shared first."""
    shared = {}
    for challenge in challenges:
        theirs = set(challenge.current.added_cases.values_list("key", flat=True))
        if 2 * (count := len(keys & theirs)) >= min(len(keys), len(theirs)):
            shared[challenge] = count
    return sorted(shared, key=lambda challenge: -shared[challenge])
