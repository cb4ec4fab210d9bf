from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_GET

from accounts.actors import Permission, actor_of
from accounts.workspaces import update_workspace
from catalog.environments import PYTHON_SANDBOX, why_unavailable
from common.web.edits import edit_of_row
from common.web.forms import posted
from runs.outcomes import BROKEN, NOT_RUN, PASSED, UNSCORED, WRONG
from runs.recording.sandbox_usage import CANCELLED, DAYS_SHOWN, usage_by
from runs.views.forms import SandboxForm

_OUTCOMES = [
    ("passed", PASSED, "Passed"),
    ("assertion_failed", WRONG, "A test failed"),
    ("runtime_error", BROKEN, "Crashed"),
    ("timeout", BROKEN, "Timed out"),
    ("output_limit", BROKEN, "Printed too much"),
    ("no_assertions", UNSCORED, "No assertion ran"),
    ("returned", PASSED, "A scorer or tools ran"),
    ("raised", UNSCORED, "A scorer or tool raised an exception"),
    ("unusable_value", UNSCORED, "A scorer or tool gave an unusable value"),
    ("timed_out", UNSCORED, "A scorer or tool timed out"),
    ("stopped", UNSCORED, "A scorer or tool crashed or passed a limit"),
    ("sandbox_fault", UNSCORED, "Sandbox fault"),
    (CANCELLED, NOT_RUN, "Cancelled"),
]


def sandbox_settings(request: HttpRequest) -> HttpResponse:
    actor = actor_of(request)
    edit = edit_of_row(SandboxForm, posted(request), actor.workspace)
    if edit.form.is_bound:
        actor.require(Permission.ADMINISTER)
    if edit.save(lambda: update_workspace(actor, **edit.form.cleaned_data)):
        messages.success(request, "Saved. Runs that have started keep the settings they began with.")
        return redirect(request.path)
    return render(request, "runs/sandbox.html", {"form": edit.form, "unavailable": why_unavailable(PYTHON_SANDBOX)})


@require_GET
def sandbox_usage(request: HttpRequest) -> HttpResponse:
    actor = actor_of(request)
    by_outcome = usage_by(actor, "outcome")
    context = {
        "days": DAYS_SHOWN,
        "outcomes": [(name, group, label, *by_outcome[name]) for name, group, label in _OUTCOMES if name in by_outcome],
        "clean_up": {state: attempts for state, (attempts, _) in usage_by(actor, "clean_up").items()},
    }
    return render(request, "runs/sandbox.html", {"usage": context})
