"""Pagination that keeps MCP replies under the size limit."""

from typing import Annotated, Any

from pydantic import Field

Limit = Annotated[int, Field(ge=1, le=20)]
Offset = Annotated[int, Field(ge=0, description="The `next_offset` of the reply before")]


def pick(row: dict[str, Any], names: str) -> dict[str, Any]:
    return {name: row[name] for name in names.split()}


def page_of(items: list[Any], offset: int, total: int) -> dict[str, Any]:
    stop = offset + len(items)
    return {"items": items, "total": total, "next_offset": stop if items and stop < total else None}
