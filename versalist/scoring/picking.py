"""Finds the part of a text that a scorer looks at."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import Any

from pydantic import Field

from versalist.errors import Invalid
from versalist.scoring.patterns import Pattern, compile_pattern, search
from versalist.utils.json_text import parse_json, storable_data
from versalist.utils.text import as_text, quoted
from versalist.utils.validation import Strict

# Each failed start may read to the end of the text, so the number of starts is bounded.
_MAX_OBJECT_STARTS = 100
_OBJECT_START = re.compile(r'\{\s*"')
_BETWEEN_FIELDS = re.compile(r"[;\n]|,(?= ?\w{1,40}:\s)")
_LIST_NUMBER = re.compile(r"^\s*\d+[.)]\s")
_CACHED_LENGTH = 10_000
_DECODER = json.JSONDecoder(strict=False)


def json_objects(text: str) -> Iterator[dict[str, Any]]:
    """The outermost JSON objects in a text, whatever prose or code fence surrounds them."""
    end = 0
    outer_starts = (match.start() for match in _OBJECT_START.finditer(text) if match.start() >= end)
    for start in islice(outer_starts, _MAX_OBJECT_STARTS):
        try:
            found, end = _DECODER.raw_decode(text, start)
            yield storable_data(found)
        except (ValueError, RecursionError, Invalid):
            continue


def whole_json(text: str) -> Any:
    """The text as one JSON value, with or without a code fence. Raises Invalid otherwise."""
    body = text.strip()
    if body.startswith("```") and body.endswith("```"):
        body = body[3:-3].removeprefix("json")
    return parse_json(body)


def named_values(text: str) -> dict[str, Any]:
    # Cached, because every dimension of a rubric parses the same answer and expected value.
    return (_cached_values if len(text) < _CACHED_LENGTH else _named_values)(text)


def _named_values(text: str) -> dict[str, Any]:
    """The fields of a JSON object in the text, or else those of `name: value; name: value`."""
    if "{" in text and (found := next(json_objects(text), None)) is not None:
        return found
    values: dict[str, Any] = {}
    for part in _BETWEEN_FIELDS.split(text):
        name, colon, value = part.partition(":")
        if colon:
            values.setdefault(_LIST_NUMBER.sub("", name).strip(" \t*-`"), value.strip().strip("*`").strip())
    return values


_cached_values = lru_cache(maxsize=64)(_named_values)


def pick_field(values: dict[str, Any], path: str) -> str | None:
    """Names match in any letter case, and `a.b` looks inside `a`."""
    if path in values:
        return as_text(values[path])
    folded = {name.casefold(): value for name, value in values.items()}
    if path.casefold() in folded:
        return as_text(folded[path.casefold()])
    head, _, rest = path.partition(".")
    inner = folded.get(head.casefold())
    if isinstance(inner, list):
        inner = {str(index): item for index, item in enumerate(inner)}
    return pick_field(inner, rest) if rest and isinstance(inner, dict) else None


class NothingPicked(Exception):
    pass


class BaseScorer(Strict):
    """The options that every scorer has. Both apply to the output and the expected value alike."""

    field: str | None = Field(default=None, min_length=1, max_length=200)
    extract: Pattern | None = None

    def pick_output(self, output: str) -> str:
        picked = pick_field(named_values(output), self.field) if self.field else output
        if picked is None:
            raise NothingPicked(f"The answer has no field {quoted(self.field or '')}.")
        extracted = self._extracted(picked)
        if extracted is None:
            raise NothingPicked(f"Nothing in the answer matches {quoted(self.extract or '')}.")
        return extracted

    def pick_expected(self, expected: str | None) -> str:
        """Takes the expected value whole if it has no fields, or if `extract` does not match it."""
        picked = expected
        if expected and self.field and (values := named_values(expected)):
            picked = pick_field(values, self.field)
            if picked is None:
                raise Invalid(f"the expected value has no field {quoted(self.field)}.")
        try:
            picked = picked and (self._extracted(picked) or picked)
        except TimeoutError:
            raise Invalid("the extract pattern takes too long on the expected value.") from None
        if picked is None or not picked.strip():
            raise Invalid("the expected value is empty.")
        return picked

    def _extracted(self, text: str) -> str | None:
        if not self.extract:
            return text
        match = search(compile_pattern(self.extract), text)
        return next((group for group in match.groups() if group is not None), match[0]) if match else None
