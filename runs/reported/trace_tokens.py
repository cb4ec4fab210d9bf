"""A token that can only add spans to one run, so that an agent need not be given its user's API key."""

from datetime import timedelta
from uuid import UUID

from django.core import signing
from django.utils import timezone

from accounts.actors import Actor, actor_for
from runs.models import Run
from versalist.errors import Unauthenticated

PREFIX = "vt_"
# An exporter may flush after the run has ended.
GRACE = timedelta(minutes=10)


def _signer() -> signing.Signer:
    return signing.Signer(salt="trace-token", sep=".")


def issue_token(run: Run) -> str:
    return PREFIX + _signer().sign(run.id.hex)


def holder_of(token: str) -> tuple[Actor, UUID]:
    try:
        run_id = UUID(_signer().unsign(token.removeprefix(PREFIX)))
    except signing.BadSignature:
        raise Unauthenticated("This trace token is not valid.") from None
    run = Run.objects.select_related("owner").only("finished_at", "owner").filter(id=run_id).first()
    if run is None or not run.owner.is_active or (run.finished_at and timezone.now() > run.finished_at + GRACE):
        raise Unauthenticated("This trace token ended with its run.")
    return actor_for(run.owner), run_id
