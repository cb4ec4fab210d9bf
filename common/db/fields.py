from typing import Any

import orjson
from django.db import models


class OrjsonField(models.JSONField):
    """Parsed with orjson, since one reply may read this column from a thousand rows."""

    def from_db_value(self, value: Any, expression: Any, connection: Any) -> Any:
        return orjson.loads(value) if isinstance(value, str) else value
