"""Finds a named field in a text: in its JSON, or else in its labelled lines."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from versalist.scoring.json_values import json_objects

_BETWEEN_FIELDS = re.compile(r"[;；]|,(?= ?[*\w]{1,40}:[*\s])")
_COLON = re.compile("[:：]")
_LIST_NUMBER = re.compile(r"^\s*\d+[.)]\s")
_TAGGED = re.compile(r"<([\w-]{1,80})>([^<]*+)</\1>")
_HEADING = re.compile(r"#{1,6} |\*\*[^*]+\*\*$")
_QUOTED = re.compile(r'"([^"]*)",?')
_CACHED_LENGTH = 10_000

Fields = dict[str, Any]


def fields_in(text: str) -> list[Fields]:
    """Each set of fields in the text, the one that counts most first."""
    # Cached, because every dimension of a rubric parses the same answer and expected value.
    return (_cached_fields if len(text) < _CACHED_LENGTH else _fields_in)(text)


def _fields_in(text: str) -> list[Fields]:
    # The later of two values counts: an earlier one is a draft, or repeats the form that was asked for.
    objects = list(json_objects(text))[::-1] if "{" in text else []
    labelled = {name.casefold().removeprefix("final "): value for name, value in _labelled(text) if value}
    return [*objects, labelled] if labelled else objects


_cached_fields = lru_cache(maxsize=64)(_fields_in)


def _labelled(text: str) -> Iterator[tuple[str, str]]:
    """`name: value` pairs, `<name>value</name>`, rows of a two-column table, and a heading with the line below it."""
    if "</" in text:
        yield from ((found[1], found[2].strip()) for found in _TAGGED.finditer(text))
    heading = None
    for line in filter(None, map(str.strip, text.splitlines())):
        if heading and not _HEADING.match(line.removeprefix("**")) and ": " not in line:
            yield heading, _value(line)
        heading = _name(line) if _HEADING.match(line) else None
        if line.startswith("|") and len(cells := line.strip("|").split("|")) == 2:
            yield _name(cells[0]), _value(cells[1])
            continue
        for part in _BETWEEN_FIELDS.split(line):
            pair = _COLON.split(part, maxsplit=1)
            if len(pair) == 2:
                name, value = _name(pair[0]), _value(pair[1])
                heading = None if value else name
                yield name, value


def _name(written: str) -> str:
    return _LIST_NUMBER.sub("", written).strip(" \t*-`#>•").strip("_")


def _value(written: str) -> str:
    value = written.strip().strip("*`").strip()
    return quoted[1] if (quoted := _QUOTED.fullmatch(value)) else value


def pick_field(sets: list[Fields], path: str) -> Any:
    """Raises KeyError if no set has it."""
    for fields in sets:
        try:
            return _inside(fields, path)
        except KeyError:
            continue
    raise KeyError(path)


def _inside(fields: Any, path: str) -> Any:
    """Names match in any letter case, and `a.b` looks inside `a`."""
    if isinstance(fields, list):
        fields = {str(index): item for index, item in enumerate(fields)}
    if not isinstance(fields, dict):
        raise KeyError(path)
    if path in fields:
        return fields[path]
    folded = {_folded(name): value for name, value in fields.items()}
    for name in (_folded(path), _folded(path).removeprefix("final ")):
        if name in folded:
            return folded[name]
    head, _, rest = path.partition(".")
    return _inside(folded[_folded(head)], rest)


def _folded(name: str) -> str:
    return name.casefold().replace("_", " ")
