"""Filters over a workspace's runs."""

from dataclasses import dataclass
from datetime import date
from uuid import UUID

from django.db.models import Q, QuerySet

from accounts.actors import Actor
from common.db.time_spans import TimeSpan
from runs.access.search import searched_runs
from runs.models import Run
from runs.outcomes import BROKEN, UNSCORED, WRONG

QUALIFIED = "qualified"
FAILURE_KINDS = {WRONG: "has_wrong_answers", BROKEN: "has_broken_programs", UNSCORED: "has_unscored_trials"}


@dataclass(frozen=True, slots=True)
class RunFilter:
    challenge: UUID | None = None
    skill: UUID | None = None
    model: str | None = None
    owner: UUID | None = None
    status: str | None = None
    failure: str | None = None
    since: date | None = None
    until: date | None = None
    label: str | None = None
    branch: str | None = None
    # A hash, or its beginning.
    commit: str | None = None
    pull_request: int | None = None
    q: str | None = None


def filtered_runs(actor: Actor, wanted: RunFilter) -> QuerySet[Run]:
    """Dates are whole days in the reader's zone."""
    conditions = {
        "challenge_id": wanted.challenge,
        "skill_id": wanted.skill,
        "model_id": wanted.model,
        "owner_id": wanted.owner,
        "branch": wanted.branch,
        "pull_request": wanted.pull_request,
        "status": wanted.status != QUALIFIED and wanted.status,
        "is_qualified": wanted.status == QUALIFIED,
        **{flag: wanted.failure == outcome.slug for outcome, flag in FAILURE_KINDS.items()},
    }
    within = TimeSpan.of_days(wanted.since, wanted.until).created_within
    others = Q(within, **{lookup: value for lookup, value in conditions.items() if value})
    return searched_runs(actor, others, query=wanted.q or "", commit=wanted.commit, label=wanted.label)
