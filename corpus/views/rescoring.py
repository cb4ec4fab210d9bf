"""The page that scores one run or several again."""

import uuid
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods

from accounts.actors import Actor, actor_of
from catalog.access import access, is_maintainer
from catalog.models import Challenge
from common.web.parameters import as_uuid
from corpus.replay import ScoreAgainRequest, score_runs_again
from runs.access.runs import RunAccess, access_runs, few_runs, workspace_runs
from runs.access.summaries import summary_of
from runs.models import ACTIVE, Run
from versalist import limits
from versalist.errors import NotFound, Refusal
from versalist.utils.text import counted
from versalist.utils.validation import validate

_OTHERS_OFFERED = 20


@require_http_methods(["GET", "POST"])
def score_again_page(request: HttpRequest) -> HttpResponse:
    actor, is_posted = actor_of(request), request.method == "POST"
    typed = request.POST if is_posted else request.GET
    ticked, problem = _run_ids(typed.getlist("run")), None
    if is_posted and ticked:
        try:
            return _started(request, _start(actor, ticked, typed.dict()))
        except NotFound:
            raise
        except Refusal as refusal:
            problem = refusal.message
    elif is_posted:
        problem = "Tick at least one run."
    asked = ticked or _run_ids(request.GET.getlist("run"))
    chosen = [each for each in access_runs(actor, few_runs(actor, id__in=asked)) if each.can_score_again]
    if len(chosen) < len(asked) and not problem:
        problem = (
            f"Left out: {counted(len(asked) - len(chosen), 'run')}. Only its owner can score a run again, "
            "once it has ended, and not if it was imported."
        )
    context: dict[str, Any] = {
        "problem": problem,
        "runs": [summary_of(each) for each in [*chosen, *_others(actor, chosen)]],
        "ticked": ticked,
        "key": as_uuid(typed.get("idempotency_key")) or uuid.uuid4(),
        "has_newer_version": any(
            each.run.challenge.current_version_id != each.run.challenge_version_id for each in chosen
        ),
    }
    if len({each.run.challenge_id for each in chosen}) == 1:
        challenge = access(actor, Challenge, chosen[0].run.challenge_id)
        context |= {"challenge": challenge, "is_maintainer": is_maintainer(actor, challenge)}
    return render(request, "corpus/score_again.html", context)


def _run_ids(written: list[str]) -> list[UUID]:
    return list(dict.fromkeys(filter(None, map(as_uuid, written[: limits.RUNS_SCORED_AGAIN + 1]))))


def _start(actor: Actor, run_ids: list[UUID], typed: dict[str, Any]) -> list[Run]:
    options = {name: typed[name] for name in ("rubric", "scorer", "dimension_id") if typed.get(name)}
    wanted = validate(ScoreAgainRequest, {"episode_ids": run_ids, **options})
    # After Back, the same form may be sent with other choices.
    key = uuid.uuid5(as_uuid(typed.get("idempotency_key")) or uuid.uuid4(), repr(options))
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
