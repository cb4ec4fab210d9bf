from django.utils import timezone

from accounts.mail.sending import MAIL_INTERVAL, send_due_mail
from accounts.models import User


def delivered(post, *, later=False):
    if later:
        User.objects.update(mailed_at=timezone.now() - MAIL_INTERVAL)
    post.received.clear()
    send_due_mail()
    return {mail["To"].partition("@")[0]: f"{mail['Subject']}\n{mail.get_content()}" for mail in post.received}
