import contextlib
import secrets
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from uuid import UUID

from django.db import DatabaseError, transaction
from django.db.models import QuerySet
from django.utils import timezone

from accounts.actors import Actor
from accounts.audit import audit
from accounts.models import ApiKey, Membership, User
from common.db.queries import one_or_none
from versalist.errors import NotFound, Unauthenticated
from versalist.utils.hashing import content_hash


@dataclass(frozen=True, slots=True)
class ScopeMeaning:
    """What a scope lets a key read and do, and on what it can spend the workspace's money."""

    does: str
    spends_on: str | None = None

    @property
    def label(self) -> str:
        return f"{self.does}. " + (f"Can spend money, on {self.spends_on}." if self.spends_on else "Cannot spend.")


SCOPES = {
    "read:challenges": ScopeMeaning(
        "Read challenges, their public cases and leaderboards, environments, today's spending, and the scores and "
        "records of runs that are not private"
    ),
    "write:challenges": ScopeMeaning("Push, archive and delete challenges. Reads no run"),
    "read:skills": ScopeMeaning("Read skills, their files and outcomes"),
    "write:skills": ScopeMeaning(
        "Push, archive and delete skills, propose changes to them and report outcomes. Reads no run"
    ),
    "read:runs": ScopeMeaning(
        "Read runs, traces and exports, with your own private runs, and your own and shared outputs"
    ),
    "start:runs": ScopeMeaning(
        "Start, retry and cancel hosted runs, and read their estimates and today's spending", "models and judges"
    ),
    "execute:runs": ScopeMeaning(
        "Send and import results from your own machine. Reads the public cases, skill and scores of those runs",
        "the judges that score your answers",
    ),
    "write:submissions": ScopeMeaning("Submit and withdraw solutions. Reads only the submission that it makes"),
    "submit:solutions": ScopeMeaning(
        "Submit solutions, send results, and start background runs, sweeps, replays and scoring again. Reads runs, "
        "traces and exports, with your own private runs, and your own and shared outputs",
        "models and judges",
    ),
    "read:submissions": ScopeMeaning("Read your submissions"),
    "read:governance": ScopeMeaning("Read findings without their text, proposed changes, comparisons and releases"),
    "write:governance": ScopeMeaning(
        "Save findings, propose, compare and release changes, approve models, and cancel background runs. Reads the "
        "changes and decisions that it acts on",
        "the runs of a comparison",
    ),
}
_KEY_PREFIX = "vk_live_"
# Updating `last_used_at` on every request would turn each read into a write.
_LAST_USED_INTERVAL = timedelta(minutes=10)


@transaction.atomic
def create_key(actor: Actor, *, name: str, scopes: Iterable[str]) -> str:
    """Returns the key, which is not stored and cannot be shown again."""
    return issue_key(actor.membership, name=name, scopes=scopes, by=actor.user)[1]


def issue_key(membership: Membership, *, name: str, scopes: Iterable[str], by: User) -> tuple[ApiKey, str]:
    secret = _KEY_PREFIX + secrets.token_hex(24)
    key = ApiKey.objects.create(
        membership=membership, name=name, prefix=secret[:14], digest=content_hash(secret), scopes=sorted(scopes)
    )
    audit("api_key.created", key.prefix, by=by, workspace_id=membership.workspace_id, scopes=key.scopes)
    return key, secret


def keys_of(actor: Actor) -> QuerySet[ApiKey]:
    keys = ApiKey.objects.filter(membership__user=actor.user, revoked_at=None)
    return keys.select_related("membership__workspace").order_by("-created_at")


@transaction.atomic
def revoke_key(actor: Actor, *, key_id: UUID) -> None:
    key = keys_of(actor).filter(id=key_id).first()
    if key is None:
        raise NotFound("There is no such key.")
    revoke(key, by=actor.user)


def revoke(key: ApiKey, *, by: User) -> None:
    key.revoked_at = timezone.now()
    key.save(update_fields=["revoked_at"])
    audit("api_key.revoked", key.prefix, by=by, workspace_id=key.membership.workspace_id)


def actor_for_key(secret: str) -> Actor:
    keys = ApiKey.objects.select_related("membership__user", "membership__workspace")
    key = one_or_none(keys.filter(digest=content_hash(secret)))
    if key is None or key.revoked_at or not key.membership.user.is_active:
        raise Unauthenticated("This API key is unknown or revoked.")
    now = timezone.now()
    if key.last_used_at is None or now - key.last_used_at > _LAST_USED_INTERVAL:
        # A full disk must not stop a read.
        with contextlib.suppress(DatabaseError):
            ApiKey.objects.filter(id=key.id).update(last_used_at=now)
    return Actor(key.membership, (key.membership,), frozenset(key.scopes))
