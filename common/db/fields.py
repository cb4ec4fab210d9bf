from typing import Any

import orjson
from django.db import models


class OrjsonField(models.JSONField):
    """Parsed with orjson, since one reply may read this column from a thousand rows."""

    def from_db_value(self, value: Any, expression: Any, connection: Any) -> Any:
        return orjson.loads(value) if isinstance(value, str) else value


class OrderedJsonField(models.Field):
    """JSON in a text column. PostgreSQL's own type would reorder an object's keys."""

    def get_internal_type(self) -> str:
        return "TextField"

    def from_db_value(self, value: str, expression: Any, connection: Any) -> Any:
        return orjson.loads(value)

    def get_prep_value(self, value: Any) -> str:
        return orjson.dumps(value).decode()
