"""/my-challenges, and the leaderboard and submissions that a challenge's page loads."""

from collections import Counter
from uuid import UUID

from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.db.models import F, OuterRef, Q, Subquery, Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_GET, require_POST

from accounts.actors import Actor, actor_of
from catalog.access import access, challenge_version, may_run, visible
from catalog.models import Challenge
from common.db.time_spans import TimeSpan
from common.web.forms import posted, refusals_on
from common.web.paging import capped_page_of, page_of, row_slice
from common.web.parameters import whole_number
from runs import submissions
from runs.access.leaderboard import BOARDS, entries, ranked_runs
from runs.access.runs import active_runs, few_runs, workspace_runs
from runs.access.submissions import own_submissions, submission_views, visible_submissions
from runs.access.summaries import summaries
from runs.recording.counts import Measure, counts_of
from runs.recording.periods import periods_of
from runs.views.forms import SubmissionForm

_ROWS_IN_A_PANEL = 10


@login_not_required
@require_GET
def leaderboard(request: HttpRequest, reference: str) -> HttpResponse:
    """Each board is paged separately, by a query parameter with the board's name."""
    actor = actor_of(request)
    version = challenge_version(access(actor, Challenge, reference), whole_number(request.GET.get("version")))
    boards = []
    for board in BOARDS:
        runs = ranked_runs(actor, version, board)
        page = capped_page_of(request, runs, _ROWS_IN_A_PANEL, board.name)
        if page.paginator.count:
            boards.append((board, page, entries(actor, runs, row_slice(page))))
    return render(request, "runs/standings.html#leaderboard", {"version": version, "boards": boards})


@login_not_required
@require_GET
def challenge_submissions(request: HttpRequest, reference: str) -> HttpResponse:
    actor = actor_of(request)
    challenge = access(actor, Challenge, reference)
    version = challenge_version(challenge, whole_number(request.GET.get("version")))
    found = visible_submissions(actor).filter(challenge=challenge, challenge_version=version)
    page = capped_page_of(request, found, _ROWS_IN_A_PANEL)
    context = {
        "version": version,
        "page": page,
        "submissions": submission_views(actor, found, row_slice(page)),
        "can_submit": may_run(actor, challenge),
    }
    return render(request, "runs/standings.html#submissions", context)


def submit(request: HttpRequest, reference: str) -> HttpResponse:
    challenge = access(actor_of(request), Challenge, reference)
    actor = submissions.submitter(actor_of(request), challenge)
    version = challenge_version(challenge, whole_number(request.POST.get("version") or request.GET.get("version")))
    form = SubmissionForm(actor, challenge, posted(request), request.GET.get("run"))
    if form.is_valid():
        with refusals_on(form):
            number = submissions.submit(actor, request=form.request(challenge, version.number)).challenge_version.number
            messages.success(request, f"Your solution is submitted to version {number}.")
            return redirect(reverse("challenge", args=[challenge.id], query={"version": number}))
    return render(request, "runs/submission_form.html", {"form": form, "challenge": challenge, "version": version})


@require_POST
def withdraw(request: HttpRequest, submission_id: UUID) -> HttpResponse:
    challenge_id = submissions.withdraw(actor_of(request), submission_id=submission_id)
    messages.success(request, "The submission was withdrawn.")
    return redirect("challenge", challenge_id) if "on_challenge" in request.POST else redirect("my_challenges")


@require_GET
def my_challenges(request: HttpRequest) -> HttpResponse:
    actor = actor_of(request)
    runs = workspace_runs(actor).filter(owner=actor.user)
    counts = _own_runs_by_challenge(actor)
    submitted = own_submissions(actor).filter(workspace=actor.workspace)
    mine = (
        visible(actor, Challenge)
        .filter(archived_at=None)
        .filter(
            Q(author=actor.user, workspace=actor.workspace)
            | Q(id__in=list(counts))
            | Q(id__in=submitted.values("challenge_id"))
        )
    )
    page = page_of(request, range(mine.count()))
    newest = runs.filter(challenge=OuterRef("id"))
    dated = mine.defer("current_version__brief").annotate(
        run_id=Subquery(newest.values("id")[:1]), run_at=Subquery(newest.values("created_at")[:1])
    )
    shown = list(dated.order_by(F("run_at").desc(nulls_last=True), "-updated_at", "id")[row_slice(page)])
    latest = {run["id"]: run for run in summaries(actor, few_runs(actor, id__in=[each.run_id for each in shown]))}
    submission_page = page_of(request, submitted, parameter="submissions")
    context = {
        "page": page,
        "rows": [(each, counts[each.id], latest.get(each.run_id)) for each in shown],
        "submission_page": submission_page,
        "submissions": submission_views(actor, submitted, row_slice(submission_page)),
    }
    return render(request, "runs/my_challenges.html", context)


def _own_runs_by_challenge(actor: Actor) -> Counter[UUID]:
    finished = counts_of(actor, Measure.BY_OWNER, periods_of(TimeSpan())).values_list("challenge").annotate(Sum("runs"))
    active = active_runs(actor).values_list("challenge_id", "owner_id")
    own = Counter(challenge for challenge, owner in active if owner == actor.user_id)
    return Counter({UUID(challenge): count for challenge, count in finished}) + own
