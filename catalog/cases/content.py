"""A case's content as columns, and back."""

import json
from typing import Any

from versalist.questions import Content
from versalist.utils.hashing import keyed_digest
from versalist.utils.text import as_text

# In `details`, this says that `expected` is a list or an object, and not text that looks like one.
_IS_JSON = "expected_is_json"
_ASKED = ("vars", "messages", "choices")
# Many cases open with the same words, and differ only in what the agent meets next.
_MET = ("turns", "tools", "tool_results", "state")


def columns_of(content: Content) -> tuple[str, str | None, str | None]:
    """The values of `input`, `expected` and `details`."""
    expected = content["expected"]
    details = {name: value for name, value in content.items() if name not in ("input", "expected")}
    if isinstance(expected, list | dict):
        expected, details[_IS_JSON] = as_text(expected), True
    return content["input"], expected, as_text(details) if details else None


def content_of(text: str, expected: str | None, details: str | None) -> dict[str, Any]:
    content: dict[str, Any] = {"input": text, "expected": expected}
    if details:
        content |= json.loads(details)
        if content.pop(_IS_JSON, False):
            content["expected"] = json.loads(content["expected"])
    return content


def is_only_an_object(expected: str | None, details: str) -> bool:
    """Whether `details` says no more than that `expected` is an object, which is scored just as its text is."""
    return details == as_text({_IS_JSON: True}) and (expected or "").startswith("{")


def input_digest(key: bytes, content: Content) -> str:
    """Identifies what a case asks, wherever it stands and whatever it expects."""
    met = {name: content[name] for name in _MET if name in content}
    if met or any(name in content for name in _ASKED):
        return keyed_digest(key, [content["input"], *(content.get(name) for name in _ASKED), *filter(None, [met])])
    return keyed_digest(key, content["input"])
