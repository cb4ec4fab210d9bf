"""Reads a database as lines of JSON.

The first lists its migrations. Each table then has a line with its name, columns and number of rows, and one for each
row. A value is written as SQLite stores it, which PostgreSQL's COPY also reads; bytes are in hex.
"""

from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

import orjson
from django.db import Error as DatabaseError
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.migrations.loader import MigrationLoader

from versalist_site.backup.schema import Table, kind_of, tables_after
from versalist_site.maintenance.migration_history import applied_migrations, require_known

# For each kind of field: the SELECT expression, and the PostgreSQL type of its result.
_FROM_POSTGRESQL = {
    "text": ("{}::text", "text"),
    "integer": ("{}::int8", "int8"),
    "float": ("{}", "float8"),
    "boolean": ("{}::int4", "int4"),
    "uuid": ("replace({}::text, '-', '')", "text"),
    "date": ("to_char({}, 'YYYY-MM-DD')", "text"),
    "datetime": ("replace(to_char({} AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI:SS.US'), '.000000', '')", "text"),
    "address": ("host({})", "text"),
    "bytes": ("encode({}, 'hex')", "text"),
}
# Unary plus hides a column's declared type, which would make the driver convert its values.
_FROM_SQLITE = {"text": "CAST({} AS TEXT)", "bytes": "CASE WHEN {0} IS NOT NULL THEN hex({0}) END"}
_AS_STORED = "+{}"


@contextmanager
def dump(database: BaseDatabaseWrapper, left_out: frozenset[str] = frozenset()) -> Iterator[Iterator[bytes]]:
    """Dumps one consistent snapshot. A `table` in `left_out` is dumped as empty, and a `table.column` as null."""
    # Not `transaction.atomic`, which on SQLite begins IMMEDIATE and would block every writer.
    with database.cursor() as cursor:
        cursor.execute("BEGIN" if database.vendor == "sqlite" else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
    try:
        with closing(_lines(database, left_out)) as lines:
            yield lines
    finally:
        with suppress(DatabaseError), database.wrap_database_errors:
            database.connection.rollback()


def _lines(database: BaseDatabaseWrapper, left_out: frozenset[str]) -> Generator[bytes, None, None]:
    applied = applied_migrations(database)
    require_known(MigrationLoader(None), applied, "The database")
    yield line({"migrations": applied})
    for name, table in tables_after(applied).items():
        count = 0 if name in left_out else table.count(database)
        yield line({"table": name, "columns": table.columns, "rows": count})
        if count:
            with database.wrap_database_errors, closing(_rows(database, table, left_out)) as rows:
                yield from map(line, rows)


def line(value: Any) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_APPEND_NEWLINE)


def _rows(database: BaseDatabaseWrapper, table: Table, left_out: frozenset[str]) -> Generator[Any, None, None]:
    quoted, is_sqlite = database.ops.quote_name, database.vendor == "sqlite"

    def selected(field: Any) -> str:
        form = _FROM_SQLITE.get(kind_of(field), _AS_STORED) if is_sqlite else _FROM_POSTGRESQL[kind_of(field)][0]
        is_left_out = f"{table.name}.{field.column}" in left_out
        return form.format("NULL" if is_left_out else quoted(field.column))

    query = f"SELECT {', '.join(map(selected, table.fields))} FROM {quoted(table.name)}"
    if is_sqlite:
        yield from database.connection.execute(query)
    else:
        with database.connection.cursor() as cursor, cursor.copy(f"COPY ({query}) TO STDOUT (FORMAT BINARY)") as copy:
            copy.set_types([_FROM_POSTGRESQL[kind_of(field)][1] for field in table.fields])
            yield from copy.rows()
