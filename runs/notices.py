"""Mail for the owner of a hosted run. Whoever sends or imports results already knows when they end."""

from django.conf import settings
from django.db import transaction

from accounts.mail.notices import notify_owner
from runs.models import ACTIVE, Origin, Run, RunStatus


def notify_of_end(run: Run) -> None:
    # A registered comparison sends one notice for both of its runs.
    if not settings.SENDS_MAIL or run.origin != Origin.PLATFORM or run.is_paired or run.status == RunStatus.CANCELLED:
        return
    if run.group_id:
        # After the commit, or a sweep's last two runs could each see the other as still running.
        transaction.on_commit(lambda: _notify_of_sweep(run), robust=True)
        return
    is_whole = run.status == RunStatus.COMPLETED and not run.void_trial_count
    ending = f"scored {run.percentage:.1f}%" if is_whole else "could not be scored in full"
    text = f"Your run of {run.challenge_version.title} {ending}"
    notify_owner(run.owner_id, run.workspace_id, text=text, path=f"/runs/{run.id}")


def _notify_of_sweep(run: Run) -> None:
    if not Run.objects.filter(workspace_id=run.workspace_id, status__in=ACTIVE, group_id=run.group_id).exists():
        notify_owner(run.owner_id, run.workspace_id, text="Your sweep has ended", path=f"/sweeps/{run.group_id}")
