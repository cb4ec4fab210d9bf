"""The files that tie the current folder to a challenge."""

import json
import uuid
from pathlib import Path
from typing import Any

from versalist.errors import Conflict, Invalid
from versalist.utils.json_text import parse_json

BRIEF = Path("CHALLENGE.md")
STARTED = Path(".versalist.json")
EXAMPLES = Path("eval/examples.json")
GITIGNORE = Path(".gitignore")
_RECORDS = b".versalist/"


def set_up(markdown: str, started: dict[str, Any], examples: list[Any]) -> tuple[list[Path], list[Path]]:
    """Returns the paths written and the paths removed. No file is replaced until every new one is on disk."""
    _check_targets()
    contents = {BRIEF: markdown.encode(), STARTED: _as_json(started)}
    if examples:
        EXAMPLES.parent.mkdir(exist_ok=True)
        contents[EXAMPLES] = _as_json(examples)
    if ignoring := _updated_gitignore():
        contents[GITIGNORE] = ignoring
    drafts = {path: path.with_name(f".{uuid.uuid4().hex}.tmp") for path in contents}
    try:
        for path, draft in drafts.items():
            draft.write_bytes(contents[path])
        for path, draft in drafts.items():
            draft.replace(path)
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)
    if examples or not EXAMPLES.exists():
        return list(contents), []
    EXAMPLES.unlink()
    return list(contents), [EXAMPLES]


def started_challenge() -> tuple[str, int]:
    """Returns the id and version of the challenge that `versalist start` set up here."""
    again = "Run `versalist start SLUG`, or name one with --challenge."
    if not STARTED.exists():
        raise Invalid(f"No challenge was started in this folder. {again}")
    try:
        started = parse_json(STARTED.read_bytes())
        return str(uuid.UUID(str(started["challenge_id"]))), int(started["version"])
    except (Invalid, KeyError, TypeError, ValueError, OverflowError):
        raise Invalid(f"{STARTED} is damaged. {again}") from None


def _check_targets() -> None:
    # A cloned repository may hold symbolic links that point outside it.
    for path in (EXAMPLES.parent, BRIEF, STARTED, EXAMPLES, GITIGNORE):
        if path.is_symlink():
            raise Conflict(f"{path} is a symbolic link, so nothing was written. Move it away first.")
        if path.exists() and path.is_dir() != (path == EXAMPLES.parent):
            kind = "folder" if path.is_dir() else "file"
            raise Conflict(f"{path} is a {kind}, so nothing was written. Move it away first.")


def _updated_gitignore() -> bytes | None:
    """The new .gitignore, or None where it needs no change."""
    text = GITIGNORE.read_bytes() if GITIGNORE.exists() else b""
    if any(line.rstrip().strip(b"/") == _RECORDS.strip(b"/") for line in text.splitlines()):
        return None
    line_end = b"\r\n" if b"\r\n" in text else b"\n"
    return text + (line_end if text and not text.endswith(b"\n") else b"") + _RECORDS + line_end


def _as_json(data: Any) -> bytes:
    return (json.dumps(data, indent=2, ensure_ascii=False) + "\n").encode()
