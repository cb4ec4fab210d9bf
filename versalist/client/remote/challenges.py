"""Challenge requests shared by the CLI and the MCP tools."""

import re
from typing import Any

from versalist.client.remote.client import Client
from versalist.errors import Invalid
from versalist.utils.text import quoted


def challenge_path(reference: str) -> str:
    if not re.fullmatch(r"[\w-]{1,80}", reference, re.ASCII) or reference in ("public", "submissions"):
        raise Invalid(f"{quoted(reference)} is not a challenge's slug or id.")
    return f"/api/challenges/{reference}"


def without_none(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def send_submission(client: Client, reference: str, **fields: Any) -> dict[str, Any]:
    """Looks up only a slug, so that submitting by id needs no scope but `write:submissions`."""
    is_id = re.fullmatch(r"[0-9a-f]{32}", reference.replace("-", ""), re.IGNORECASE)
    challenge_id = reference if is_id else client.get(challenge_path(reference))["id"]
    return client.post("/api/challenges/submissions", without_none(challenge_id=challenge_id, **fields))
