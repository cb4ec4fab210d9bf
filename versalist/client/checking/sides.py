"""What a check compares: how each side is described to the server, and how it is run."""

import hashlib
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from versalist.client.checking.redirecting import redirect_command, redirect_variables
from versalist.client.checking.repository import Files, Repository, Revision
from versalist.client.checking.scratch import PREFIX, marker_of
from versalist.client.checking.worktree import add_worktree
from versalist.client.local.source import find_source
from versalist.client.remote.client import Client
from versalist.client.reports.verdict import is_report
from versalist.client.runner import outbox
from versalist.client.runner.choosing import AgentChoice
from versalist.errors import Invalid, Refusal
from versalist.utils.text import quoted

RELEASED = "released"
_PATHS_NAMED = 5


def command_hash(choice: AgentChoice) -> str:
    return hashlib.sha256(os.fsencode(choice.command or f"python:{choice.python}")).hexdigest()


class Checkout:
    """The files that the candidate runs, as they were when the check began."""

    def __init__(self, repository: Repository, reports: Sequence[Path]) -> None:
        self.repository = repository
        self._own = [path.resolve() for path in (*reports, outbox.folder())]
        self.files: Files = repository.files(self._is_own)

    def _is_own(self, path: Path, is_untracked: bool) -> bool:
        if any(map(path.is_relative_to, self._own)):
            return True
        if is_untracked and any(part.startswith(PREFIX) for part in path.relative_to(self.repository.root).parts[:-1]):
            return True
        with suppress(OSError):
            # As with `> result.json`, or an earlier check's report.
            is_output = any(os.path.samestat(path.stat(), os.fstat(stream)) for stream in (1, 2))
            return is_untracked and (is_output or is_report(path))
        return False

    def change(self) -> str | None:
        """What differs by now. New files do not count in a checkout that could not be released anyway."""
        before = self.files
        now = self.repository.files(self._is_own, before.changes or None)
        if now.tree == before.tree and (before.changes or not now.changes):
            return None
        paths = [path for path in now.changes if path not in before.changes] or list(now.changes)
        return f"Changed: {_some(paths)}." if paths else "It is at another commit, or its changes were undone."


@dataclass(frozen=True)
class Sides:
    baseline: AgentChoice
    candidate: AgentChoice
    # None outside git.
    checkout: Checkout | None
    # None if the baseline is another command in the same files.
    against: Revision | None = None
    against_branch: str | None = None
    links: Sequence[Path] = ()

    def described(self) -> dict[str, dict[str, Any]]:
        source = find_source()
        here = {name: source.get(name) for name in ("branch", "pull_request")}
        if self.checkout:
            files = self.checkout.files
            here |= {"commit": files.commit, "tree": files.tree, "clean": not files.changes}
        there = {**self.against._asdict(), "branch": self.against_branch} if self.against else here
        return {
            "baseline": there | {"command_hash": command_hash(self.baseline)},
            "candidate": here | {"command_hash": command_hash(self.candidate)},
        }

    def ready(self, scratch: Path, tell: Callable[[str], None]) -> dict[str, AgentChoice]:
        """Makes the baseline's worktree, if it has one."""
        marker = marker_of(scratch)
        baseline, candidate = (replace(each, variables=marker) for each in (self.baseline, self.candidate))
        if self.against and self.checkout:
            repository = self.checkout.repository
            worktree = add_worktree(repository, self.against.commit, scratch, self.links)
            subfolder = Path.cwd().relative_to(repository.root)
            if not (folder := worktree.root / subfolder).is_dir():
                raise Invalid(f"The baseline has no folder {subfolder}. Run the check from one that both sides have.")
            if worktree.lacking:
                tell(
                    f"The baseline runs without {_some(worktree.lacking)}, which git ignores. To share one: --link PATH"
                )
            baseline = replace(
                baseline,
                command=baseline.command and redirect_command(baseline.command, worktree),
                python=baseline.python and redirect_command(baseline.python, worktree),
                folder=folder,
                variables=redirect_variables(worktree, folder) | marker,
            )
        return {"baseline": baseline, "candidate": candidate}


def against(reference: str, candidate: AgentChoice, checkout: Checkout, links: Sequence[Path]) -> Sides:
    repository = checkout.repository
    found = repository.require(reference)
    return Sides(candidate, candidate, checkout, found, repository.branch_of(reference), _inside(repository, links))


def against_released(
    client: Client,
    agent: str,
    candidate: AgentChoice,
    checkout: Checkout,
    links: Sequence[Path],
) -> Sides:
    repository, released = checkout.repository, None
    try:
        released = client.get(f"/api/v1/governance/agents/{agent}")["released"]
    except Refusal as refusal:
        if refusal.code != "NOT_FOUND":
            raise
    if not released:
        raise Invalid(f"{agent} has no release yet. Its first takes any baseline, such as --against main.")
    if not released["tree"]:
        raise Invalid(f"{agent} was released from outside git. Give that version's command as --baseline-command.")
    found = repository.find(released["commit"])
    if not (found and found.tree == released["tree"]) and not (found := repository.with_tree(released["tree"])):
        raise Invalid(
            f"This repository has neither the released commit {released['commit']} nor another with its files. "
            f"{repository.how_to_fetch()} If no branch has it: `git fetch origin {released['commit']}`.",
            code="NO_SUCH_COMMIT",
        )
    if released["command_hash"] != command_hash(candidate) and found.tree == checkout.files.tree:
        raise Invalid(f"{agent} was released from these files with another command. Give it as --baseline-command.")
    return Sides(candidate, candidate, checkout, found, released["branch"], _inside(repository, links))


def _inside(repository: Repository, links: Sequence[Path]) -> list[Path]:
    paths = [path.parent.resolve() / path.name for path in links]
    for path in paths:
        if not (path.exists() and path.name != ".." and repository.root in path.parents):
            raise Invalid(f"--link: {path} is not a file or folder in this repository.")
    return paths


def _some(paths: Sequence[str]) -> str:
    more = len(paths) - _PATHS_NAMED
    return ", ".join(map(quoted, paths[:_PATHS_NAMED])) + (f" and {more:,} more" if more > 0 else "")
