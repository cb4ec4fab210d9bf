"""Where a run that starts here comes from, by git and the CI service."""

import os
import re
from pathlib import Path
from typing import Any

from versalist.client.local import git
from versalist.client.local.ci import Build, current_build
from versalist.run_source import BRANCH_PATTERN, RunSource
from versalist.utils.text import storable
from versalist.utils.validation import validate


def find_source(folder: Path | None = None, **stated: Any) -> dict[str, Any]:
    """The fields of `RunSource` that are known, ready to send. One that is stated wins, and "" leaves it out."""
    return overridden(_found(folder), stated)


def overridden(found: dict[str, Any], stated: dict[str, Any]) -> dict[str, Any]:
    stated = {name: value for name, value in stated.items() if value is not None}
    if stated.get("commit") and not (found.get("commit") or "").startswith(str(stated["commit"]).lower()):
        # The folder's state says nothing of another commit.
        found = found | {"clean": None}
    known = {name: value for name, value in (found | stated).items() if value not in (None, "")}
    return validate(RunSource, known).model_dump(exclude_defaults=True)


def _found(folder: Path | None) -> dict[str, Any]:
    commit, branch, build = git.revision(folder), git.branch(folder), current_build(os.environ)
    dirty = git.is_dirty(folder) if commit else None
    if not _is_checked_out(build, commit, branch):
        build = Build()
    elif commit in (None, build.commit):
        commit = build.head or build.commit
    branch = storable(build.branch or branch or "")
    return {
        "commit": commit,
        "branch": branch if re.fullmatch(BRANCH_PATTERN, branch) else None,
        "pull_request": build.pull_request,
        "clean": None if dirty is None else not dirty,
    }


def _is_checked_out(build: Build, commit: str | None, branch: str | None) -> bool:
    """A job may check out something else, such as the base branch, which the service's variables do not describe."""
    if commit is None or build.commit is None or commit in (build.commit, build.head):
        return True
    # Where the service does not name a pull request's own commit, a detached checkout is taken to be it.
    return branch == build.branch if branch else bool(build.pull_request and not build.head)
