from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from common.db.erasure import erase_on_commit
from corpus.models import Payload
from runs.models import ACTIVE, HeldAnswer


def purge() -> None:
    """Erases payloads that have expired or lost their consent, and held answers of runs that have ended."""
    due = Payload.objects.filter(Q(expires_at__lte=timezone.now()) | Q(policy=None), ciphertext__isnull=False)
    left_behind = HeldAnswer.objects.exclude(run__status__in=ACTIVE)
    if due.exists() or left_behind.exists():
        with transaction.atomic():
            due.update(ciphertext=None)
            left_behind.delete()
            erase_on_commit()
