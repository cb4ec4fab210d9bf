"""A workspace's dashboard metrics, limited to the runs that the actor may see."""

from collections import Counter
from datetime import date, timedelta
from itertools import chain
from uuid import UUID

from django.db.models import F, Q, QuerySet, Sum, Window
from django.db.models.functions import RowNumber
from django.utils import timezone
from typing_extensions import TypedDict

from accounts.actors import Actor, Permission
from common.db.time_spans import TimeSpan
from corpus import failures
from governance.access import workspace_amendments, workspace_findings
from governance.deciding.reviews import why_not_reviewer
from governance.models import Amendment, AmendmentState
from governance.shapes import AmendmentView, amendment_views
from runs.access.runs import active_runs
from runs.models import ACTIVE
from runs.recording.counts import Measure, counts_of
from runs.recording.periods import periods_of

WEEKS = 12
FAILURE_DAYS = 30
_AMENDMENTS_SHOWN, _SHOWN_OF_AN_AGENT = 50, 5


class Week(TypedDict):
    week_start: date
    qualified_runs: int


class Metrics(TypedDict):
    qualified_runs_per_week: list[Week]
    execution_queue: dict[str, int]
    failures_by_class: dict[str, int]
    open_finding_count: int
    open_amendment_count: int
    release_readiness: list[AmendmentView]
    waiting_for_me: list[UUID]


def open_amendments(actor: Actor) -> QuerySet[Amendment]:
    has_its_tree = Q(skill__is_agent=True, base_version__content_hash=F("skill__current_version__content_hash"))
    is_current = Q(base_version=F("skill__current_version")) | Q(skill__current_version=None) | has_its_tree
    found = workspace_amendments(actor).filter(is_current, state=AmendmentState.OPEN, is_superseded=False)
    # A check of the released version against itself leaves nothing to release.
    return found.exclude(skill__is_released=True, proposed_version=F("base_version"))


def _shown_amendments(actor: Actor) -> QuerySet[Amendment]:
    """Every pull request is a change to its agent, so a busy agent would crowd out all the rest."""
    place = Window(RowNumber(), partition_by="skill", order_by="-created_at")
    found = open_amendments(actor)
    newest = found.filter(skill__is_agent=True).annotate(place=place).filter(place__lte=_SHOWN_OF_AN_AGENT)
    return found.filter(Q(skill__is_agent=False) | Q(id__in=newest.values("id")))[:_AMENDMENTS_SHOWN]


def open_amendments_and_waiting_ids(actor: Actor) -> tuple[list[AmendmentView], list[UUID]]:
    """The open amendments, and the ids of those that wait for this actor to act."""
    amendments = list(_shown_amendments(actor))
    views = amendment_views(actor, amendments)
    return views, [
        each.id for each, view in zip(amendments, views, strict=True) if _needs_action_from(actor, each, view["status"])
    ]


def _needs_action_from(actor: Actor, amendment: Amendment, status: str) -> bool:
    if amendment.skill.is_agent and (status == "draft" or amendment.comparisons.all()[0].uncommitted_sides):
        return False
    if status == "needs_review":
        return why_not_reviewer(actor, amendment) is None
    if status == "ready":
        return actor.can(Permission.ADMINISTER)
    return status == "draft" and amendment.author_id == actor.user_id


def metrics_of(actor: Actor) -> Metrics:
    queued = Counter(active_runs(actor).values_list("status", flat=True))
    recent = failures.FailureFilter(span=TimeSpan.of_days(first_failure_day(), None))
    amendments, mine = open_amendments_and_waiting_ids(actor)
    return {
        "qualified_runs_per_week": _weeks(actor),
        "execution_queue": {status.value: queued[status] for status in ACTIVE},
        "failures_by_class": failures.totals_of(actor, recent).steps_by_class,
        "open_finding_count": workspace_findings(actor, "open").count(),
        "open_amendment_count": open_amendments(actor).count(),
        "release_readiness": amendments,
        "waiting_for_me": mine,
    }


def first_failure_day() -> date:
    return timezone.localdate() - timedelta(days=FAILURE_DAYS - 1)


def _weeks(actor: Actor) -> list[Week]:
    today = timezone.localdate()
    starts = [today - timedelta(days=today.weekday(), weeks=back) for back in reversed(range(WEEKS))]
    weeks = {start: periods_of(TimeSpan.of_days(start, start + timedelta(days=6))) for start in starts}
    counts = counts_of(actor, Measure.QUALIFIED, list(chain(*weeks.values())))
    runs = dict(counts.values_list("period").annotate(Sum("runs")))
    return [
        {"week_start": start, "qualified_runs": sum(runs.get(period, 0) for period in periods)}
        for start, periods in weeks.items()
    ]
