"""Opens an installation as it is: unlike a server, it makes no keys and no database, and migrates nothing."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import Error as DatabaseError
from django.db import connection
from django.db.backends.base.base import BaseDatabaseWrapper

from versalist.errors import Refusal
from versalist_site.config import environment
from versalist_site.server.startup import start_django


def start_maintenance() -> None:
    environment.for_maintenance = True
    start_django()


@contextmanager
def errors_as_refusals() -> Iterator[None]:
    try:
        yield
    except DatabaseError as error:
        cause = " ".join(str(error).split()).rstrip(".")
        fix = "Check DATABASE_URL, and that PostgreSQL is up and has room."
        if connection.vendor == "sqlite":
            fix = f"Check the disk's free space and the rights to {describe(connection)}. If it is damaged, move it "
            fix += "aside and restore a backup."
        raise Refusal(f"The database cannot be used: {cause}. {fix}", code="DATABASE_UNREACHABLE") from None
    except OSError as error:
        file = error.filename or "the file"
        raise Refusal(f"Reading or writing {file} failed: {error.strerror}.", code="FILE_ERROR") from None


def describe(database: BaseDatabaseWrapper) -> str:
    """The database's name for messages, without its password."""
    name, host = database.settings_dict["NAME"], database.settings_dict["HOST"]
    return str(name) if database.vendor == "sqlite" else f"the PostgreSQL database {name} on {host or 'this machine'}"
