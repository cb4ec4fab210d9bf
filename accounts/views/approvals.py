from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_GET, require_POST

from accounts.actors import actor_of
from accounts.users import review_account, waiting_accounts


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
