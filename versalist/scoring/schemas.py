"""JSON Schema validation. References can make it take exponential time and memory, and it cannot be interrupted.

So it runs in this process only if the work is known to be small, and otherwise in a subprocess with limits.
"""

import json
import math
import re
import subprocess
import sys
from functools import lru_cache
from typing import Any

from versalist.errors import Invalid
from versalist.extras import has_extra, require_extra
from versalist.scoring import schema_check
from versalist.utils.json_text import parse_json
from versalist.utils.text import shorten

_MAX_PARTS = 10_000
# The schema's parts times the answer's length.
_MAX_WORK = 1_000_000
_MAX_DEPTH = 100
_PLAIN_POINTER = re.compile(r"#(/[\w$.-]+)+")
_BOUNDS = f"{schema_check.SECONDS} s and {schema_check.MEMORY_BYTES // 2**20} MB"


class Schema:
    def __init__(self, document: dict[str, Any]) -> None:
        self._document = document
        self._parts = _expanded_size(document, document, 0, {})
        problem = None
        if not has_extra("schemas"):
            # The light client can still push the challenge, which the server checks again.
            return
        if self._parts > _MAX_PARTS:
            try:
                problem = _in_subprocess([document])
            except TimeoutError:
                problem = f"it cannot be read within {_BOUNDS}"
        else:
            try:
                self._validator = schema_check.validator_for(document)
            except ValueError as error:
                problem = str(error)
        if problem is not None:
            raise Invalid(f"the JSON Schema is not valid: {shorten(problem.splitlines()[0], 200)}.")

    def is_quick(self, length: int) -> bool:
        """Whether an answer of this length is checked in this process."""
        return self._parts <= _MAX_PARTS and self._parts * length <= _MAX_WORK

    def first_error(self, answer: Any, length: int) -> str | None:
        """Returns why the answer is invalid, or None. `length` is that of its text. Raises TimeoutError."""
        require_extra("schemas")
        if self.is_quick(length):
            return schema_check.first_error(self._validator, answer)
        return _in_subprocess([self._document, answer])


@lru_cache(maxsize=256)
def schema_of(text: str) -> Schema:
    if not re.match(r"\s*\{", text):
        raise Invalid("the scorer has no `schema`, and the expected value is not a JSON Schema.")
    return Schema(parse_json(text))


def _in_subprocess(request: list[Any]) -> str | None:
    command = [sys.executable, "-P", schema_check.__file__]
    done = subprocess.run(command, input=json.dumps(request).encode(), capture_output=True, check=False)
    if done.returncode < 0 or re.search(b"MemoryError|TimeoutError", done.stderr):
        raise TimeoutError(f"The answer could not be held to the schema within {_BOUNDS}.")
    done.check_returncode()
    return json.loads(done.stdout)


def _expanded_size(part: Any, root: dict[str, Any], depth: int, known: dict[int, float]) -> float:
    """Counts objects and lists with every reference expanded. Infinite if that cannot be determined."""
    if not isinstance(part, dict | list):
        return 0
    if id(part) not in known:
        known[id(part)] = math.inf
        inner = [*part.values(), *_referred_to(part, root)] if isinstance(part, dict) else part
        if depth < _MAX_DEPTH:
            known[id(part)] = 1 + sum(_expanded_size(each, root, depth + 1, known) for each in inner)
    return known[id(part)]


def _referred_to(part: dict[str, Any], root: dict[str, Any]) -> list[Any]:
    """A reference that cannot be resolved here is treated as one to the root, which makes the size infinite."""
    pointer = part.get("$ref")
    names_a_base = part is not root and any(isinstance(part.get(name), str) for name in ("$id", "id"))
    if names_a_base or "$dynamicRef" in part or "$recursiveRef" in part:
        return [root]
    if not isinstance(pointer, str):
        return []
    target: Any = root
    for name in pointer.split("/")[1:] if _PLAIN_POINTER.fullmatch(pointer) else ():
        target = target.get(name, root) if isinstance(target, dict) else None
        if target is root or target is None:
            return [root]
    return [target]
