from uuid import UUID

from django.conf import settings as site
from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from accounts import workspaces
from accounts.actors import Permission, actor_of
from accounts.hooks import SharedKeysUndecided
from accounts.invites import create_invite, open_invites
from accounts.models import Role
from accounts.views.forms import CompanyForm, InviteForm, RoleForm, WorkspaceForm
from common.web.edits import Edit, edit_of_row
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
    edit = edit_of_row(WorkspaceForm, posted(request), actor.workspace)
    if edit.save(lambda: workspaces.update_workspace(actor, **edit.form.cleaned_data)):
        messages.success(request, "Saved.")
        return redirect("workspace_settings")
    return render(request, "accounts/workspace_settings.html", {"form": edit.form})


def members(request: HttpRequest) -> HttpResponse:
    actor = actor_of(request)
    actor.require(Permission.ADMINISTER)
    form, link = InviteForm(posted(request)), None
    if form.is_valid():
        with refusals_on(form):
            # Shown without a redirect, because a redirect would mean storing the link in the session.
            token = create_invite(actor, **form.cleaned_data)
            link, form = site.BASE_URL + reverse("invite_link", args=[token]), InviteForm()
    return _members_page(request, form, link=link)


def _members_page(
    request: HttpRequest, form: InviteForm, *, link: str | None = None, refused: dict[int, Edit] | None = None
) -> HttpResponse:
    actor = actor_of(request)
    memberships = workspaces.people_in(actor.workspace).order_by("user__email")
    rows = [(each, ((refused or {}).get(each.id) or edit_of_row(RoleForm, None, each)).form) for each in memberships]
    context = {"form": form, "link": link, "invites": open_invites(actor), "memberships": rows}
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
    with transaction.atomic():
        member = workspaces.member_to_manage(actor, membership_id)
        if role != Role.ADMIN:
            # No other choice in the form would mend this, so it refuses the request.
            workspaces.require_another_admin(member)
        edit = edit_of_row(RoleForm, request.POST, member)
        is_saved = edit.save(lambda: workspaces.change_role(actor, membership_id=membership_id, role=role))
    if not is_saved:
        return _members_page(request, InviteForm(), refused={membership_id: edit})
    messages.success(request, "The role is changed.")
    return redirect("home" if is_own else "members")
