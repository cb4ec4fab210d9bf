"""Two trials of one case, side by side."""

from uuid import UUID

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET

from accounts.actors import actor_of
from common.web.diffs import line_diff
from common.web.parameters import whole_number
from runs.access.detail import detail_of
from runs.access.runs import access_run
from runs.views.steps import opened_step
from versalist.errors import NotFound


@login_not_required
@require_GET
def side_by_side(request: HttpRequest, run_id: UUID, number: int) -> HttpResponse:
    access = access_run(actor_of(request), run_id)
    run = detail_of(access)
    opened = opened_step(access, run, number)
    if opened is None or not opened["trials"]:
        raise NotFound("This run has no such step, or the step has no trials.")
    trials = {each["trial"]["trial"]: each for each in opened["trials"]}
    passing = next((each for each in trials.values() if each["trial"]["status"] == "passed"), opened["trials"][0])
    failing = next(
        (each for each in trials.values() if each["trial"]["status"] in ("failed", "exceeded")), opened["trials"][-1]
    )
    left, right = (
        trials.get(whole_number(request.GET.get(side)), usual)
        for side, usual in (("left", passing), ("right", failing))
    )
    outputs = [each["trial"]["agent_output"] for each in (left, right)]
    lines = line_diff(*outputs) if all(outputs) and outputs[0] != outputs[1] else []
    context = {"run": run, "opened": opened, "sides": [("left", left), ("right", right)], "lines": lines[:2_000]}
    return render(request, "runs/trials.html", context)
