"""For the few queries that every request makes. Building one in the ORM takes longer than running it."""

from collections.abc import Callable, Hashable
from copy import copy
from functools import lru_cache, wraps
from typing import Any, TypeVar
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import QuerySet

Row = TypeVar("Row")
Value = UUID | str | int


def prepared(build: Callable[..., QuerySet[Any, Row]]) -> Callable[..., list[Row]]:
    """Compiles the query once, and gives its rows.

    Positional arguments are values that `build` only hands to filters. Keywords may change the query's shape.
    """

    @lru_cache(maxsize=128)
    def compiled(kinds: tuple[type, ...], shape: tuple[tuple[str, Hashable], ...]) -> tuple[Any, ...]:
        stand_ins = [_stand_in(kind, index) for index, kind in enumerate(kinds)]
        queryset = build(*stand_ins, **dict(shape))
        compiler = queryset.query.get_compiler(DEFAULT_DB_ALIAS)
        sql, parameters = compiler.as_sql()
        stored = [_as_stored(value) for value in stand_ins]
        return queryset, compiler, sql, [(stored.index(each) if each in stored else None, each) for each in parameters]

    @wraps(build)
    def rows(*values: Value, **shape: Hashable) -> list[Row]:
        queryset, compiler, sql, slots = compiled(tuple(map(type, values)), tuple(shape.items()))
        parameters = [fixed if slot is None else _as_stored(values[slot]) for slot, fixed in slots]
        ready = copy(compiler)
        ready.connection, ready.as_sql = connections[DEFAULT_DB_ALIAS], lambda: (sql, parameters)
        query = copy(queryset.query)
        query.get_compiler = lambda *_, **__: ready
        runnable: QuerySet[Any, Row] = QuerySet(queryset.model, query)
        runnable._iterable_class, runnable._fields = queryset._iterable_class, queryset._fields  # type: ignore[attr-defined]
        # Our PostgreSQL backend then has the server keep the plan, too.
        ready.connection.keeps_plans = True
        try:
            return list(runnable)
        finally:
            ready.connection.keeps_plans = False

    return rows


def _stand_in(kind: type, index: int) -> Value:
    number = 1_987_654_321 + index
    return UUID(int=number) if kind is UUID else kind(number)


def _as_stored(value: Value) -> Value:
    is_text_column = isinstance(value, UUID) and not connections[DEFAULT_DB_ALIAS].features.has_native_uuid_field
    return value.hex if is_text_column else value  # type: ignore[union-attr]
