"""The page that scores one run or several again."""

import uuid
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods

from accounts.actors import Actor, actor_of
from catalog.access import access, is_maintainer
from catalog.models import Challenge
from common.web.forms import Text, posted, refusals_on
from common.web.parameters import as_uuid
from corpus.replay import ScoreAgainRequest, score_runs_again
from runs.access.runs import RunAccess, access_runs, few_runs, workspace_runs
from runs.access.summaries import summary_of
from runs.models import ACTIVE, Run
from versalist import limits
from versalist.errors import Invalid
from versalist.utils.text import counted
from versalist.utils.validation import validate

_OTHERS_OFFERED = 20


class ScoreAgainForm(forms.Form):
    """The ticked runs come beside these, as `run`. The page draws them all itself, so complaints go above them."""

    rubric = Text(required=False, widget=forms.HiddenInput)
    scorer = Text(required=False, widget=forms.HiddenInput)
    dimension_id = Text(required=False, widget=forms.HiddenInput)
    idempotency_key = forms.UUIDField(required=False, initial=uuid.uuid4, widget=forms.HiddenInput)


@require_http_methods(["GET", "POST"])
def score_again_page(request: HttpRequest) -> HttpResponse:
    actor, form = actor_of(request), ScoreAgainForm(posted(request))
    linked = _run_ids(request.GET)
    ticked = _run_ids(request.POST) if form.is_bound else linked
    if form.is_valid():
        with refusals_on(form):
            return _started(request, _start(actor, ticked, form.cleaned_data))
    asked = {*linked, *ticked}
    chosen = [each for each in access_runs(actor, few_runs(actor, id__in=asked)) if each.can_score_again]
    context: dict[str, Any] = {
        "form": form,
        "runs": [summary_of(each) for each in [*chosen, *_others(actor, chosen)]],
        "ticked": ticked,
        "left_out": len(asked) - len(chosen),
        "has_newer_version": any(
            each.run.challenge.current_version_id != each.run.challenge_version_id for each in chosen
        ),
    }
    if len({each.run.challenge_id for each in chosen}) == 1:
        challenge = access(actor, Challenge, chosen[0].run.challenge_id)
        context |= {"challenge": challenge, "is_maintainer": is_maintainer(actor, challenge)}
    return render(request, "corpus/score_again.html", context)


def _run_ids(sent: QueryDict) -> list[UUID]:
    return list(dict.fromkeys(filter(None, map(as_uuid, sent.getlist("run")[: limits.RUNS_SCORED_AGAIN + 1]))))


def _start(actor: Actor, run_ids: list[UUID], typed: dict[str, Any]) -> list[Run]:
    if not 1 <= len(run_ids) <= limits.RUNS_SCORED_AGAIN:
        raise Invalid(f"Tick from 1 to {limits.RUNS_SCORED_AGAIN} runs.")
    options = {name: typed[name] for name in ("rubric", "scorer", "dimension_id") if typed[name]}
    wanted = validate(ScoreAgainRequest, {"episode_ids": run_ids, **options})
    # After Back, the same form may be sent with other choices.
    key = uuid.uuid5(typed["idempotency_key"] or uuid.uuid4(), repr(options))
    return score_runs_again(actor, request=wanted, idempotency_key=key)


def _others(actor: Actor, chosen: list[RunAccess]) -> list[RunAccess]:
    """The actor's latest runs of the same challenges, which a change of rubric leaves behind too."""
    own = workspace_runs(actor).filter(owner_id=actor.user_id, challenge__in={each.run.challenge_id for each in chosen})
    others = own.exclude(id__in=[each.run.id for each in chosen]).exclude(status__in=ACTIVE)
    found = access_runs(actor, others.exclude(replay_mode="replay_verifiers"), slice(0, _OTHERS_OFFERED))
    return [each for each in found if each.can_score_again]


def _started(request: HttpRequest, runs: list[Run]) -> HttpResponse:
    if len(runs) == 1:
        return redirect("run", runs[0].id)
    messages.success(request, f"Scoring {counted(len(runs), 'run')} again. The originals stay as they are.")
    challenges = {run.challenge_id for run in runs}
    return redirect(reverse("runs", query={"challenge": challenges.pop()} if len(challenges) == 1 else None))
