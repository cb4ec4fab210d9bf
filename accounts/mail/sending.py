"""Sends queued notices from the worker. No transaction is open during a call to the mail server."""

import logging
import threading
from datetime import timedelta

from django.conf import settings
from django.core.mail import EmailMessage
from django.db import connection
from django.db.models import Q
from django.utils import timezone

from accounts.models import Notice, NoticeKind, User

logger = logging.getLogger(__name__)

# The minimum time between two mails to one user, and so also the delay before a retry.
MAIL_INTERVAL = timedelta(minutes=5)
_MAX_AGE = timedelta(hours=24)
_NOTICES_PER_MAIL = 20
_sending = threading.Lock()


def send_mail_in_background() -> None:
    """Uses a thread, so that a slow mail server does not block the worker's other periodic tasks."""
    if settings.SENDS_MAIL and _sending.acquire(blocking=False):
        threading.Thread(target=_send_and_release, name="mail", daemon=True).start()


def _send_and_release() -> None:
    try:
        send_due_mail()
    except Exception as error:
        logger.warning("Sending mail failed with %s, and is tried again.", type(error).__name__)
    finally:
        _sending.release()
        connection.close()


def send_due_mail() -> None:
    if not Notice.objects.exists():
        return
    Notice.objects.filter(created_at__lt=timezone.now() - _MAX_AGE).delete()
    for reset in list(Notice.objects.filter(kind=NoticeKind.PASSWORD_RESET).select_related("membership__user")):
        # Deleting the row claims it, so only one worker sends the mail.
        if reset.delete()[0]:
            _send_reset_link(reset.membership.user)
    queued = Notice.objects.exclude(kind=NoticeKind.PASSWORD_RESET)
    due_users = User.objects.filter(Q(mailed_at=None) | Q(mailed_at__lte=timezone.now() - MAIL_INTERVAL))
    for user in list(due_users.filter(id__in=queued.values("membership__user_id"))):
        if due_users.filter(id=user.id).update(mailed_at=timezone.now()):
            notices = list(queued.filter(membership__user=user).order_by("id"))
            notices.sort(key=lambda notice: notice.kind != NoticeKind.REVIEW_WAITS)
            if notices and _send_notices(user, notices):
                Notice.objects.filter(id__in=[notice.id for notice in notices]).delete()


def _send_notices(user: User, notices: list[Notice]) -> bool:
    parts = [f"{notice.text}\n{settings.BASE_URL}{notice.path}" for notice in notices[:_NOTICES_PER_MAIL]]
    if len(notices) > _NOTICES_PER_MAIL:
        parts.append(f"And {len(notices) - _NOTICES_PER_MAIL:,} more.\n{settings.BASE_URL}/workspace")
    parts.append(f"Choose what is mailed to you: {settings.BASE_URL}/profile/notifications")
    subject = notices[0].text + (f" (and {len(notices) - 1:,} more)" if notices[1:] else "")
    return _send(user, subject, parts)


def _send_reset_link(user: User) -> None:
    from allauth.account.forms import default_token_generator
    from allauth.account.utils import user_pk_to_url_str

    key = f"{user_pk_to_url_str(user)}-{default_token_generator.make_token(user)}"
    parts = [
        "Choose a new password here. The link works once, within an hour.",
        f"{settings.BASE_URL}/accounts/password/reset/key/{key}/",
        "If you did not ask for this, do nothing: your password stays as it is.",
    ]
    _send(user, "Choose a new password", parts)


def _send(user: User, subject: str, paragraphs: list[str]) -> bool:
    headers = {"Auto-Submitted": "auto-generated"}
    try:
        EmailMessage(f"[Versalist] {subject}", "\n\n".join(paragraphs) + "\n", to=[user.email], headers=headers).send()
    except (OSError, ValueError) as error:
        # The error's text is not logged: it may quote the address or the message.
        cause = f"{type(error).__name__} {getattr(error, 'smtp_code', '')}".strip()
        logger.warning("The mail to account %s was not sent: %s. Run `versalist doctor mail`.", user.id, cause)
        return False
    return True
