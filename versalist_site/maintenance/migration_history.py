"""Compares a database's applied migrations with those that this release has."""

from pathlib import Path
from typing import Any

from django.conf import settings
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader

from versalist.errors import Conflict, Refusal
from versalist_site.maintenance.installation import describe

Migration = tuple[str, str]


def applied_migrations(database: BaseDatabaseWrapper) -> list[Migration]:
    """Raises a Refusal if this is not a Versalist database."""
    applied = []
    is_there = database.vendor != "sqlite" or Path(database.settings_dict["NAME"]).exists()
    if is_there and "django_migrations" in database.introspection.table_names():
        with database.cursor() as cursor:
            cursor.execute("SELECT app, name FROM django_migrations ORDER BY id")
            applied = cursor.fetchall()
    if ("governance", "0001_initial") not in applied:
        raise Refusal(
            f"There is no Versalist database at {describe(database)}. "
            "Set VERSALIST_DATA_DIR and DATABASE_URL as the server has them, or run `versalist serve` to make one.",
            code="NO_DATABASE",
        )
    return applied


def require_known(loader: MigrationLoader, applied: list[Migration], subject: str) -> None:
    known = {*loader.graph.nodes, *(each for squashed in loader.replacements.values() for each in squashed.replaces)}
    if unknown := [migration for migration in applied if migration not in known]:
        raise Conflict(
            f"{subject} comes from a newer Versalist: it has the migration {'.'.join(unknown[0])}. Upgrade this one.",
            code="NEWER_VERSION",
        )


def due_migrations(executor: MigrationExecutor) -> list[Any]:
    """The plan that a server with these settings has yet to apply."""
    leaves = executor.loader.graph.leaf_nodes()
    return executor.migration_plan([leaf for leaf in leaves if leaf[0] != "socialaccount" or settings.SSO])
