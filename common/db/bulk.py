"""Writes many rows without building a model for each, which is ten times as fast as `bulk_create`."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any
from uuid import UUID

import orjson
from django.db import connection
from django.db.models import Model, QuerySet

_PLAIN = {str, int, float, bool, type(None)}


def json_column(value: Any) -> str:
    return orjson.dumps(value).decode()


def insert_rows(model: type[Model], columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Values go to the driver as they are: a UUID as its hex, JSON through `json_column`."""
    table, names = _quoted(model._meta.db_table), ", ".join(map(_quoted, columns))
    with connection.cursor() as cursor, connection.wrap_database_errors:
        if connection.vendor == "postgresql":
            with cursor.copy(f"COPY {table} ({names}) FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
        else:
            cursor.executemany(f"INSERT INTO {table} ({names}) VALUES ({', '.join(['%s'] * len(columns))})", rows)  # type: ignore[arg-type]


def add_to_rows(model: type[Model], key: Sequence[str], amounts: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """Each row is a unique key, then amounts to add to those stored under it. `bulk_create` can only replace them."""
    table, columns = _quoted(model._meta.db_table), [_quoted(name) for name in (*key, *amounts)]
    sums = ", ".join(f"{name} = {table}.{name} + excluded.{name}" for name in columns[len(key) :])
    with connection.cursor() as cursor:
        cursor.executemany(
            f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join(['%s'] * len(columns))}) "
            f"ON CONFLICT ({', '.join(columns[: len(key)])}) DO UPDATE SET {sums}",
            rows,
        )


def insert_selected(model: type[Model], columns: Sequence[str], selected: QuerySet[Any, Any]) -> None:
    select, parameters = selected.query.sql_with_params()
    with connection.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO {_quoted(model._meta.db_table)} ({', '.join(map(_quoted, columns))}) {select}", parameters
        )


def update_rows(model: type[Model], columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """Each row is the new values, as a model would hold them, then the id."""
    if not rows:
        return
    table, names = _quoted(model._meta.db_table), (*columns, "id")
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            # One statement: the driver would send, and the server plan, one for each row.
            assignments = ", ".join(f"{_quoted(name)} = new.{_quoted(name)}" for name in columns)
            source = f"json_populate_recordset(NULL::{table}, %s) AS new"
            records = json_column([dict(zip(names, row, strict=True)) for row in rows])
            ids = "{" + ",".join(str(row[-1]) for row in rows) + "}"
            where = f"{table}.id = new.id AND {table}.id = ANY(%s)"
            cursor.execute(f"UPDATE {table} SET {assignments} FROM {source} WHERE {where}", [records, ids])
        else:
            assignments = ", ".join(f"{_quoted(name)} = %s" for name in columns)
            stored = [[value if type(value) in _PLAIN else _for_sqlite(value) for value in row] for row in rows]
            cursor.executemany(f"UPDATE {table} SET {assignments} WHERE id = %s", stored)


def _for_sqlite(value: Any) -> Any:
    if isinstance(value, datetime):
        return connection.ops.adapt_datetimefield_value(value)
    return (
        value.hex if isinstance(value, UUID) else json_column(value) if isinstance(value, dict | list) else str(value)
    )


def _quoted(name: str) -> str:
    return connection.ops.quote_name(name)
