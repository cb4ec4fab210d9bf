from uuid import UUID

from django.conf import settings as site
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from accounts import workspaces
from accounts.actors import Permission, actor_of
from accounts.hooks import SharedKeysUndecided
from accounts.invites import create_invite, open_invites
from accounts.models import Role
from accounts.views.forms import CompanyForm, InviteForm, WorkspaceForm
from common.web.forms import posted, refusals_on
from common.web.parameters import as_uuid
from versalist.errors import Invalid


@require_POST
def switch(request: HttpRequest) -> HttpResponse:
    workspaces.switch_workspace(actor_of(request), workspace_id=as_uuid(request.POST.get("workspace")))
    return redirect("home")


def new_company(request: HttpRequest) -> HttpResponse:
    form = CompanyForm(posted(request))
    if form.is_valid():
        with refusals_on(form):
            workspaces.create_company(actor_of(request), **form.cleaned_data)
            return redirect("members")
    return render(request, "accounts/new_company.html", {"form": form})


def settings(request: HttpRequest) -> HttpResponse:
    actor = actor_of(request)
    actor.require(Permission.ADMINISTER)
    form = WorkspaceForm(
        posted(request), initial={"name": actor.workspace.name, "daily_cap_usd": actor.workspace.daily_cap_usd}
    )
    if form.is_valid():
        workspaces.update_workspace(actor, **form.cleaned_data)
        messages.success(request, "Saved.")
        return redirect("workspace_settings")
    return render(request, "accounts/workspace_settings.html", {"form": form})


def members(request: HttpRequest) -> HttpResponse:
    actor = actor_of(request)
    actor.require(Permission.ADMINISTER)
    form, link = InviteForm(posted(request)), None
    if form.is_valid():
        with refusals_on(form):
            # Shown without a redirect, because a redirect would mean storing the link in the session.
            token = create_invite(actor, **form.cleaned_data)
            link, form = site.BASE_URL + reverse("invite_link", args=[token]), InviteForm()
    context = {
        "form": form,
        "link": link,
        "invites": open_invites(actor),
        "memberships": actor.workspace.memberships.select_related("user").order_by("user__email"),
        "roles": Role.choices,
    }
    return render(request, "accounts/members.html", context)


@require_POST
def leave(request: HttpRequest) -> HttpResponse:
    return _leave(request, as_uuid(request.POST.get("workspace")))


def _leave(request: HttpRequest, workspace_id: UUID | None) -> HttpResponse:
    actor, takes_keys = actor_of(request), {"remove": True, "keep": False}.get(request.POST.get("shared_keys", ""))
    try:
        company = workspaces.leave_company(actor, workspace_id=workspace_id, takes_shared_keys=takes_keys)
    except SharedKeysUndecided as question:
        return render(request, "accounts/shared_keys.html", {"question": question})
    messages.success(request, f"You have left {company.name}.")
    return redirect("profile")


@require_POST
def change_member(request: HttpRequest, membership_id: int) -> HttpResponse:
    actor = actor_of(request)
    is_own = membership_id == actor.membership.id
    if "remove" in request.POST:
        if is_own:
            return _leave(request, actor.workspace.id)
        notes = workspaces.remove_member(actor, membership_id=membership_id)
        messages.success(request, " ".join(["The member is removed, and their API keys and runs have ended.", *notes]))
        return redirect("members")
    if (role := request.POST.get("role", "")) not in Role.values:
        raise Invalid("Choose a role.")
    workspaces.change_role(actor, membership_id=membership_id, role=role)
    messages.success(request, "The role is changed.")
    return redirect("home" if is_own else "members")
