from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from accounts.actors import Permission, actor_of
from catalog.forms.credential import ApprovalForm
from catalog.providers import approvals
from common.web.forms import posted, refusals_on


def model_approvals(request: HttpRequest) -> HttpResponse:
    actor, form = actor_of(request), None
    if request.method == "POST" or actor.can(Permission.ADMINISTER):
        form = ApprovalForm(actor, posted(request))
        if form.is_valid():
            with refusals_on(form):
                approvals.approve_model(actor, spec=form.spec())
                return redirect(form.cleaned_data["next"] or request.path)
    return render(request, "catalog/approvals.html", {"form": form, "approvals": approvals.approvals_of(actor)})


@require_POST
def withdraw(request: HttpRequest, approval_id: UUID) -> HttpResponse:
    approvals.withdraw_approval(actor_of(request), approval_id=approval_id)
    return redirect("model_approvals")
