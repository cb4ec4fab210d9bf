"""The menus that filter a workspace's runs. They also name what only its runs still refer to."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from uuid import UUID

from django.db.models import Case, Exists, OuterRef, Q, Subquery, UUIDField, Value, When
from django.db.models.functions import Cast, NullIf

from accounts.actors import Actor
from accounts.models import User, display_name
from catalog.access import in_use, visible
from catalog.models import Challenge, Skill
from catalog.providers.endpoints import usable_models
from common.db.time_spans import TimeSpan
from common.web.forms import Menu
from common.web.parameters import as_uuid
from runs.access.runs import workspace_runs
from runs.models import RunCount
from runs.recording.counts import Measure
from runs.recording.periods import periods_of
from runs.views.menus import MENU_LENGTH

_RECENT_RUNS = 200


@dataclass(frozen=True)
class FilterMenus:
    """The counts and the newest runs give candidates. One is offered only if the actor may see a run that has it."""

    actor: Actor
    # The filters that are set. What is archived is offered only while it is chosen.
    chosen: Mapping[str, Any]

    def challenges(self) -> Menu:
        is_own = Q(id__in=in_use(self.actor, Challenge).values("id")[:MENU_LENGTH])
        is_used = Q(self._is_candidate("challenge", "challenge_id"), archived_at=None)
        # The title that the list of runs shows, which a reader has even if the challenge is closed to them.
        as_run = Subquery(self._runs_with("challenge").values("challenge_version__title")[:1])
        title = Case(When(is_own, then="current_version__title"), default=as_run)
        found = Challenge.objects.filter(is_own | is_used | self._is_chosen("challenge")).annotate(title=title)
        return [self._entry(*row) for row in found.values_list("id", "title", "workspace_id", "archived_at") if row[1]]

    def skills(self) -> Menu:
        is_own = Q(id__in=in_use(self.actor, Skill).values("id")[:MENU_LENGTH])
        is_foreign = Q(archived_at=None) & ~Q(workspace=self.actor.workspace)
        others = Q(id__in=visible(self.actor, Skill).filter(is_foreign).values("id")) | self._is_chosen("skill")
        found = Skill.objects.filter(is_own | (others & Exists(self._runs_with("skill"))))
        return [self._entry(*row) for row in found.values_list("id", "slug", "workspace_id", "archived_at")]

    def models(self) -> Menu:
        used = {run["model_id"] for run in self._recent}
        return [(model_id, model_id) for model_id in used.union(usable_models(self.actor))]

    def branches(self) -> Menu:
        return [(branch, branch) for branch in {run["branch"] for run in self._recent} - {None}]

    def owners(self) -> Menu:
        is_member = Q(id__in=self.actor.workspace.memberships.values("user_id"))
        has_runs = self._is_candidate("private_to", "owner_id") & Exists(self._runs_with("owner"))
        people = User.objects.filter(is_member | has_runs).annotate(is_member=is_member)
        return [
            (key, display_name(name, email) + ("" if stays else " (former member)"))
            for key, name, email, stays in people.values_list("id", "name", "email", "is_member")
        ]

    @cached_property
    def _recent(self) -> list[Any]:
        return list(workspace_runs(self.actor).values("model_id", "challenge_id", "owner_id", "branch")[:_RECENT_RUNS])

    def _is_candidate(self, counted_by: str, field: str) -> Q:
        counts = RunCount.objects.filter(
            workspace=self.actor.workspace, measure=Measure.BY_OWNER, period__in=periods_of(TimeSpan())
        )
        counted = counts.values(key=Cast(NullIf(counted_by, Value("")), UUIDField()))
        return Q(id__in=counted) | Q(id__in={run[field] for run in self._recent})

    def _runs_with(self, field: str) -> Any:
        return workspace_runs(self.actor).filter(**{field: OuterRef("id")})

    def _is_chosen(self, name: str) -> Q:
        return Q(id__in=[as_uuid(self.chosen.get(name))])

    def _entry(self, key: UUID, name: str, workspace_id: UUID, archived_at: object) -> tuple[UUID, str]:
        if workspace_id != self.actor.workspace.id:
            return key, f"{name} (another workspace)"
        return key, f"{name} (archived)" if archived_at else name
