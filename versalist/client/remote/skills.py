"""The Skill Exchange's routes, as the CLI and the MCP server call them."""

from typing import Any
from urllib.parse import quote

from versalist.client.remote.client import Client
from versalist.errors import Invalid
from versalist.formats.skills.bundles import BundleFile
from versalist.utils.text import quoted

REGISTRY = "/api/skills/registry"


def skill_path(reference: str) -> str:
    if not reference.strip("."):
        raise Invalid("Name a skill by its slug or id.")
    return f"{REGISTRY}/{quote(reference, safe='')}"


def split_version(written: str) -> tuple[str, int | None]:
    reference, at, number = written.partition("@")
    if at and not (number.isascii() and number.isdigit() and len(number) < 10):
        raise Invalid(f"{quoted(number)} is not a version number. Write it as {reference}@2.")
    return reference, int(number) if at else None


def read_version(client: Client, reference: str, number: int | None) -> tuple[dict[str, Any], dict[str, Any]]:
    """Returns the skill and its version `number`, by default the current one."""
    skill = client.get(skill_path(reference))
    return skill, client.get(f"{skill_path(skill['id'])}/versions/{skill['version'] if number is None else number}")


def read_files(client: Client, skill_id: str, number: int, **query: str) -> list[BundleFile]:
    found = client.get(f"{skill_path(skill_id)}/versions/{number}/files", **query)
    return [BundleFile.from_json(each) for each in found["items"]]
