from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET

from accounts.actors import actor_of
from catalog.access import access, in_workspace, may_remove
from catalog.models import Agent
from common.web.paging import page_of
from governance import shapes
from governance.access import releases, workspace_amendments
from governance.models import AmendmentState

_RELEASES_SHOWN = 10


@require_GET
def agent_list(request: HttpRequest) -> HttpResponse:
    is_open = Q(amendment__state=AmendmentState.OPEN, amendment__is_superseded=False)
    found = in_workspace(actor_of(request), Agent).annotate(open_changes=Count("amendment", filter=is_open))
    return render(request, "governance/agents.html", {"page": page_of(request, found, 25)})


@require_GET
def agent_page(request: HttpRequest, reference: str) -> HttpResponse:
    agent = access(actor_of(request), Agent, reference)
    actor = actor_of(request).within(agent.workspace_id)
    changes, shows_all = workspace_amendments(actor).filter(skill=agent), request.GET.get("changes") == "all"
    page = page_of(request, changes if shows_all else changes.filter(is_superseded=False), 25)
    context = {
        "agent": agent,
        "versions": agent.versions.filter(is_proposal=False).order_by("-number")[:_RELEASES_SHOWN],
        "releases": list(map(shapes.release_view, releases(actor).filter(skill=agent)[:_RELEASES_SHOWN])),
        "amendments": shapes.amendment_views(actor, list(page)),
        "page": page,
        "shows_all": shows_all,
        "superseded": changes.filter(is_superseded=True).count(),
        "may_remove": may_remove(actor, agent),
    }
    return render(request, "governance/agent.html", context)
