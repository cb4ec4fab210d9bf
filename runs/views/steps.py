"""The task-by-task table, and a step opened in it."""

from collections.abc import Callable
from typing import Any
from uuid import UUID

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET

from accounts.actors import actor_of
from common.web.diffs import Piece, word_diff_if_similar
from common.web.paging import page_of, row_slice
from common.web.parameters import whole_number
from common.web.replies import to_json
from runs.access.advice import step_advice
from runs.access.detail import detail_of
from runs.access.runs import RunAccess, access_run
from runs.access.shapes import RunDetail, StepView, TrialView
from runs.access.step_filters import StepFilter, count_steps
from runs.access.steps import step_in_parts, step_previews
from runs.models import ACTIVE
from runs.outcomes import OUTCOMES, PROGRAM_FAILURES
from versalist import limits
from versalist.errors import NotFound
from versalist.scoring.reasoning import part_reasoning
from versalist.scoring.scales import Scale

_STEPS_A_PAGE = 25
_MAX_OPEN_STEPS = 25
_PREVIEW_LENGTH = 160
_SHOWN_BYTES = 4 * limits.MB


@login_not_required
@require_GET
def table(request: HttpRequest, run_id: UUID) -> HttpResponse:
    access = access_run(actor_of(request), run_id)
    return render(request, "runs/steps.html", table_context(request, access, detail_of(access)))


@login_not_required
@require_GET
def step(request: HttpRequest, run_id: UUID, number: int) -> HttpResponse:
    access = access_run(actor_of(request), run_id)
    run = detail_of(access)
    opened = opened_step(access, run, number)
    if opened is None:
        raise NotFound("This run has no such step.")
    return render(request, "runs/step.html", {"run": run, "opened": opened})


def table_context(request: HttpRequest, access: RunAccess, run: RunDetail) -> dict[str, Any]:
    query = request.GET
    wanted = StepFilter(
        outcome=query.get("outcome", ""),
        failure_class=query.get("class", ""),
        dimension=query.get("dimension", ""),
        tag=query.get("tag", ""),
        text=query.get("q", "").strip()[:200],
        flaky=query.get("outcome") == "flaky",
        critical=query.get("outcome") == "critical",
        first=whole_number(query.get("first")),
        last=whole_number(query.get("last")),
    )
    page = page_of(request, range(count_steps(access, wanted)), _STEPS_A_PAGE)
    steps = step_previews(
        access, wanted, row_slice(page), worst_first=query.get("order") != "case", length=_PREVIEW_LENGTH
    )
    asked = dict.fromkeys(map(whole_number, query.getlist("step")[-_MAX_OPEN_STEPS:]))
    opened, room = {}, _SHOWN_BYTES
    for number in asked:
        # The rest stay closed, and load when they are opened.
        if room > 0 and (found := opened_step(access, run, number)):
            opened[number], room = found, room - found["size"]
    # A step that the URL opens goes on top if it is not on this page of the table.
    on_page = {row["number"] for row in steps}
    steps[:0] = [found["step"] for number, found in opened.items() if number not in on_page]
    return {
        "run": run,
        "is_active": run["status"] in ACTIVE,
        "can_search": access.can_open_challenge or access.is_owner,
        "wanted": wanted,
        "is_filtered": wanted != StepFilter(),
        "all_outcomes": OUTCOMES,
        "page": page,
        "rows": [(row, opened.get(row["number"])) for row in steps],
    }


def opened_step(
    access: RunAccess,
    run: RunDetail,
    number: int | None,
    choose: Callable[[list[TrialView]], list[TrialView]] | None = None,
) -> dict[str, Any] | None:
    """With the trials that `choose` picks, or else with as many as a page can hold."""
    if not number or number > run["public_step_count"]:
        return None
    found, read = step_in_parts(access, number - 1)
    scales = {each["id"]: Scale.of(each) for each in access.run.challenge_version.dimensions}
    trials, size = [], len(to_json({**found, "trials": None}))
    for trial in map(read, choose(found["trials"]) if choose else found["trials"]):
        trials.append(
            {
                "trial": trial,
                "verdicts": _verdicts(run, trial, scales),
                "diff": None if run["execution_mode"] == "sandbox" else _diff(found, trial),
                "failed_commands": sum(bool(event.get("exit_code")) for event in trial["trajectory"] or []),
            }
        )
        if (size := size + len(to_json(trial))) > _SHOWN_BYTES and not choose:
            break
    scored = found["distribution"]["scored"]
    shown_ks = sorted({k for k in (2, 3, 5, 10, scored) if 2 <= k <= scored})
    rates = [(k, found["pass_at_k"][k - 1], found["pass_all_k"][k - 1]) for k in shown_ks]
    has_failed = found["distribution"]["failed"] or found["distribution"]["voided"]
    return {
        "step": found,
        "trials": trials,
        "trials_left_out": found["trials"][len(trials) :],
        "size": size,
        "pass_rates": rates,
        "usual_fix": step_advice(run, found),
        "may_be_saved": has_failed and access.may_save_findings,
    }


def _verdicts(run: RunDetail, trial: TrialView, scales: dict[str, Scale]) -> list[dict[str, Any]]:
    if trial["no_answer"] or trial["failure_category"] in PROGRAM_FAILURES:
        return []
    scores, reasons = trial["dimension_scores"], trial["dimension_reasoning"] or {}
    return [
        {**each, "score": scores[name], "passes": scales[name].passes(scores[name]), "reason": reasons.get(name)}
        for each in run["dimension_scores"]
        if (name := each["dimension_id"]) in scores
    ]


def _diff(found: StepView, trial: TrialView) -> list[Piece] | None:
    if trial["status"] != "failed" or not (isinstance(found["expected"], str) and trial["agent_output"]):
        return None
    return word_diff_if_similar(found["expected"], part_reasoning(trial["agent_output"]).answer)
