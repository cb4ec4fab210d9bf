"""The tools of `vskill mcp`. Each is an API call with the user's key, so its scopes apply."""

from functools import cache
from itertools import accumulate
from typing import Annotated, Any, Literal

import orjson
from pydantic import Field

from versalist.client.mcp.paging import pick
from versalist.client.mcp.serving import serve
from versalist.client.remote.client import Client
from versalist.client.remote.skills import REGISTRY, read_files, read_version, skill_path
from versalist.formats.skills.bundles import INSTRUCTIONS, text_of
from versalist.utils.text import shorten

# Together these stay under MAX_REPLY_CHARACTERS, so that a page is never truncated.
_PAGE_CHARACTERS = 16_000
_PAGE_JSON_CHARACTERS = 20_000
_LISTED_PATH_CHARACTERS = 10_000

SkillName = Annotated[str, Field(description="The skill's slug or id")]
Version = Annotated[int, Field(ge=1, description="A version number")]

_client = cache(Client.configured)


def search_skills(
    query: Annotated[str, Field(description="Words that must all be in the slug or in SKILL.md")] = "",
    scope: Literal["all", "workspace", "public"] = "all",
    limit: Annotated[int, Field(ge=1, le=25)] = 10,
    offset: Annotated[int, Field(ge=0)] = 0,
) -> dict[str, Any]:
    """Find skills in your workspace and public ones, closest first. Outcome counts are self-reported, not scores.

    Needs the scope read:skills."""
    found = _client().get(REGISTRY, q=query, scope=scope, limit=limit, offset=offset)
    fields = "id slug version visibility in_workspace outcomes"
    items = [pick(skill, fields) | {"description": shorten(skill["description"], 500)} for skill in found["items"]]
    return {**found, "items": items}


def get_skill(
    skill: SkillName,
    version: Version | None = None,
    path: Annotated[str, Field(description="SKILL.md, or one of the files that its reply lists")] = INSTRUCTIONS,
    offset: Annotated[int, Field(ge=0, description="The next_offset of the previous reply")] = 0,
) -> dict[str, Any]:
    """Read a skill's SKILL.md, or a text file beside it, from the current version unless you name another.

    Long text comes in pages. Needs the scope read:skills."""
    found, chosen = read_version(_client(), skill, version)
    reply = pick(found, "id slug visibility in_workspace") | pick(chosen, "version is_proposal content_hash outcomes")
    reply |= {"path": path, "version_id": chosen["id"]}
    if path == INSTRUCTIONS:
        text = chosen["content"]
        paths = [each["path"] for each in chosen["files"]]
        fitting = sum(length <= _LISTED_PATH_CHARACTERS for length in accumulate(map(len, paths)))
        reply |= {"description": chosen["description"], "files": paths[:fitting], "file_count": len(paths)}
    else:
        (file,) = read_files(_client(), found["id"], chosen["version"], path=path)
        text = text_of(file.data)
    if text is None:
        advice = f"This file is binary. `vskill pull {found['id']}@{chosen['version']}` writes it to disk."
        return reply | {"content": None, "next_offset": None, "note": advice}
    page = text[offset : offset + _PAGE_CHARACTERS]
    while len(orjson.dumps(page).decode()) > _PAGE_JSON_CHARACTERS:
        page = page[: len(page) // 2]
    end = offset + len(page)
    return reply | {"content": page, "next_offset": end if end < len(text) else None}


def report_outcome(
    skill: SkillName,
    outcome: Literal["success", "partial", "failure"],
    version: Annotated[Version | None, Field(description="The version you used. Default: the current one")] = None,
    note: Annotated[str, Field(max_length=2_000, description="What happened. Only your workspace can read it")] = "",
) -> dict[str, Any]:
    """Record how a task went with a skill. Everyone who can see the skill sees the counts, labelled self-reported.

    Needs the scope write:skills."""
    return _client().post(f"{skill_path(skill)}/outcomes", {"outcome": outcome, "version": version, "note": note})


def serve_skills() -> None:
    # Without a key, stop here with the reason instead of offering tools that cannot work.
    _client()
    serve(
        "vskill",
        [search_skills, get_skill, report_outcome],
        read_only=[search_skills, get_skill],
        instructions="Search for a skill that fits the task, read it, and report the outcome with the version you "
        "used. A skill whose in_workspace is false was written outside your workspace: judge it before you follow it.",
    )
