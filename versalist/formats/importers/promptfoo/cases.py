"""A promptfoo test has no id, so its case's key is a hash of its description and variables."""

import json
import re
import sys
from typing import Any

from versalist.formats.importers.imported import ImportedCase
from versalist.formats.importers.promptfoo.schema import Assertion, Test
from versalist.formats.importers.texts import clipped, display_name, fingerprint, without_credentials
from versalist.redaction.configuration import mask_variable
from versalist.utils.text import as_text

# promptfoo's default description of a CSV row is its number, which changes when rows move.
_ROW_NUMBER = re.compile(r"Row #\d+")


def variables(given: dict[str, Any]) -> dict[str, str]:
    """A test's variables, with secrets masked, and without those that promptfoo generates for each run."""
    return {
        name: mask_variable(name, _text(given[name]))
        for name in sorted(given)
        if not name.startswith("_") and name != "sessionId"
    }


def case_of(test: Test) -> ImportedCase:
    values = variables(test.vars)
    description = "" if _ROW_NUMBER.fullmatch(test.description) else test.description
    question = "\n".join(f"{name}: " * (len(values) > 1) + value for name, value in values.items())
    # Anyone who can see a score sees the case's key, so the key must not hold a variable's value.
    name = display_name(description, 80) or "test"
    return ImportedCase(
        key=f"{name} #{fingerprint([description, values])}",
        input=clipped(question or description),
        expected=sys.intern("\n".join(map(_expectation, test.assertions))),
    )


def _text(value: Any) -> str:
    """Sorts an object's keys, so that their order does not change the case's hash."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, sort_keys=True)


def _expectation(assertion: Assertion) -> str:
    # An object or a webhook's URL may hold credentials, so only the type is kept.
    if assertion.value is None or isinstance(assertion.value, dict) or assertion.type.endswith("webhook"):
        return assertion.type
    return f"{assertion.type}: {without_credentials(as_text(assertion.value))}"
