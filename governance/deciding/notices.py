"""Mail about a registered comparison: one notice for its owner, and one for each admin who may review it."""

from django.conf import settings

from accounts.mail.notices import notify, notify_owner
from accounts.models import NoticeKind
from governance.access import admins_of
from governance.models import Comparison


def notify_ended(comparison: Comparison) -> None:
    if settings.SENDS_MAIL:
        amendment = comparison.amendment
        text = f"Your comparison for {amendment.skill.slug} has ended"
        path = f"/governance/comparisons/{comparison.id}"
        notify_owner(comparison.owner_id, amendment.workspace_id, text=text, path=path)


def notify_reviewers(comparison: Comparison) -> None:
    if settings.SENDS_MAIL:
        amendment = comparison.amendment
        admins = admins_of(amendment)
        others = admins.exclude(user_id=amendment.author_id)
        text = f"A change to {amendment.skill.slug} waits for your review"
        path = f"/governance/amendments/{amendment.id}"
        notify(others if others.exists() else admins, NoticeKind.REVIEW_WAITS, text=text, path=path)
