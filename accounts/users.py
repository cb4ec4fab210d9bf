from uuid import UUID

from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db import connection, transaction
from django.db.models import QuerySet

from accounts.actors import Actor
from accounts.audit import audit
from accounts.mail.notices import notify_of_approval
from accounts.models import User, Workspace
from accounts.workspaces import activate, create_personal_workspace
from versalist.errors import Conflict, Invalid, NotFound


@transaction.atomic
def create_user(*, email: str, password: str | None, name: str = "", site_admin: bool = False) -> User:
    """An approved account, made by the operator."""
    user = User(email=email.strip().lower(), name=name, is_active=True, is_site_admin=site_admin)
    try:
        validate_email(user.email)
    except ValidationError:
        raise Invalid(f"{email} is not an email address.") from None
    if User.objects.filter(email=user.email).exists():
        raise Conflict(f"There is already an account for {user.email}.")
    _set_password(user, password)
    store_new_user(user)
    return user


@transaction.atomic
def store_new_user(user: User) -> None:
    user.save()
    activate(user, create_personal_workspace(user).id)
    audit("account.created", user.email, by=None, workspace_id=None, site_admin=user.is_site_admin)


def account_of(email: str) -> User:
    user = User.objects.filter(email=email.strip().lower(), is_service=False).first()
    if user is None:
        raise NotFound(f"There is no account for {email}.")
    return user


@transaction.atomic
def reset_password(*, email: str, password: str) -> User:
    user = account_of(email)
    _set_password(user, password)
    user.save(update_fields=["password"])
    audit("account.password_reset", user.email, by=None, workspace_id=None)
    return user


def _set_password(user: User, password: str | None) -> None:
    try:
        if password is not None:
            validate_password(password, user)
    except ValidationError as error:
        raise Invalid(" ".join(error.messages)) from None
    user.set_password(password)


@transaction.atomic
def update_profile(actor: Actor, **settings: object) -> None:
    User.objects.filter(id=actor.user.id).update(**settings)
    audit("account.updated", actor.user.email, by=actor.user, workspace_id=None, changed=sorted(settings))
    if (readers := settings.get("default_outputs_visibility")) not in (None, actor.user.default_outputs_visibility):
        action = "account.outputs_default_changed"
        audit(action, actor.user.email, by=actor.user, workspace_id=None, outputs_visibility=readers)


def require_site_admin(actor: Actor) -> None:
    if not actor.user.is_site_admin:
        raise NotFound("There is nothing at this address.")


def waiting_accounts(actor: Actor) -> QuerySet[User]:
    require_site_admin(actor)
    return User.objects.filter(is_active=False, disabled_at=None).order_by("created_at")


@transaction.atomic
def review_account(actor: Actor, *, user_id: UUID, approve: bool) -> User:
    user = waiting_accounts(actor).select_for_update().filter(id=user_id).first()
    if user is None:
        raise NotFound("That account is no longer waiting.")
    audit("account.approved" if approve else "account.declined", user.email, by=actor.user, workspace_id=None)
    if approve:
        user.is_active = True
        user.save(update_fields=["is_active"])
        notify_of_approval(user)
    else:
        Workspace.objects.filter(is_personal=True, memberships__user=user).delete()
        delete_sso_accounts(user)
        user.delete()
    return user


def delete_sso_accounts(user: User) -> None:
    """Raw SQL: with single sign-on off, its app is not installed, and its rows would block deleting the user."""
    if "socialaccount_socialaccount" in connection.introspection.table_names():
        with connection.cursor() as cursor:
            stored_id = User._meta.pk.get_db_prep_value(user.id, connection)
            cursor.execute("DELETE FROM socialaccount_socialaccount WHERE user_id = %s", [stored_id])
