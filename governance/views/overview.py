from datetime import timedelta

from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import render
from django.views.decorators.http import require_GET

from accounts.actors import Permission, actor_of
from common.web.paging import capped_page_of
from corpus.views.charts import class_bars
from governance import audit_log
from governance.audit_names import subjects_of
from governance.metrics import first_failure_day, metrics_of
from governance.views.forms import AuditForm
from runs.access.runs import active_runs
from runs.access.summaries import summaries

_QUEUE_SHOWN = 5


@require_GET
def overview(request: HttpRequest) -> HttpResponse:
    actor = actor_of(request)
    if actor.workspace.is_personal:
        return render(request, "governance/company_needed.html")
    metrics = metrics_of(actor)
    weeks = metrics["qualified_runs_per_week"]
    most = max(week["qualified_runs"] for week in weeks)
    context = {
        "metrics": metrics,
        "mine": [each for each in metrics["release_readiness"] if each["id"] in metrics["waiting_for_me"]],
        "weeks": [
            {
                **week,
                "last_day": week["week_start"] + timedelta(days=6),
                "height": f"{100 * week['qualified_runs'] / (most or 1):.1f}%",
            }
            for week in weeks
        ],
        "queue": summaries(actor, active_runs(actor)[:_QUEUE_SHOWN]),
        "classes": class_bars(metrics["failures_by_class"]),
        "failures_since": first_failure_day(),
    }
    return render(request, "governance/overview.html", context)


@require_GET
def audit_page(request: HttpRequest) -> HttpResponseBase:
    actor = actor_of(request)
    actor.require(Permission.ADMINISTER)
    form = AuditForm(actor, request.GET)
    if not form.is_valid():
        return render(request, "governance/audit.html", {"form": form})
    events = form.events()
    if request.GET.get("format") == "csv":
        headers = {"Content-Disposition": 'attachment; filename="audit-log.csv"'}
        return StreamingHttpResponse(
            audit_log.csv_chunks(actor, events), content_type="text/csv; charset=utf-8", headers=headers
        )
    page = capped_page_of(request, events.select_related("actor"))
    subjects = subjects_of(actor, page.object_list)
    rows = [(event, subjects.get(event.id)) for event in page.object_list]
    return render(request, "governance/audit.html", {"form": form, "page": page, "events": rows})
