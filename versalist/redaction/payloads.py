"""The redaction of kept payloads. A change to what it removes needs a new `VERSION`."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from versalist import limits
from versalist.errors import Invalid
from versalist.redaction.checksums import is_card_number
from versalist.redaction.credentials import credential_spans
from versalist.redaction.identifiers import CARD, identifier_spans
from versalist.redaction.labelled_numbers import labelled_number_spans
from versalist.redaction.named_secrets import is_secret
from versalist.redaction.secret_names import LONGEST_NAME, secrecy_of
from versalist.redaction.sensitive_keys import is_sensitive_key, sensitive_value_spans
from versalist.redaction.spans import MASK, compiled, replace_spans, searchable
from versalist.utils.json_text import TOO_DEEP

VERSION = "corpus-redaction-v1"


def redact(value: Any) -> Any:
    """A copy of JSON-like data without credentials, emails, identifiers and the values of sensitive keys."""
    return _redacted(value, 1, {})


def _redacted(value: Any, depth: int, seen: dict[str, str]) -> Any:
    if isinstance(value, str):
        # Keys and short values repeat from row to row.
        if value not in seen:
            seen[value] = _redacted_text(value)
        return seen[value]
    if isinstance(value, int):
        return CARD if 10**12 <= value < 10**19 and is_card_number(str(value)) else value
    if value is None or isinstance(value, float):
        return value
    if not isinstance(value, dict | list | tuple):
        raise TypeError(f"Only JSON-like data can be redacted, not {type(value).__name__}.")
    if depth > limits.NESTING:
        raise Invalid(TOO_DEEP)
    if isinstance(value, dict):
        return _redacted_mapping(value, depth, seen)
    return [
        MASK if _should_mask(_name_before(value, index), item) else _redacted(item, depth + 1, seen)
        for index, item in enumerate(value)
    ]


def _redacted_mapping(mapping: dict[Any, Any], depth: int, seen: dict[str, str]) -> dict[Any, Any]:
    result = {}
    uses: Counter[str] = Counter()
    for key, item in mapping.items():
        name = mapping.get("name", mapping.get("key")) if key == "value" else key
        new_key = _redacted(key, depth, seen)
        if new_key != key:
            # Two emails get the same mask, and neither entry may be lost.
            mask = new_key
            while new_key in result or new_key in mapping:
                uses[mask] += 1
                new_key = f"{mask} ({uses[mask] + 1})"
        result[new_key] = MASK if _should_mask(name, item) else _redacted(item, depth + 1, seen)
    return result


def _name_before(items: Sequence[Any], index: int) -> str | None:
    """The previous item, if it names a credential in a header pair or in a command's arguments."""
    name = items[index - 1] if index else None
    if not isinstance(name, str) or not compiled(r"[\w-]{2,80}").fullmatch(name) or not secrecy_of(name):
        return None
    return name if len(items) == 2 or name.startswith("--") else None


def _should_mask(name: Any, value: Any) -> bool:
    if not isinstance(name, str) or value in (None, "") or isinstance(value, bool):
        return False
    name = name[-LONGEST_NAME:]
    if is_sensitive_key(name):
        return True
    secrecy = secrecy_of(name)
    return secrecy is not None and isinstance(value, str) and is_secret(value, secrecy)


def _redacted_text(text: str) -> str:
    view = searchable(text)
    finders = (sensitive_value_spans, credential_spans, identifier_spans, labelled_number_spans)
    return replace_spans(text, [span for find in finders for span in find(view)])
