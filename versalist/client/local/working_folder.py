"""The files that tie the current folder to a challenge."""

import hashlib
import json
import os
import uuid
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from versalist.errors import Conflict, Invalid
from versalist.utils.json_text import parse_json

BRIEF = Path("CHALLENGE.md")
STARTED = Path(".versalist.json")
EXAMPLES = Path("eval/examples.json")
GITIGNORE = Path(".gitignore")
_RECORDS = b".versalist/"


class Changes(NamedTuple):
    written: list[Path]
    removed: list[Path]
    # Files that were in the way, and where each is now.
    kept: dict[Path, Path]


def set_up(markdown: str, started: dict[str, Any], examples: list[Any]) -> Changes:
    """No file is replaced until every new one is on disk. One that an earlier call did not write is kept aside."""
    _check_targets()
    contents = {BRIEF: markdown.encode()}
    if examples:
        EXAMPLES.parent.mkdir(exist_ok=True)
        contents[EXAMPLES] = _as_json(examples)
    digests = {path.as_posix(): _digest(content) for path, content in contents.items()}
    contents[STARTED] = _as_json(started | {"files": digests})
    kept = {path: _free_name(path) for path in _not_ours(contents)}
    if ignoring := _updated_gitignore():
        contents[GITIGNORE] = ignoring
    drafts = {path: path.with_name(f".{uuid.uuid4().hex}.tmp") for path in contents}
    try:
        for path, draft in drafts.items():
            draft.write_bytes(contents[path])
        for path, aside in kept.items():
            path.rename(aside)
        for path, draft in drafts.items():
            draft.replace(path)
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)
    if examples or not EXAMPLES.exists():
        return Changes(list(contents), [], kept)
    EXAMPLES.unlink()
    return Changes(list(contents), [EXAMPLES], kept)


def _not_ours(contents: dict[Path, bytes]) -> list[Path]:
    """The files in the way that hold something other than what was written there, or is about to be."""
    try:
        record = parse_json(STARTED.read_bytes())
        uuid.UUID(record["challenge_id"])
        paths, written = [BRIEF, EXAMPLES], dict(record.get("files", {}))
    except (FileNotFoundError, Invalid, AttributeError, KeyError, TypeError, ValueError):
        paths, written = [BRIEF, EXAMPLES, STARTED], {}
    found = {path: path.read_bytes() for path in paths if path.exists()}
    return [
        path
        for path, data in found.items()
        if data != contents.get(path) and _digest(data) != written.get(path.as_posix())
    ]


def _free_name(path: Path) -> Path:
    names = (path.with_name(f"{path.stem}.kept{number if number > 1 else ''}{path.suffix}") for number in count(1))
    return next(name for name in names if not os.path.lexists(name))


def _digest(data: bytes) -> str:
    # Git may change a file's line ends as it checks it out.
    return hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()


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
