import hashlib
import hmac
from typing import Any

import orjson


def content_hash(value: Any) -> str:
    """SHA-256 of a text's UTF-8, or of other data as compact JSON with sorted keys."""
    return hashlib.sha256(_canonical(value)).hexdigest()


def keyed_digest(key: bytes, value: Any) -> str:
    """For case content: without the key, a short answer cannot be guessed from its digest."""
    return hmac.digest(key, _canonical(value), "sha256").hex()


def _canonical(value: Any) -> bytes:
    return value.encode() if isinstance(value, str) else orjson.dumps(value, option=orjson.OPT_SORT_KEYS)
