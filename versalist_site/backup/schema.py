"""A database's tables according to its applied migrations, which may be older than this code's models."""

from dataclasses import dataclass
from typing import Any

from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.migrations.loader import MigrationLoader
from django.db.models import Model
from django.db.models.fields import (
    BinaryField,
    BooleanField,
    CharField,
    DateField,
    DateTimeField,
    DecimalField,
    FloatField,
    GenericIPAddressField,
    IntegerField,
    TextField,
    UUIDField,
)
from django.db.models.fields.json import JSONField

from common.db.fields import OrderedJsonField
from versalist_site.maintenance.migration_history import Migration

# The first match wins: DateTimeField is a subclass of DateField.
_KINDS: dict[str, Any] = {
    "text": (CharField, TextField, JSONField, OrderedJsonField, DecimalField),
    "integer": IntegerField,
    "float": FloatField,
    "boolean": BooleanField,
    "uuid": UUIDField,
    "datetime": DateTimeField,
    "date": DateField,
    "address": GenericIPAddressField,
    "bytes": BinaryField,
}


@dataclass(frozen=True)
class Table:
    model: type[Model]

    @property
    def name(self) -> str:
        return self.model._meta.db_table

    @property
    def fields(self) -> list[Any]:
        return [field for field in self.model._meta.local_concrete_fields if not field.generated]

    @property
    def columns(self) -> list[str]:
        return [field.column for field in self.fields]

    def count(self, database: BaseDatabaseWrapper) -> int:
        with database.cursor() as cursor:
            cursor.execute(f"SELECT count(*) FROM {database.ops.quote_name(self.name)}")
            return cursor.fetchone()[0]


def tables_after(applied: list[Migration]) -> dict[str, Table]:
    loader = MigrationLoader(None, replace_migrations=False)
    models = loader.project_state(applied).apps.get_models(include_auto_created=True)
    return {model._meta.db_table: Table(model) for model in models if model._meta.managed and not model._meta.proxy}


def kind_of(field: Any) -> str:
    while field.is_relation:
        field = field.target_field
    for kind, classes in _KINDS.items():
        if isinstance(field, classes):
            return kind
    raise NotImplementedError(f"Backups have no form for a {type(field).__name__} yet.")
