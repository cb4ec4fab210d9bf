import contextlib
import secrets
from collections.abc import Iterable
from datetime import timedelta
from uuid import UUID

from django.db import DatabaseError, transaction
from django.db.models import QuerySet
from django.utils import timezone

from accounts.actors import Actor
from accounts.audit import audit
from accounts.models import ApiKey
from common.db.queries import one_or_none
from versalist.errors import NotFound, Unauthenticated
from versalist.utils.hashing import content_hash

SCOPES = {
    "read:challenges": "Read challenges and their public cases",
    "write:challenges": "Push challenges",
    "read:skills": "Read skills",
    "write:skills": "Push skills, propose changes to them and report outcomes",
    "read:runs": "Read runs, traces and exports",
    "start:runs": "Start, retry and cancel hosted runs, which can cost money",
    "execute:runs": "Send results from your own machine",
    "submit:solutions": "Submit solutions, and send and read runs",
    "read:submissions": "Read your submissions",
    "read:governance": "Read findings, proposed changes and releases",
    "write:governance": "Propose, compare and release changes",
}
_KEY_PREFIX = "vk_live_"
# Updating `last_used_at` on every request would turn each read into a write.
_LAST_USED_INTERVAL = timedelta(minutes=10)


@transaction.atomic
def create_key(actor: Actor, *, name: str, scopes: Iterable[str]) -> str:
    """Returns the key, which is not stored and cannot be shown again."""
    secret = _KEY_PREFIX + secrets.token_hex(24)
    key = ApiKey.objects.create(
        membership=actor.membership, name=name, prefix=secret[:14], digest=content_hash(secret), scopes=sorted(scopes)
    )
    audit("api_key.created", key.prefix, by=actor.user, workspace_id=actor.workspace.id, scopes=key.scopes)
    return secret


def keys_of(actor: Actor) -> QuerySet[ApiKey]:
    keys = ApiKey.objects.filter(membership__user=actor.user, revoked_at=None)
    return keys.select_related("membership__workspace").order_by("-created_at")


@transaction.atomic
def revoke_key(actor: Actor, *, key_id: UUID) -> None:
    key = keys_of(actor).filter(id=key_id).first()
    if key is None:
        raise NotFound("There is no such key.")
    key.revoked_at = timezone.now()
    key.save(update_fields=["revoked_at"])
    audit("api_key.revoked", key.prefix, by=actor.user, workspace_id=key.membership.workspace_id)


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
