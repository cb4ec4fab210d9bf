"""Turns what points at the checkout to the baseline's worktree. Otherwise both sides would run the candidate's code."""

import json
import os
import re
import shutil
from pathlib import Path

from versalist.client.checking.repository import GIT_LOCATIONS
from versalist.client.checking.worktree import Worktree

_END = r"""\s"'`:;,|&<>()"""
_START = rf"(?<![^{_END}=@])"
_HOME = r"~|\$HOME|\$\{HOME\}"
# They say where the user's things are, and not the agent's.
_KEPT = re.compile("HOME|TMPDIR|XDG_.*")


def redirect_command(command: str, worktree: Worktree) -> str:
    original, root = str(worktree.original), str(worktree.root)
    # The root itself may have spaces, which end any other path.
    spellings = "|".join(map(re.escape, {original, original.replace(" ", "\\ ")}))
    paths = rf"{_START}(?:(?P<root>{spellings})(?![^/{_END}])|(?:{_HOME})?/[^{_END}]*)"

    def moved(found: re.Match[str]) -> str:
        if found["root"]:
            return root
        path = _in_worktree(re.sub(f"^(?:{_HOME})", lambda _: str(Path.home()), found[0]), worktree)
        return path + "/" * found[0].endswith("/") if path else found[0]

    return re.sub(paths, moved, command)


def redirect_variables(worktree: Worktree, folder: Path) -> dict[str, str | None]:
    """What differs in the baseline's environment. None takes a variable out."""
    changed: dict[str, str | None] = dict.fromkeys(GIT_LOCATIONS)
    for name, value in os.environ.items():
        if not (name in changed or _KEPT.fullmatch(name)):
            changed[name] = os.pathsep.join(_redirect_entry(entry, worktree) for entry in value.split(os.pathsep))
    hook = worktree.root.parent / ".python"
    hook.mkdir()
    shutil.copy(Path(__file__).with_name("import_hook.py"), hook / "sitecustomize.py")
    places = {"original": worktree.original, "copy": worktree.root, "linked": worktree.linked}
    (hook / "places.json").write_text(json.dumps(places, default=str))
    return changed | {
        "PYTHONPATH": os.pathsep.join(filter(None, [str(hook), changed.get("PYTHONPATH")])),
        "PWD": str(folder),
        # `uv run` would install the baseline into the environment that both sides share.
        **({"UV_NO_SYNC": "1"} if any(Path(name).name == ".venv" for name in worktree.linked) else {}),
    }


def _redirect_entry(entry: str, worktree: Worktree) -> str:
    moved = _in_worktree(entry, worktree) if entry.startswith("/") else None
    return moved if moved and os.access(moved, os.F_OK) else entry


def _in_worktree(written: str, worktree: Worktree) -> str | None:
    """None if it is outside the checkout, or is something that both sides share."""
    path = Path(os.path.realpath(written))
    if not path.is_relative_to(worktree.original) or path.is_relative_to(worktree.root.parent):
        return None
    relative = path.relative_to(worktree.original)
    is_shared = any(relative.is_relative_to(name) for name in worktree.linked if not name.endswith("node_modules"))
    return None if is_shared else str(worktree.root / relative)
