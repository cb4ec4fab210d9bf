from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from common.db.erasure import erase_on_commit
from corpus.models import Payload


def purge() -> None:
    """Erases payloads that have expired or lost their consent."""
    due = Payload.objects.filter(Q(expires_at__lte=timezone.now()) | Q(policy=None), ciphertext__isnull=False)
    if due.exists():
        with transaction.atomic():
            due.update(ciphertext=None)
            erase_on_commit()
