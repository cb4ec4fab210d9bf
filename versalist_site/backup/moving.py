from pathlib import Path
from typing import Any

from django.db import connection
from django.db.utils import ConnectionHandler

from corpus.models import Payload
from versalist.errors import Conflict, Invalid
from versalist_site.backup.dumping import dump
from versalist_site.backup.loading import Progress, holds_data, loading
from versalist_site.maintenance import installation
from versalist_site.maintenance.migration_history import applied_migrations
from versalist_site.server.in_use import require_exclusive_use


def move_to_postgresql(file: Path, *, progress: Progress) -> dict[str, Any]:
    if connection.vendor != "postgresql":
        raise Invalid("Set DATABASE_URL to the empty PostgreSQL database that the data should move to.")
    source = ConnectionHandler({"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": file}})["default"]
    applied_migrations(source)
    require_exclusive_use()
    if holds_data():
        raise Conflict(f"There is data in {installation.describe(connection)}. Use an empty one.", code="NOT_EMPTY")
    with dump(source) as lines, loading(lines, "The SQLite database", progress) as counts:
        pass
    with source.cursor() as cursor:
        # Nothing expires in the file that is left behind, so what may be kept only for a time is overwritten.
        cursor.execute("PRAGMA secure_delete=ON")
        cursor.execute(f"UPDATE {Payload._meta.db_table} SET ciphertext = NULL, policy_id = NULL")
        # Checkpoints the write-ahead log into the main file.
        cursor.execute("PRAGMA journal_mode=DELETE")
    source.close()
    # Renamed, or a server or backup started without DATABASE_URL would go on using the old file.
    aside = file.rename(file.with_name(f"{file.name}.moved"))
    return {"rows": sum(counts.values()), "tables": counts, "old_file": str(aside)}
