"""Consent to keep payloads: the owner's policy, and the admin's authorization of capture."""

from django.db import transaction
from django.db.models import Q, QuerySet
from pydantic import Field

from accounts.actors import Actor
from accounts.audit import audit
from accounts.workspaces import update_workspace
from common.db.erasure import erase_on_commit
from corpus.models import Mode, Payload, PayloadPolicy
from versalist.utils.validation import Strict


class PolicySpec(Strict):
    mode: Mode
    retention_days: int = Field(default=7, ge=1, le=30)


def policy_of(actor: Actor) -> PayloadPolicy:
    stored = PayloadPolicy.objects.filter(membership=actor.membership).first()
    return stored or PayloadPolicy(membership=actor.membership)


def disallowed_by(policy: PayloadPolicy) -> Q:
    """Matches the payloads with a looser mode or a longer retention than the policy's."""
    looser = Mode.values[Mode.values.index(policy.mode) + 1 :]
    return Q(mode__in=looser) | Q(retention_days__gt=policy.retention_days)


@transaction.atomic
def set_policy(actor: Actor, *, spec: PolicySpec) -> PayloadPolicy:
    policy, _ = PayloadPolicy.objects.update_or_create(
        membership=actor.membership, defaults=spec.model_dump(mode="json")
    )
    ended = end_consent(policy.payloads.filter(disallowed_by(policy)))
    details = {**spec.model_dump(mode="json"), "payloads_ended": ended}
    audit("payload_policy.set", actor.user.email, by=actor.user, workspace_id=actor.workspace.id, **details)
    return policy


@transaction.atomic
def set_capture(actor: Actor, *, authorized: bool) -> None:
    update_workspace(actor, captures_traces=authorized)
    if not authorized:
        # Locking the policies waits for any `keep_payload` in progress, so its payload is erased too.
        policies = PayloadPolicy.objects.select_for_update(of=["self"]).filter(membership__workspace=actor.workspace)
        end_consent(Payload.objects.filter(policy__in=list(policies)))


def end_consent(payloads: QuerySet[Payload]) -> int:
    if ended := payloads.update(policy=None, ciphertext=None):
        erase_on_commit()
    return ended
