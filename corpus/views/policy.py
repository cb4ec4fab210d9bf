from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from accounts.actors import actor_of
from accounts.workspaces import lock_workspace
from catalog.access import in_use
from catalog.models import Challenge
from common.web.edits import Edit
from common.web.forms import posted
from corpus.models import Mode, PayloadPolicy
from corpus.policy import PolicySpec, policy_of, set_capture, set_policy
from corpus.views.forms import PolicyForm


def policy_page(request: HttpRequest) -> HttpResponse:
    actor = actor_of(request)
    policy = policy_of(actor)
    form = PolicyForm(posted(request), initial=_values(policy))

    def stored() -> dict[str, Any]:
        # The policy has no row to lock until it is first saved.
        lock_workspace(actor.workspace.id)
        return _values(policy_of(actor))

    if Edit(form, stored).save(lambda: set_policy(actor, spec=PolicySpec(**form.cleaned_data))):
        messages.success(request, "Saved.")
        return redirect("payload_policy")
    allowing = in_use(actor, Challenge).filter(binding__version__manifest__allow_payload_retention=True)
    context = {"form": form, "consents": policy.mode != Mode.METADATA_ONLY, "policy": policy, "allowing": allowing[:20]}
    return render(request, "corpus/policy.html", context)


def _values(policy: PayloadPolicy) -> dict[str, Any]:
    return {"mode": policy.mode, "retention_days": policy.retention_days}


@require_POST
def capture(request: HttpRequest) -> HttpResponse:
    set_capture(actor_of(request), authorized=request.POST.get("authorized") == "yes")
    return redirect("payload_policy")
