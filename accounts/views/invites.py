from uuid import UUID

from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from accounts import invites
from accounts.actors import actor_of
from accounts.models import Invite


@login_not_required
def by_link(request: HttpRequest, token: str) -> HttpResponse:
    """Only a POST uses up the invite, so a chat app that fetches the link for a preview does no harm."""
    actor = actor_of(request)
    invite = invites.invite_of_link(actor, token)
    if invite.holder and not actor.is_signed_in:
        return render(request, "accounts/invite_held.html", {"is_approved": invite.holder.is_active})
    if not actor.is_signed_in:
        invites.remember_for_sign_up(request, invite)
    elif request.method == "POST":
        return _answer(request, invite)
    context = {"invite": invite, "is_member": invite.inviter.workspace_id in actor.roles}
    return render(request, "accounts/invite.html", context)


@require_POST
def answer_held(request: HttpRequest, invite_id: UUID) -> HttpResponse:
    return _answer(request, invites.held_invite(actor_of(request), invite_id))


@require_POST
def withdraw(request: HttpRequest, invite_id: UUID) -> HttpResponse:
    invites.withdraw_invite(actor_of(request), invite_id=invite_id)
    messages.success(request, "The invite is withdrawn.")
    return redirect("members")


def _answer(request: HttpRequest, invite: Invite) -> HttpResponse:
    if "decline" in request.POST:
        invites.decline_invite(actor_of(request), invite=invite)
        messages.success(request, "The invite is declined.")
    else:
        messages.success(request, f"You have joined {invites.accept_invite(actor_of(request), invite=invite).name}.")
    return redirect("home")
