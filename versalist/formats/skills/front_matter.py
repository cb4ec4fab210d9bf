"""The YAML at the top of a SKILL.md, as the Agent Skills specification defines it."""

import re
from typing import Any

from versalist.errors import Invalid
from versalist.formats.casefiles.yaml_data import parse_yaml
from versalist.utils.text import as_text, shorten

# The specification's limit. Published skills exceed it and still work, so a longer one is only cut for lists.
DESCRIPTION_LENGTH = 1024
_NAME_LENGTH = 64
_LONGEST = 65_536
_OPENING = re.compile(r"\ufeff?---[ \t]*\r?\n")
_CLOSING = re.compile(r"^---[ \t]*\r?$", re.MULTILINE)
_SKILL_FIELD = re.compile(r"""^["']?(?:name|description)["']? *:""", re.MULTILINE)


def front_matter(content: str) -> dict[str, Any] | None:
    if not (opening := _OPENING.match(content)):
        return None
    if not (closing := _CLOSING.search(content, opening.end(), _LONGEST)):
        raise Invalid("The front matter has no closing --- line in its first 65,536 characters.")
    # Include the opening line, so that line numbers in errors match the file's.
    fields = parse_yaml(content[: closing.start()].removeprefix("\ufeff"))
    if not isinstance(fields, dict):
        raise Invalid("The front matter must have the fields name and description.")
    return fields


def instructions_of(content: str) -> str | None:
    """What a model is sent. Text between two rules that names no skill is part of the instructions."""
    opening = _OPENING.match(content)
    closing = opening and _CLOSING.search(content, opening.end(), _LONGEST)
    if closing and _SKILL_FIELD.search(content, 0, closing.start()):
        return content[closing.end() :].lstrip("\r\n") or None
    return content


def checked_name(fields: dict[str, Any]) -> str:
    """Validates the fields that the specification defines, and returns the name. Other fields are allowed."""
    name = "" if fields.get("name") is None else as_text(fields["name"])
    if len(name) > _NAME_LENGTH or not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", name):
        raise Invalid(f"name: use 1 to {_NAME_LENGTH} lower-case letters and digits, with single hyphens between them.")
    _check_text(fields, "description")
    if "compatibility" in fields:
        _check_text(fields, "compatibility")
    if not isinstance(fields.get("metadata") or {}, dict):
        raise Invalid("metadata: give names with their values.")
    return name


def _check_text(fields: dict[str, Any], name: str) -> None:
    text = fields.get(name)
    if not isinstance(text, str) or not text.strip():
        raise Invalid(f"{name}: give a text.")


def description_of(content: str) -> str:
    """Any text may be a skill, so one without readable front matter simply has no description."""
    try:
        description = (front_matter(content) or {}).get("description")
    except Invalid:
        return ""
    return shorten(" ".join(description.split()), DESCRIPTION_LENGTH) if isinstance(description, str) else ""
