"""Keeps one comment on a pull request up to date, through GitHub's REST API."""

from collections.abc import Iterator
from itertools import count
from typing import Any

import httpx2

from versalist.utils.hashing import content_hash

_TIMEOUT_SECONDS = 20
_PAGE = 100


def keep_comment(api: str, token: str, repository: str, number: int, subject: list[str], text: str, bot: str) -> None:
    """`subject` tells this comment from other checks'. `bot` is the token's login, if it is an app's."""
    mark = f"<!-- versalist check {content_hash(subject)[:16]} -->"
    headers = {
        "Authorization": f"Bearer {token}",
        "Accept": "application/vnd.github+json",
        "X-GitHub-Api-Version": "2022-11-28",
    }
    issues, body = f"/repos/{repository}/issues", {"body": f"{mark}\n{text}"}
    with httpx2.Client(base_url=api, headers=headers, timeout=_TIMEOUT_SECONDS) as github:
        # An app's token, such as a workflow's own, may not ask who it is.
        login = me.json()["login"] if (me := github.get("/user")).is_success else bot
        # Anyone can write the mark.
        own = (
            each
            for each in _comments(github, f"{issues}/{number}/comments")
            if (each["user"] or {}).get("login") == login and (each.get("body") or "").startswith(mark)
        )
        if earlier := next(own, None):
            edited = github.patch(f"{issues}/comments/{earlier['id']}", json=body)
            if edited.status_code != httpx2.codes.NOT_FOUND:
                edited.raise_for_status()
                return
        github.post(f"{issues}/{number}/comments", json=body).raise_for_status()


def _comments(github: httpx2.Client, path: str) -> Iterator[dict[str, Any]]:
    for page in count(1):
        reply = github.get(path, params={"per_page": _PAGE, "page": page}).raise_for_status()
        yield from reply.json()
        if "next" not in reply.links:
            return
