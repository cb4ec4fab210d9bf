"""The dated model snapshots that sweeps and registered comparisons may use."""

from datetime import date, timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from pydantic import Field

from accounts.actors import Actor, Permission
from accounts.audit import audit
from catalog.models import Credential, ModelApproval
from catalog.providers.endpoints import HostedModel
from versalist.errors import Forbidden, Invalid, NotFound
from versalist.utils.text import quoted
from versalist.utils.validation import Strict

NOT_APPROVED = "MODEL_NOT_APPROVED"


class ApprovalSpec(Strict):
    model_id: str = Field(max_length=300)
    snapshot_date: date


def approvals_of(actor: Actor) -> QuerySet[ModelApproval]:
    return ModelApproval.objects.filter(workspace=actor.workspace).select_related("approved_by").order_by("model_id")


def offered_models(actor: Actor) -> dict[str, list[str]]:
    """Every model id in the workspace, with the addresses that it stands for."""
    actor.require(Permission.ADMINISTER)
    offered: dict[str, set[str]] = {}
    for credential in Credential.objects.filter(workspace=actor.workspace):
        for model_id in credential.model_ids:
            offered.setdefault(model_id, set()).add(credential.base_url)
    return {model_id: sorted(addresses) for model_id, addresses in sorted(offered.items())}


@transaction.atomic
def approve_model(actor: Actor, *, spec: ApprovalSpec) -> ModelApproval:
    """Pins the model's current addresses, so that nobody can later point the same name somewhere else."""
    addresses = offered_models(actor).get(spec.model_id)
    if addresses is None:
        raise Invalid(f"No provider in this workspace has the model {quoted(spec.model_id)}.")
    if spec.snapshot_date > timezone.now().date() + timedelta(days=1):
        raise Invalid("A snapshot's date cannot lie in the future.")
    approved = {"snapshot_date": spec.snapshot_date, "addresses": addresses, "approved_by": actor.user}
    approval, _ = ModelApproval.objects.update_or_create(
        workspace=actor.workspace, model_id=spec.model_id, defaults=approved
    )
    audit(
        "model.approved",
        spec.model_id,
        by=actor.user,
        workspace_id=actor.workspace.id,
        snapshot_date=str(spec.snapshot_date),
    )
    return approval


@transaction.atomic
def withdraw_approval(actor: Actor, *, approval_id: UUID) -> None:
    approval = approvals_of(actor).filter(id=approval_id).first()
    if approval is None:
        raise NotFound("There is no such approval.")
    actor.require(Permission.ADMINISTER)
    audit("model.approval_withdrawn", approval.model_id, by=actor.user, workspace_id=actor.workspace.id)
    approval.delete()


def approved_among(actor: Actor, models: dict[str, HostedModel]) -> dict[str, ModelApproval]:
    return {
        approval.model_id: approval
        for approval in approvals_of(actor).filter(model_id__in=models)
        if models[approval.model_id].credential.base_url in approval.addresses
    }


def require_approval(actor: Actor, model: HostedModel) -> ModelApproval:
    if approval := approved_among(actor, {model.id: model}).get(model.id):
        return approval
    message = f"{model.id} is not an approved, dated snapshot at its present address. See /company/models."
    raise Forbidden(message, code=NOT_APPROVED)
