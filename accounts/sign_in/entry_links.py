import secrets
from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from accounts.actors import actor_for
from accounts.models import EntryLink, User
from accounts.users import create_user
from accounts.workspaces import create_company
from versalist.errors import NotFound
from versalist.utils.hashing import content_hash

LIFETIME = timedelta(hours=24)
_UNUSABLE = "This link has expired or was already used."


@transaction.atomic
def issue_link(user: User | None) -> str:
    """Returns the token, and revokes the user's earlier ones. With no user, the link creates the first account."""
    token = secrets.token_urlsafe(32)
    EntryLink.objects.filter(user=user).delete()
    EntryLink.objects.create(digest=content_hash(token), user=user, expires_at=timezone.now() + LIFETIME)
    return token


def needs_first_account() -> bool:
    return not User.objects.exclude(is_active=False, disabled_at=None).exists()


def check_setup_link(token: str) -> None:
    if not (_unexpired(token).filter(user=None).exists() and needs_first_account()):
        raise NotFound(_UNUSABLE)


@transaction.atomic
def create_first_account(*, token: str, email: str, password: str, name: str, company: str) -> User:
    deleted, _ = _unexpired(token).filter(user=None).delete()
    if not (deleted and needs_first_account()):
        raise NotFound(_UNUSABLE)
    # The operator may have tried the sign-up page before finding the link.
    User.objects.filter(email=email.lower(), is_active=False).delete()
    user = create_user(email=email, password=password, name=name, site_admin=True)
    if company:
        create_company(actor_for(user), name=company)
    return user


def user_of_link(token: str) -> User:
    link = _unexpired(token).select_related("user").first()
    if link is None or link.user is None or link.user.is_service:
        raise NotFound(_UNUSABLE)
    return link.user


def _unexpired(token: str) -> QuerySet[EntryLink]:
    return EntryLink.objects.filter(digest=content_hash(token), expires_at__gt=timezone.now())
