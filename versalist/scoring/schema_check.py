"""Validates JSON against a schema. Run as a script, it does so under limits on CPU time and memory."""

import contextlib
import json
import sys
from typing import Any, NoReturn

SECONDS = 2
MEMORY_BYTES = 512 * 1024 * 1024
_UNRESOLVED = "a `$ref` or `$schema` names something that it does not hold, and other documents are not fetched"


def validator_for(schema: dict[str, Any]) -> Any:
    """Raises ValueError for a schema that is not valid."""
    import jsonschema_rs

    try:
        return jsonschema_rs.validator_for(schema, retriever=_refuse_to_fetch)
    except jsonschema_rs.ValidationError as error:
        if not error.instance_path:
            raise ValueError(_UNRESOLVED if error.kind.name == "$ref" else error.message) from None
        # The library's message speaks of the schema that schemas follow, which the author has never seen.
        path = ".".join(map(str, error.instance_path))
        raise ValueError(f"`{path}` cannot be {json.dumps(error.instance, ensure_ascii=False)}") from None
    except jsonschema_rs.ReferencingError:
        raise ValueError(_UNRESOLVED) from None


def first_error(validator: Any, answer: Any) -> str | None:
    """Raises TimeoutError where a pattern was given up on, which the library reports as a mismatch."""
    import jsonschema_rs

    try:
        validator.validate(answer)
    except jsonschema_rs.ValidationError as error:
        if isinstance(error.kind, jsonschema_rs.ValidationErrorKind.BacktrackLimitExceeded):
            raise TimeoutError("A pattern in the schema did not finish on the answer.") from None
        path = ".".join(map(str, error.instance_path))
        return f"{path or 'The answer'} does not fit the schema: {error.message}"
    return None


def _refuse_to_fetch(address: str) -> NoReturn:
    raise ValueError("references to other documents are not fetched")


if __name__ == "__main__":
    import resource

    for kind, most in (
        (resource.RLIMIT_CORE, 0),
        (resource.RLIMIT_CPU, SECONDS),
        (resource.RLIMIT_DATA, MEMORY_BYTES),
    ):
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(kind, (most, most))
    document, *answers = json.load(sys.stdin)
    try:
        checker = validator_for(document)
    except ValueError as problem:
        print(json.dumps(str(problem)))
    else:
        print(json.dumps(first_error(checker, answers[0]) if answers else None))
