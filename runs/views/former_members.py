from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_GET, require_POST

from accounts.actors import actor_of
from runs import departures
from versalist.utils.text import counted


@require_GET
def former_members(request: HttpRequest) -> HttpResponse:
    return render(request, "runs/former_members.html", {"people": departures.former_members(actor_of(request))})


@require_POST
def delete_runs(request: HttpRequest, user_id: UUID) -> HttpResponse:
    deleted, kept = departures.delete_runs_of(actor_of(request), user_id=user_id)
    staying = f" Kept {counted(kept, 'run')} on which a release rests." if kept else ""
    messages.success(request, f"Deleted {counted(deleted, 'run')}.{staying}")
    return redirect("former_members")
