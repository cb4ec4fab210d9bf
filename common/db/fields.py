from typing import Any

import orjson
from django.db import models


class OrjsonField(models.JSONField):
    """Read with orjson, which matters where a reply has a JSON column in each of a thousand rows."""

    def from_db_value(self, value: Any, expression: Any, connection: Any) -> Any:
        return orjson.loads(value) if isinstance(value, str) else value
