from uuid import UUID

from django.contrib import messages
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_GET, require_POST

from accounts import disabling
from accounts.actors import actor_of
from accounts.users import review_account, waiting_accounts
from common.web.paging import page_of
from versalist.utils.text import storable


@require_GET
def queue(request: HttpRequest) -> HttpResponse:
    context = {"waiting": waiting_accounts(actor_of(request))[:200], "signup_path": reverse("account_signup")}
    return render(request, "accounts/approvals.html", context)


@require_POST
def settle(request: HttpRequest, user_id: UUID) -> HttpResponse:
    approve = "decline" not in request.POST
    user = review_account(actor_of(request), user_id=user_id, approve=approve)
    messages.success(request, f"{user.email} can now sign in." if approve else f"{user.email} is declined.")
    return redirect("new_accounts")


@require_GET
def all_accounts(request: HttpRequest) -> HttpResponse:
    query = storable(request.GET.get("q", "")).strip()[:254]
    accounts = disabling.approved_accounts(actor_of(request)).filter(
        Q(email__icontains=query) | Q(name__icontains=query)
    )
    return render(request, "accounts/all_accounts.html", {"page": page_of(request, accounts), "query": query})


@require_POST
def disable(request: HttpRequest, user_id: UUID) -> HttpResponse:
    actor = actor_of(request)
    user = disabling.account_to_manage(actor, user_id)
    disabling.disable_account(user, by=actor.user)
    messages.success(request, f"{user.email} is disabled. Its sessions, API keys and active runs have ended.")
    for note in disabling.admins_needed(user):
        messages.error(request, note)
    return redirect("all_accounts")


@require_POST
def enable(request: HttpRequest, user_id: UUID) -> HttpResponse:
    actor = actor_of(request)
    user = disabling.account_to_manage(actor, user_id)
    disabling.enable_account(user, by=actor.user)
    messages.success(request, f"{user.email} can sign in again.")
    return redirect("all_accounts")
