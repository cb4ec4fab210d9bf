"""Read-only checks of an installation. Each returns a message, or raises a Refusal with the cause and the fix."""

import smtplib
import ssl
import time
from collections.abc import Callable

from django.conf import settings
from django.core.mail import get_connection
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from common import keys
from governance.releasing import signing_keys
from versalist.errors import Refusal
from versalist.sandbox.availability import functions_unavailable_reason, unavailable_reason
from versalist.utils.text import counted
from versalist_site.maintenance import encrypted_fields, installation
from versalist_site.maintenance.migration_history import applied_migrations, due_migrations, require_known
from versalist_site.monitoring.workers import live_workers
from versalist_site.server.in_use import is_in_use_here

_WORKER_START_SECONDS = 5


class NotChecked(Refusal):
    """The feature is turned off, so the check is skipped rather than failed."""


def database() -> str:
    applied, name = applied_migrations(connection), installation.describe(connection)
    executor = MigrationExecutor(connection)
    require_known(executor.loader, applied, "The database")
    if due := due_migrations(executor):
        raise Refusal(
            f"{counted(len(due), 'migration')} must still be applied to {name}. "
            "Make a backup, then restart `versalist serve`, which applies them."
        )
    return f"Reachable and migrated: {name}."


def stored_keys() -> str:
    restore = f"Put back {keys.file()}, or set"
    if missing := keys.missing():
        raise Refusal(f"Keys are missing. {restore} {' and '.join(missing)} as the server has them.")
    if (file := keys.file()).exists() and file.stat().st_mode & 0o007:
        raise Refusal(f"Other users may open the keys. Run `chmod 600 {file}`.")
    applied_migrations(connection)
    if lost := encrypted_fields.unreadable(keys.keyring()):
        raise Refusal(f"The {lost}. {restore} {keys.ENCRYPTION} to include it.")
    return "They open every provider key, payload and two-factor secret that is stored."


def signing() -> str:
    written = keys.secret(keys.SIGNING)
    if written == "off":
        raise NotChecked(f"Releases are turned off by {keys.SIGNING}.")
    if not signing_keys.can_sign():
        raise Refusal(
            f"The signing key is {'malformed' if written else 'missing'}, so nothing can be released. "
            f"Set {keys.SIGNING} to the output of `openssl rand -base64 32`, or to `off`."
        )
    return "Releases can be signed."


def sandbox() -> str:
    if reason := unavailable_reason():
        raise Refusal(f"Coding challenges cannot run on this machine. {reason}")
    if reason := functions_unavailable_reason():
        raise Refusal(f"Python scorers and tools cannot run on this machine. {reason}")
    return "A program ran confined on this machine."


def mail() -> str:
    if not settings.SENDS_MAIL:
        raise NotChecked("None is sent, as VERSALIST_SMTP_URL is not set.")
    server = f"{settings.EMAIL_HOST}:{settings.EMAIL_PORT}"
    try:
        with get_connection():
            pass
    except smtplib.SMTPAuthenticationError as error:
        raise Refusal(
            f"{server} turned down the user or the password ({error.smtp_code}). "
            "Correct them in VERSALIST_SMTP_URL, percent-encoded."
        ) from None
    except ssl.SSLCertVerificationError as error:
        raise Refusal(
            f"{server}'s certificate is not trusted: {error.verify_message.rstrip('.')}. "
            "Use the host name that it was made for, and set SSL_CERT_FILE if your own authority made it."
        ) from None
    except (OSError, ValueError) as error:
        raise Refusal(
            f"{server} cannot be used: {str(error).rstrip('.')}. Check the scheme, host and port in VERSALIST_SMTP_URL."
        ) from None
    signed_in = " and signed in" if settings.EMAIL_HOST_USER and settings.EMAIL_HOST_PASSWORD else ""
    return f"Connected{signed_in} to {server}. Nothing was sent."


def worker() -> str:
    applied_migrations(connection)
    # A server that has just started accepts requests shortly before its worker is up.
    deadline = time.monotonic() + (_WORKER_START_SECONDS if is_in_use_here() else 0)
    while not (count := live_workers()):
        if time.monotonic() >= deadline:
            raise Refusal("No worker is alive, so runs wait. Start `versalist serve`, or `versalist worker`.")
        time.sleep(0.2)
    return f"{counted(count, 'worker')} alive."


CHECKS: dict[str, Callable[[], str]] = {
    "database": database,
    "keys": stored_keys,
    "signing": signing,
    "sandbox": sandbox,
    "mail": mail,
    "worker": worker,
}
