"""Starting and cancelling a grid of runs: each target on each approved model."""

import contextlib
from dataclasses import dataclass
from typing import Self
from uuid import UUID

from django.db import IntegrityError, transaction
from pydantic import Field, model_validator

from accounts.actors import Actor, Permission
from catalog.access import POLICY_BLOCKED
from catalog.models import ModelApproval, Skill
from catalog.providers.approvals import require_approval
from catalog.providers.endpoints import pick_model, usable_models
from corpus.models import Sweep, SweepJob
from corpus.sweep_results import access_sweep
from runs.models import ACTIVE, RunStatus
from runs.recording.spending import require_budget
from runs.starting import hosted
from runs.starting.background import Target, require_background_runs
from runs.starting.planning import Plan, plan_request
from versalist import limits
from versalist.errors import Forbidden
from versalist.utils.hashing import content_hash
from versalist.utils.validation import OutputsChoice, Strict, Visibility


class SweepRequest(Strict):
    targets: list[Target] = Field(min_length=1, max_length=20)
    model_ids: list[str] = Field(min_length=1, max_length=10)
    trials: int = Field(default=1, ge=1, le=limits.TRIALS)
    visibility: Visibility = "workspace"
    outputs_visibility: OutputsChoice = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (jobs := len(self.targets) * len(self.model_ids)) > limits.SWEEP_JOBS:
            raise ValueError(f"A sweep has at most {limits.SWEEP_JOBS} jobs, and this one has {jobs}")
        if len(set(self.model_ids)) < len(self.model_ids):
            raise ValueError("A model is named twice")
        return self


@dataclass(frozen=True, slots=True)
class SweepPlan:
    approvals: list[ModelApproval]
    # Keyed by (target index, model index).
    cells: dict[tuple[int, int], tuple[Plan, Skill | None]]

    @property
    def call_count(self) -> int:
        return sum(plan.call_count for plan, _ in self.cells.values())

    @property
    def unpriced_models(self) -> list[str]:
        return sorted({name for plan, _ in self.cells.values() for name in plan.unpriced_models})

    @property
    def estimated_cost(self) -> float:
        return sum(plan.estimated_cost or 0 for plan, _ in self.cells.values())

    @property
    def public_only_count(self) -> int:
        return sum(bool(plan.snapshot.scope_reason) for plan, _ in self.cells.values())


def plan_sweep(actor: Actor, request: SweepRequest) -> SweepPlan:
    require_background_runs()
    actor.require(Permission.RUN, code=POLICY_BLOCKED)
    available = usable_models(actor)
    approvals = [require_approval(actor, pick_model(available, model_id)) for model_id in request.model_ids]
    cells = {}
    for row, target in enumerate(request.targets):
        wanted = target.request(actor, model_id="", trials=request.trials, visibility=request.visibility)
        for column, model_id in enumerate(request.model_ids):
            cells[row, column] = plan_request(actor, wanted.model_copy(update={"model_id": model_id}), available)
    return SweepPlan(approvals, cells)


def start_sweep(actor: Actor, *, request: SweepRequest, idempotency_key: UUID) -> Sweep:
    request_hash = content_hash([actor.workspace.id, request.model_dump(mode="json")])
    earlier = Sweep.objects.filter(owner=actor.user, idempotency_key=idempotency_key)
    if not earlier.exists():
        plan = plan_sweep(actor, request)
        require_budget(actor.workspace, plan.estimated_cost)
        with contextlib.suppress(IntegrityError):
            return _create_sweep(actor, request, plan, idempotency_key=idempotency_key, request_hash=request_hash)
    sweep = earlier.get()
    hosted.require_same_request(sweep.request_hash, request_hash)
    return sweep


@transaction.atomic
def _create_sweep(actor: Actor, request: SweepRequest, planned: SweepPlan, **identity: object) -> Sweep:
    sweep = Sweep.objects.create(
        workspace=actor.workspace,
        owner=actor.user,
        visibility=request.visibility,
        target_count=len(request.targets),
        snapshots=[{"model_id": each.model_id, "snapshot_date": str(each.snapshot_date)} for each in planned.approvals],
        **identity,
    )
    jobs = []
    for (row, column), (plan, skill) in planned.cells.items():
        run = hosted.open_planned(
            actor,
            plan,
            skill=skill,
            visibility=request.visibility,
            outputs_visibility=request.outputs_visibility or "",
            is_background=True,
            group_id=sweep.id,
        )
        jobs.append(SweepJob(sweep=sweep, run=run, target_index=row, model_index=column))
    SweepJob.objects.bulk_create(jobs)
    return sweep


def keep_endings(run_ids: list[UUID]) -> None:
    jobs = SweepJob.objects.filter(run_id__in=run_ids)
    jobs.filter(run__stopped_early=True).update(had_stopped_early=True)
    jobs.filter(run__status=RunStatus.CANCELLED).update(was_cancelled=True)


def may_cancel(actor: Actor, sweep: Sweep) -> bool:
    return actor.owns_or_administers(sweep.owner_id, sweep.workspace_id)


def cancel_sweep(actor: Actor, *, sweep_id: UUID) -> None:
    sweep = access_sweep(actor, sweep_id)
    if not may_cancel(actor, sweep):
        raise Forbidden("Only a sweep's owner or an admin of its workspace can cancel it.")
    # Cancel queued runs first, so that none starts in a slot that a cancelled run has just freed.
    active = sweep.jobs.filter(run__status__in=ACTIVE).order_by("run__status")
    hosted.cancel_active_runs(actor, run_ids=list(active.values_list("run_id", flat=True)))
